"""The Evaluate page shows the run's metrics on the test set, and cross-validation."""
