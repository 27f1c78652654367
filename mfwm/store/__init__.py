"""What is kept on disk: data sets, fits and study files."""
