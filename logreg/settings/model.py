"""The settings that define the model: the columns' roles, the terms and the penalties."""

from dataclasses import dataclass

from logreg.fitting.families import FAMILIES
from logreg.settings.spec import Pairs, Sidebar, setting
from logreg.settings.table import FormulaSettings
from logreg.settings.threshold import ThresholdSettings


@dataclass(frozen=True)
class ColumnSettings(FormulaSettings):
    """Which columns are the target and the features, and which describe the rows."""

    target: str | None = setting(
        default=None,
        label="Target",
        help="The column to predict.",
        is_about_file=True,
        resets=("task", "positive", "order", "trials", "non_events", "exposure", ThresholdSettings),
    )
    task: str | None = setting(
        default=None,
        label="Task",
        help=(
            "The model: logistic for two classes, multinomial for several, ordinal for ordered "
            "levels, linear for a number, or Poisson for a count."
        ),
        is_about_file=True,
        choices={name: name.title() for name in FAMILIES},
        resets=("positive", ThresholdSettings),
        is_shared_by_models=True,
    )
    positive: str | None = setting(
        default=None,
        label="Positive class",
        help="The class whose probability is predicted, against all the others.",
        is_about_file=True,
        resets=("order", "exposure", ThresholdSettings),
        is_shared_by_models=True,
    )
    order: tuple[str, ...] = setting(
        default=(),
        label="Order of the levels",
        help="The target's levels, from the lowest to the highest, for an ordinal model.",
        is_about_file=True,
        arity=1,
        resets=("positive", "trials", "non_events", "exposure"),
        is_shared_by_models=True,
    )
    features: tuple[str, ...] | None = setting(
        default=None,
        label="Features",
        help="The columns to predict from. Leave out whatever is not known at prediction time.",
        is_about_file=True,
        arity=1,
        option="feature",
        resets=("excluded",),
    )
    excluded: tuple[str, ...] = setting(
        default=(),
        label="Left out",
        help="A column to leave out of the features.",
        is_about_file=True,
        arity=1,
        option="without",
    )
    count: str | None = setting(
        default=None,
        label="Count",
        help="A column that says how many cases each row stands for.",
        is_about_file=True,
        is_on_data_page=True,
        is_shared_by_models=True,
        is_row_role=True,
    )
    trials: str | None = setting(
        default=None,
        label="Trials",
        help="A column with the total that the target counts events out of, or is a proportion of.",
        is_about_file=True,
        is_on_data_page=True,
        resets=("task", "positive", "order", "non_events", "exposure"),
        is_shared_by_models=True,
        is_row_role=True,
    )
    non_events: str | None = setting(
        default=None,
        label="Non-events",
        help="A column that counts the non-events, where the target counts the events.",
        is_about_file=True,
        is_on_data_page=True,
        resets=("task", "positive", "order", "trials", "exposure"),
        is_shared_by_models=True,
        is_row_role=True,
    )
    exposure: str | None = setting(
        default=None,
        label="Exposure",
        help=(
            "A column that the counted target is proportional to, such as years of follow-up or "
            "a population. Poisson regression then models the rate."
        ),
        is_about_file=True,
        is_on_data_page=True,
        resets=("task", "positive", "order", "trials", "non_events"),
        is_row_role=True,
    )
    weight: str | None = setting(
        default=None,
        label="Weight",
        help="A column of sampling weights, as in a survey.",
        is_about_file=True,
        is_on_data_page=True,
        is_shared_by_models=True,
        is_row_role=True,
    )
    group: str | None = setting(
        default=None,
        label="Group",
        help="A column that tells which rows belong together, as the visits of one patient do.",
        is_about_file=True,
        is_on_data_page=True,
        is_shared_by_models=True,
        is_row_role=True,
    )
    time: str | None = setting(
        default=None,
        label="Time",
        help="A column of dates or numbers. The latest rows are the test rows.",
        is_about_file=True,
        is_on_data_page=True,
        is_shared_by_models=True,
        is_row_role=True,
    )
    group_copies: bool = setting(
        default=False,
        label="Group the copies",
        help="Rows that are exact copies of each other form a group, however few they are.",
        is_about_file=True,
        type=bool,
        is_on_data_page=True,
        is_shared_by_models=True,
    )
    independent: bool = setting(
        default=False,
        label="Each row is one case",
        help=(
            "Guess no count, trials, non-events, exposure or group, and fit matched sets as "
            "unmatched."
        ),
        is_about_file=True,
        type=bool,
        is_on_data_page=True,
        is_shared_by_models=True,
    )
    unpooled: tuple[str, ...] = setting(
        default=(),
        label="Keep every level",
        help="A column of more than 20 levels whose rare ones are not to be pooled as “(other)”.",
        is_about_file=True,
        arity=1,
        is_on_data_page=True,
        option="no-pooling",
        describes_new_column=True,
    )
    references: Pairs = setting(
        default=(),
        label="Reference level",
        help="A column, and the level that its other levels are compared with.",
        is_about_file=True,
        arity=2,
        option="reference",
        describes_new_column=True,
    )
    alphabetical: bool = setting(
        default=False,
        label="Sort levels alphabetically",
        help=(
            "Ignore the order of a scale such as low, medium, high, and any that the file "
            "declares. The first level is the reference. An ordinal target keeps its order."
        ),
        is_about_file=True,
        type=bool,
        is_on_data_page=True,
        is_shared_by_models=True,
    )
    fill: bool = setting(
        default=False,
        label="Fill missing values",
        help=(
            "Keep incomplete rows: a number becomes the training rows' median, and a category "
            "gets a “missing” level, or its commonest if the gaps are few."
        ),
        is_about_file=False,
        type=bool,
        is_on_data_page=True,
    )


