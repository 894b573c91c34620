"""Class names as further evidence, through the text side of an encoder."""
