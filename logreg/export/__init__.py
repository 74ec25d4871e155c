"""What a user takes away: the model file, predictions, a script and a report."""
