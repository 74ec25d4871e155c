"""This package holds every guess about a file, wherever the user's settings leave a choice open.

- `text`, `sheets` and `value_labels` decide how to get cells out of the file.
- `body`, `header`, `two_row_header`, `totals` and `new_rows` decide which rows are the header and
  the data. They compare rows with a `profile` of typical data.
- `columns` and `single_column` decide how each column is written, with the help of `levels`,
  `missing_codes`, `category_codes`, `multipliers` and `century`.
- `poor_features` finds columns to leave out.
- `column_notes`, `missing_value_notes` and `note_selection` tell the user what was decided.
"""
