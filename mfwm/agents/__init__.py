"""Simulated learners and the tasks they play."""
