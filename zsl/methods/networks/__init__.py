"""What SADLE and the other networks share: layers, settings and the training loop."""
