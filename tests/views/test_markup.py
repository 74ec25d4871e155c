"""A table's special columns are those that its view has marked, whatever their headings."""

import pandas as pd

from logreg.views import markup


def test_only_a_marked_column_is_formatted_as_p_values():
    table = pd.DataFrame({"Term": ["age"], "p": [0.0004], "Significance": [0.0002]})
    html = markup.dataframe_table(markup.mark_p_value_column(table, "Significance").head())
    assert "<td>0.0004000</td><td>&lt;0.001</td>" in html


def test_only_a_marked_table_has_its_last_column_styled_as_help():
    table = pd.DataFrame({"Measure": ["AIC"], "Help": ["Lower is better."]})
    assert "lr-prose" not in markup.dataframe_table(table)
    assert "lr-prose" in markup.dataframe_table(markup.mark_help_column(table).head())
