"""The trial table that people and simulated agents share, and what is counted from it."""
