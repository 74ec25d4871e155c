"""Tabulate likelihood-ratio, F or Wald tests, for several tabs of the Explain page."""

from collections.abc import Iterable, Sequence

import pandas as pd

from logreg.analysis.inference import HypothesisTest
from logreg.fitting.families import Family
from logreg.views import markup
from logreg.views.labels import P_VALUE_HEADER


def hypothesis_test_table(
    label_headers: Sequence[str],
    labelled_tests: Iterable[tuple[Sequence[str], HypothesisTest]],
    family: Family,
) -> pd.DataFrame:
    """Return a row for each test: its labels, statistic, degrees of freedom and p-value."""
    rows = [
        (*labels, test.statistic, test.degrees_of_freedom, test.p_value)
        for labels, test in labelled_tests
    ]
    header = [*label_headers, family.nested_test_symbol, "Degrees of freedom", P_VALUE_HEADER]
    return markup.mark_p_value_column(pd.DataFrame(rows, columns=header), P_VALUE_HEADER)
