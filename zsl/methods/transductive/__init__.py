"""Methods that also look at the unlabelled images that they are asked to score."""
