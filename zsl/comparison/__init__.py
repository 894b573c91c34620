"""Run several methods alike, and test, tabulate and plot their differences."""
