"""What is known about the participants, gathered from tables, preambles and surveys."""
