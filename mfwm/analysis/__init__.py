"""The questions that can be asked of a data set: a package or a file for each."""
