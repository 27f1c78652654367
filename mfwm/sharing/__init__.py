"""What leaves the store for other people: study files, with ids replaced."""
