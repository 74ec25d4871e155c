"""This package writes a model as code that scores rows without logreg: SQL, formulas or Python.

- `writers` has a function for each kind of export.
- `predictions` writes the linear predictor, and from it each family's predictions.
- `expressions` writes the values of the file's columns and of the derived columns.
- `languages` has each language's template for each operation.
"""
