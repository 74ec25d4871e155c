"""Turn a dataset's features into the design matrix that a model is fitted to.

`learn` learns an `Encoding` from the training cases alone: which `levels` to keep, the `bases`
that expand each feature into columns, the `terms` that multiply those, and their `scaling`. The
same encoding then transforms test rows and new rows.
"""
