"""Writes that lose nothing, MATLAB files, and text that is safe in a spreadsheet."""
