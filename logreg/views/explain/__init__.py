"""The Explain page shows the final fit's effects, tables, tests and diagnostics."""
