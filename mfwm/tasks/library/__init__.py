"""The tasks that come with mfwm. Whatever one leaves unsaid is as in form.py."""
