"""Results that need no data set: agents, plans and the first screen's pictures."""
