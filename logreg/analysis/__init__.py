"""What a fit is worth: metrics, the baseline, inference and separation."""
