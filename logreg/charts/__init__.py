"""Results to Plotly figures, as pure functions."""
