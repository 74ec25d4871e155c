"""The settings that turn a predicted probability into a predicted class."""

from dataclasses import dataclass

from logreg.settings.spec import SettingsGroup, setting


@dataclass(frozen=True)
class ThresholdSettings(SettingsGroup):
    """The decision threshold for two classes, or the rule that chooses it."""

    threshold: float = setting(
        default=0.5,
        label="Threshold",
        help="A row is called positive above this probability.",
        is_about_file=False,
        type=float,
        low=0,
        high=1,
        resets=("threshold_rule",),
        keeps_zoom=True,
    )
    threshold_rule: str = setting(
        default="typed",
        label="Threshold rule",
        help=(
            "Takes the threshold as typed, or works it out on the rows that a model was fitted to."
        ),
        is_about_file=False,
        choices={"typed": "As typed", "youden": "Youden", "f1": "Best F1", "cost": "Least cost"},
    )
    false_positive_cost: float = setting(
        default=1.0,
        label="Cost of a false positive",
        help="What a false alarm costs, for the least-cost rule.",
        is_about_file=False,
        type=float,
        low=1e-6,
        high=1e12,
        increment=1.0,
    )
    false_negative_cost: float = setting(
        default=1.0,
        label="Cost of a false negative",
        help="What a missed case costs, for the least-cost rule.",
        is_about_file=False,
        type=float,
        low=1e-6,
        high=1e12,
        increment=1.0,
    )
