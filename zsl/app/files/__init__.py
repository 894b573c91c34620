"""Users' tables, feature files and pictures, and writes that lose nothing."""
