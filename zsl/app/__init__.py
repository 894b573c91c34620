"""A user's own data: files, sheets, encoders, names, confidence, reports and stored models."""
