"""Whether the coefficients are ones that the standard account allows."""
