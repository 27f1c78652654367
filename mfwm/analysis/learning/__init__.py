"""Which learning account fits, and what it estimates."""
