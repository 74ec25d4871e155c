"""This package holds every guess about a file, wherever the user's settings leave a choice open.

- `text`, `sheets` and `value_labels` decide how to get cells out of the file.
- `body`, `header`, `totals` and `new_rows` decide which rows are the header and the data.
  They compare rows with a `profile` of typical data.
- `columns`, `single_column`, `levels` and `missing_codes` decide how each column is written.
- `poor_features` finds columns to leave out, and `column_notes` tells the user what was decided.
"""
