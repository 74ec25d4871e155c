"""This package turns the bytes of each supported file format into grids of text cells.

Every reader returns a `grid.FileContents`, so later stages work alike for all formats.
"""
