"""A model's answers for a user's pictures, with their reasons."""
