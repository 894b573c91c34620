"""The default method, a Gaussian process from prototypes to class means."""
