"""The parts of a paper that aren't results: its first table, and its methods."""
