"""What to fit: Stan data in, tidy summaries out."""
