"""Questions that take several fits, answered as tidy tables."""
