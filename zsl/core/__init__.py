"""The estimator contract on arrays, and the preprocessing, sums and metrics that methods share."""
