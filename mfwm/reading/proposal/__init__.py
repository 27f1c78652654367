"""Proposes a layout from the evidence in the files, and asks where the evidence can't decide."""
