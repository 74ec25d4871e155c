"""This package turns cells of text into numbers by following a `ColumnFormat`.

Nothing here guesses: a cell's value depends only on that cell and on its column's format.
"""
