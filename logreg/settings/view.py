"""The settings that change what is shown, and change no fit."""

from dataclasses import dataclass

from logreg.settings.spec import Pairs, SettingsGroup, setting


@dataclass(frozen=True)
class ViewSettings(SettingsGroup):
    """The open lesson and tab, and the options of charts, tables and downloads."""

    lesson: str | None = setting(
        default=None,
        label="Lesson",
        help="The lesson that is open.",
        is_about_file=True,
    )
    lesson_step: int = setting(
        default=1,
        label="Lesson step",
        help="The step of the lesson that is open.",
        is_about_file=True,
        type=int,
        low=1,
        high=100,
    )
    hide_auto: bool = setting(
        default=False,
        label="Hide auto",
        help="For homework: no automatic rate.",
        is_about_file=False,
        type=bool,
        is_for_homework=True,
    )
    hide_advice: bool = setting(
        default=False,
        label="Hide the advice",
        help="For homework: nothing on what to try next.",
        is_about_file=False,
        type=bool,
        is_for_homework=True,
    )
    hide_rates: bool = setting(
        default=False,
        label="Hide “Which rate?”",
        help="For homework: no search for the best rate.",
        is_about_file=False,
        type=bool,
        is_for_homework=True,
    )
    tab: str | None = setting(
        default=None,
        label="Tab",
        help="The part of the page that is open.",
        is_about_file=False,
        keeps_zoom=True,
    )
    slice: bool = setting(
        default=False,
        label="Show a slice",
        help="Draws the boundary through two features, with the others held at typical values.",
        is_about_file=False,
        type=bool,
    )
    across: str | None = setting(
        default=None,
        label="Across",
        help="The slice's horizontal feature.",
        is_about_file=True,
    )
    up: str | None = setting(
        default=None,
        label="Up",
        help="The slice's vertical feature.",
        is_about_file=True,
    )
    surface: bool = setting(
        default=False,
        label="3-D surface",
        help="Draws the cost landscape in three dimensions.",
        is_about_file=False,
        type=bool,
        is_preference=True,
    )
    against: str = setting(
        default="train_rows",
        label="Against",
        help="What the training and test errors are drawn against.",
        is_about_file=False,
        choices={"train_rows": "Rows", "degree": "Degree", "l2": "λ"},
    )
    use_run: bool = setting(
        default=False,
        label="Use the run",
        help=(
            "Predicts with the weights that the run on Train ended at, and not with the final fit."
        ),
        is_about_file=False,
        type=bool,
    )
    shown: str | None = setting(
        default=None,
        label="Feature",
        help="The feature to look at.",
        is_about_file=True,
    )
    odds_steps: Pairs = setting(
        default=(),
        label="Step",
        help="A feature, and the change in it that its odds ratio is for.",
        is_about_file=True,
        arity=2,
        is_per_feature=True,
    )
    compared: Pairs = setting(
        default=(),
        label="Values to compare",
        help="A feature with a spline, and some of its values. The first is the reference.",
        is_about_file=True,
        arity=2,
        is_per_feature=True,
    )
    download: tuple[str, ...] = setting(
        default=(),
        label="Columns to download",
        help="A column to give, in place of them all. The target's name gives the prediction.",
        is_about_file=True,
        arity=1,
        option="column",
    )
