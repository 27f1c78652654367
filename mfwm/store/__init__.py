"""What is kept on disk: data sets, layouts, and the form in which fits are stored."""