@dataclass(frozen=True)
class TermSettings(ColumnSettings):
    """How the features become the terms of the design matrix."""

    degree: int = setting(
        default=1,
        label="Degree",
        help="Adds powers and products of the number features, so that the boundary can bend.",
        is_about_file=False,
        type=int,
        low=1,
        high=10,
        sidebar=Sidebar.MAIN,
        sidebar_position=1,
    )
    interactions: Pairs = setting(
        default=(),
        label="Interactions",
        help="Two features, each of whose effect may depend on the other.",
        is_about_file=True,
        arity=2,
        option="interaction",
    )
    splines: tuple[str, ...] = setting(
        default=(),
        label="Splines",
        help="A number feature whose effect may bend, as a natural cubic spline.",
        is_about_file=True,
        arity=1,
        option="spline",
        is_per_feature=True,
    )
    scaling: str = setting(
        default="standard",
        label="Scaling",
        help="Puts the terms on one scale, so that one learning rate suits them all.",
        is_about_file=False,
        choices={"standard": "Standard", "minmax": "Min-max", "none": "None"},
        sidebar=Sidebar.MAIN,
        sidebar_position=2,
    )
    intercept: bool = setting(
        default=True,
        label="Intercept",
        help="Without one, the boundary must pass through the origin of the scaled terms.",
        is_about_file=False,
        type=bool,
        sidebar=Sidebar.MORE,
        sidebar_position=3,
    )


@dataclass(frozen=True)
class PenaltySettings(TermSettings):
    """The regularisation, which applies to both the run and the final fit."""

    l2: float | None = setting(
        default=None,
        label="λ (L2)",
        help=(
            "Shrinks every weight toward zero, against overfitting. It is scikit-learn's 1/C, so "
            "a bare LogisticRegression() has λ = 1. Left alone, it is 0, or 1 where terms "
            "outnumber rows."
        ),
        is_about_file=False,
        type=float,
        low=0,
        high=1e9,
        sidebar=Sidebar.MAIN,
        sidebar_position=4,
        increment=0.5,
        has_train_slider=True,
        affects_only_run=True,
        keeps_zoom=True,
    )
    l1: float = setting(
        default=0.0,
        label="L1 penalty",
        help=(
            "Sets the least useful weights to exactly zero. Together with λ it is the elastic net."
        ),
        is_about_file=False,
        type=float,
        low=0,
        high=1e9,
        sidebar=Sidebar.MORE,
        sidebar_position=2,
        increment=0.5,
        has_train_slider=True,
        affects_only_run=True,
        keeps_zoom=True,
    )

    @property
    def is_penalised(self) -> bool:
        """Whether the user has chosen a penalty above 0."""
        return bool(self.l2 or self.l1)


@dataclass(frozen=True)
class FinalSettings(PenaltySettings):
    """Everything that determines the final fit, which uses all the data."""

    firth: bool = setting(
        default=False,
        label="Firth's method",
        help=(
            "Reduces the bias of the final fit where rows or events are few. It is used anyway "
            "when two classes separate, if it has one optimum."
        ),
        is_about_file=False,
        type=bool,
    )
