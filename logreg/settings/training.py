"""The settings of the run: which rows it trains on, and how its solver works."""

from dataclasses import dataclass

from logreg.fitting.solver_registry import SOLVERS
from logreg.settings.spec import SettingsGroup, Sidebar, setting


@dataclass(frozen=True)
class SplitSettings(SettingsGroup):
    """How the rows are split into a training set and a test set."""

    test_size: float = setting(
        default=0.33,
        label="Test share",
        help="The share of rows kept out of training, to see how the model does on new rows.",
        is_about_file=False,
        type=float,
        low=0,
        high=0.9,
        sidebar=Sidebar.MAIN,
        sidebar_position=3,
        increment=0.05,
        is_preference=True,
    )
    seed: int = setting(
        default=0,
        label="Seed",
        help="Decides which are the test rows, and the order of mini-batches.",
        is_about_file=False,
        type=int,
        low=0,
        high=2**32 - 1,
        sidebar=Sidebar.MORE,
        sidebar_position=1,
        is_preference=True,
    )
    train_rows: int | None = setting(
        default=None,
        label="Training rows",
        help="Trains on only this many of the training rows.",
        is_about_file=True,
        type=int,
        low=2,
        high=10**15,
        sidebar=Sidebar.MAIN,
        sidebar_position=6,
    )


@dataclass(frozen=True)
class RunSettings(SplitSettings):
    """Which solver trains the model, where it starts and how it moves."""

    solver: str = setting(
        default="gd",
        label="Solver",
        help="The method that walks downhill on the cost.",
        is_about_file=False,
        choices={name: solver.label for name, solver in SOLVERS.items()},
        resets=("learning_rate",),
        is_preference=True,
        affects_only_run=True,
        keeps_zoom=True,
    )
    learning_rate: float | None = setting(
        default=None,
        label="Learning rate",
        help=(
            "The size of each step downhill: too small crawls, too large overshoots. Left alone, "
            "it is chosen from the data."
        ),
        is_about_file=False,
        type=float,
        low=1e-300,
        high=1e300,
        affects_only_run=True,
        keeps_zoom=True,
    )
    iterations: int = setting(
        default=1000,
        label="Iterations",
        help="The most steps to take. A run stops sooner if it converges.",
        is_about_file=False,
        type=int,
        low=0,
        high=1_000_000,
        resets_if_changed=("by_hand",),
        is_preference=True,
        affects_only_run=True,
        keeps_zoom=True,
    )
    start: tuple[float, ...] | None = setting(
        default=None,
        label="Start",
        help=(
            "Where descent starts, in place of zero or, for counts, the null model: θ of the "
            "scaled terms, the intercept first. With several classes, each one's θ follows the "
            "last. With ordered classes, the gaps between cutpoints come last. With 0 iterations "
            "it is only measured."
        ),
        is_about_file=True,
        type=tuple,
        is_set_by_hand=True,
        is_about_start=True,
        affects_only_run=True,
        keeps_zoom=True,
    )
    batch_size: int = setting(
        default=32,
        label="Batch size",
        help="The rows behind each step of stochastic descent.",
        is_about_file=False,
        type=int,
        low=1,
        high=1_000_000,
        sidebar=Sidebar.MAIN,
        sidebar_position=5,
        is_preference=True,
        affects_only_run=True,
    )
