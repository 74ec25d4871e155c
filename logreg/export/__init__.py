"""This package writes what a user takes away: predictions, a report, scripts and scoring code."""
