"""Split classes, choose settings on held-out ones, and measure accuracy."""
