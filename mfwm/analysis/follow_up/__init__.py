"""What a reviewer asks next about a fit. All of it comes from the stored draws."""
