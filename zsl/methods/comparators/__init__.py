"""The inductive methods with which the two papers compare theirs."""
