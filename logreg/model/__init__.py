"""A fitted model, its file, and the scoring of new rows."""
