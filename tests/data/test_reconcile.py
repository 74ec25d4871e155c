"""Settings are corrected to agree with the table that they are used on."""

from logreg.data.reconcile import find_setting_corrections
from logreg.settings import Settings
from tests.tables import experiment_on_customers


def test_choices_that_do_not_fit_the_table_are_dropped():
    settings = Settings(
        target="churn",
        positive="maybe",
        features=["age", "gone", "churn", "city"],
        references=[("city", "Bern"), ("tier", "b")],
        interactions=[("age", "city"), ("age", "income")],
    )
    assert find_setting_corrections(experiment_on_customers().data.table, settings) == {
        "positive": None,
        "features": ("age", "city"),
        "references": (("tier", "b"),),
        "interactions": (("age", "city"),),
    }
