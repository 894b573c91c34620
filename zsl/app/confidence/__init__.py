"""Probabilities, and rows that are unlike the training features."""
