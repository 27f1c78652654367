"""Each participant's scores."""
