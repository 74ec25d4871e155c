"""The Train page shows the run, its charts, its outcome, and comparisons with other runs."""
