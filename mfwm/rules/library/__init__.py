"""The rules that come with mfwm. A file here is found by being here."""
