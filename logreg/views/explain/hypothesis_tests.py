"""Tabulate likelihood-ratio, F or Wald tests, for several tabs of the Explain page."""

from collections.abc import Sequence

import pandas as pd

from logreg.analysis.inference import HypothesisTest
from logreg.common.formatting import format_p_value
from logreg.views import markup
from logreg.views.labels import P_VALUE_HEADER

SMALLEST_P_VALUE_SHOWN = 0.001


def hypothesis_test_table(
    label_headers: Sequence[str],
    labelled_tests: Sequence[tuple[Sequence[str], HypothesisTest]],
) -> pd.DataFrame:
    """Return a row for each test: its labels, statistic, degrees of freedom and p-value."""
    rows = [
        (*labels, test.statistic, test.degrees_of_freedom, test.p_value)
        for labels, test in labelled_tests
    ]
    symbols = sorted({"F" if test.is_f_test else "χ²" for _, test in labelled_tests})
    header = [*label_headers, " or ".join(symbols), "Degrees of freedom", P_VALUE_HEADER]
    return markup.mark_p_value_column(pd.DataFrame(rows, columns=header), P_VALUE_HEADER)


def likelihood_test_label(is_f_test: bool) -> str:
    """Return the name of the test that compares a model's deviance with a smaller model's."""
    return "F" if is_f_test else "Likelihood-ratio"


def p_value_label(p_value: float) -> str:
    """Return "p = 0.015" or "p < 0.001"."""
    if p_value < SMALLEST_P_VALUE_SHOWN:
        return f"p < {SMALLEST_P_VALUE_SHOWN}"
    return f"p = {format_p_value(p_value)}"
