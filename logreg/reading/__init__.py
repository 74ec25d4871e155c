"""This package reads a user's file into a table of typed columns, in three stages.

1. `formats` turns the bytes of a CSV file, a workbook or a statistics file into cells of text.
2. `guess` looks at the cells and decides where the table is and how each column is written.
   Its decisions form a `Schema`, which the user can see and override.
3. `parse` turns cells into numbers by following the schema. It guesses nothing, so the rows that
   a model later scores are read exactly as its training rows were.

Start at `reader.read_table`, which runs the stages in order. `files` chooses the reader for a
file's format, and `by_schema` reads a second file with the column formats of the first.
"""
