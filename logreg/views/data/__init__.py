"""The Data page shows the columns and their formats, and ready-made formulas."""
