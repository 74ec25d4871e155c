"""Turn a table into a `Dataset`: the target, the features and the cases that a model is fitted to.

`guess/` decides each column's role, and `selection` follows those roles to build the dataset.
`splits` divides it for testing and cross-validation, `edits` applies the points that the user has
changed by hand, and `synthetic` generates data to draw on.
"""
