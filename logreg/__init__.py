"""Logistic and linear regression by gradient descent, in NumPy."""
