"""This package writes scripts that repeat the final fit in R and in statsmodels, to check it.

`plan` decides what both scripts share, such as the formula and the columns of rows.csv.
`r_script` and `statsmodels_script` write the code, and `RefitScripts` puts it all together.
"""

from logreg.export.refit_scripts.bundle import RefitScripts

__all__ = ["RefitScripts"]
