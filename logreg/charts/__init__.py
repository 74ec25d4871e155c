"""Pure functions that turn numbers into Plotly figures.

`figure.py` explains figures and patches, and holds the parts that all the charts share.
"""
