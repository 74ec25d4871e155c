"""The small formula language in which users define new columns and filter rows.

`tokens` splits the text of a formula, `parse` checks it against the columns and builds a `tree`,
and `evaluate` computes that tree for every row. `derived_columns` applies all of a project's
formulas to a table. The user's text is never run as Python.
"""
