"""How well scores agree with themselves."""
