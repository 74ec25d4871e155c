"""The Predict page shows the prediction for one case, and metrics for a file of rows."""
