"""Stay probabilities and the regression's coefficients, side by side."""
