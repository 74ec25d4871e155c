"""Chart pinned runs, the solvers, and the optimum at different values of a setting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from logreg.analysis.learning_curve import ErrorCurve
from logreg.analysis.pinned_run import PinnedRun
from logreg.analysis.solver_sweeps import SECONDS_PER_SOLVER
from logreg.charts.costs import runs_figure
from logreg.charts.figure import Figure
from logreg.charts.tuning import coefficient_paths_figure, error_curve_figure
from logreg.common.formatting import format_number
from logreg.common.notes import Listing
from logreg.experiment import Experiment
from logreg.fitting.families import Metric
from logreg.fitting.records import RunStatus
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import PINNED_RUN_SETTINGS, SPECS, Settings
from logreg.views import markup
from logreg.views.labels import term_labels_by_class
from logreg.views.parts import CaptionedChart, join_sentences
from logreg.views.setting_labels import format_setting
from logreg.views.train.readouts import format_duration, format_score

MAX_FEATURES_LISTED = 3


class PinnedRunComparison(NamedTuple):
    cost_figure: Figure
    table_html: str


def pin_run(experiment: Experiment, chosen: Settings) -> PinnedRun:
    """Return a record of the experiment's run, from which it can be compared and restored.

    `chosen` are the user's settings, including any that the experiment ignores for now.
    """
    run = experiment.training.run
    family = experiment.data.family
    test_score = format_score(family, experiment.evaluation.run_score.test)
    if family.main_metric is not Metric.ACCURACY:  # a percentage needs no name
        test_score = f"{family.wording.metric} {test_score}"
    if experiment.test_source:
        test_score = f"{test_score} (test file)"
    return PinnedRun(
        settings=restore_pinned_run(Settings(), chosen),
        resolved_settings=restore_pinned_run(Settings(), experiment.resolved_settings),
        ending=run.ending,
        test_score=test_score,
        iterations=run.cost_iterations,
        costs=run.costs,
    )


def restore_pinned_run(settings: Settings, pinned: Settings) -> Settings:
    """Return `settings`, with every setting that determines a run taken from `pinned`."""
    return replace(settings, **{name: getattr(pinned, name) for name in PINNED_RUN_SETTINGS})


def compare_pinned_runs(pins: Sequence[PinnedRun]) -> PinnedRunComparison:
    """Return the runs' cost curves, and a table of their results and the settings that differ."""
    rows = []
    for name in PINNED_RUN_SETTINGS:
        cells = _setting_cells(name, [pin.resolved_settings for pin in pins])
        if len(set(cells)) > 1:
            rows.append([SPECS[name].label, *cells])
    rows += [
        ["Ended", *(pin.ending for pin in pins)],
        ["Steps", *(f"{pin.iterations[-1]:,}" for pin in pins)],
        ["Cost", *(format_number(pin.costs[-1], 4) for pin in pins)],
        ["Test rows", *(pin.test_score for pin in pins)],
    ]
    curves = {
        f"Run {number}": (pin.iterations, pin.costs) for number, pin in enumerate(pins, start=1)
    }
    table = markup.table(["", *curves], rows, "lr-tight")
    return PinnedRunComparison(runs_figure(curves), markup.scroll_horizontally(table))


def _setting_cells(name: str, settings_by_run: list[Settings]) -> list[str]:
    """Return the text of one setting for each run. Only the features that differ are listed."""
    values = [getattr(settings, name) for settings in settings_by_run]
    if name == "features":
        shared = set.intersection(*(set(features or ()) for features in values))
        extras = ([item for item in features or () if item not in shared] for features in values)
        return [f"+ {Listing(extra, MAX_FEATURES_LISTED)}" if extra else "–" for extra in extras]
    cells = []
    for value in values:
        if value in (None, ()):
            cells.append("–")
        elif name == "edits":  # two runs may have the same number of edits, but different ones
            cells.append(f"{format_setting(name, value)} (set {values.index(value) + 1})")
        else:
            cells.append(format_setting(name, value))
    return cells


def compare_solvers(experiment: Experiment) -> CaptionedChart:
    """Return the cost curve of every solver on the training set, labelled with its time."""
    runs = experiment.tuning.runs_by_solver
    curves = {}
    for name, run in runs.items():
        footnote = "" if run.status is RunStatus.CONVERGED else "*"
        label = f"{SOLVERS[name].label}{footnote}: {format_duration(run.seconds)}"
        curves[label] = run.cost_iterations, run.costs
    sentences = [
        "Default rates.",
        f"* Not converged at the last step, or after {SECONDS_PER_SOLVER} seconds.",
    ]
    if absent := [solver.label for name, solver in SOLVERS.items() if name not in runs]:
        sentences.append(f"{Listing(absent)} cannot take an L1 penalty.")
    figure = runs_figure(curves, experiment.training.optimum.cost)
    return CaptionedChart(figure, join_sentences(sentences))


def learning_curve_chart(experiment: Experiment) -> CaptionedChart:
    """Return the training and test errors at each value of the setting that `against` names."""
    setting = experiment.settings.against
    has_classes = experiment.data.family.has_classes
    curve = experiment.tuning.error_curve
    changes_on_click: list[dict[str, float | None]] = [{setting: value} for value in curve.values]
    x_title = SPECS[setting].label
    if setting == "train_rows":
        changes_on_click[-1] = {setting: None}  # the last value is all the rows
        if experiment.data.dataset.cases.has_counts:
            x_title = "Training cases"
    y_title = "Classed wrongly" if has_classes else "RMSE"
    figure = error_curve_figure(curve, x_title, y_title, changes_on_click, is_share=has_classes)
    return CaptionedChart(figure, _learning_curve_caption(experiment, curve))


def _learning_curve_caption(experiment: Experiment, curve: ErrorCurve) -> str:
    """Say how to read the errors as bias and variance, with any caveats on how they were made."""
    setting = experiment.settings.against
    sentences = [
        "The best fit at each value, which the run may not have reached; click one to go there.",
        "Both errors high is bias, and a gap between them is variance.",
    ]
    training_errors = curve.errors[:, 0]
    if experiment.data.family.has_classes and not training_errors.all():
        sentences.append("Where the training error is 0, other boundaries may do as well.")
    if setting == "degree" and len(curve.values) == 1:
        sentences.append("A higher degree would have too many terms.")
    if not experiment.data.has_test_rows:
        sentences.append("With no test rows, a third of the rows is held out for this chart alone.")
    elif setting != "train_rows":
        sentences.append("A value picked by the test rows makes their score too hopeful.")
    if setting == "train_rows" and len(experiment.data.edited_dataset.edited_rows):
        sentences.append("The points that you added or moved are taken first.")
    if curve.sample_size:
        sentences.append(f"From a sample of {curve.sample_size:,} for training.")
    return join_sentences(sentences)


def regularization_path_figure(experiment: Experiment) -> Figure:
    """Return a chart of each term's optimal weight against the penalty."""
    l2 = experiment.training.l2
    l1 = experiment.settings.l1
    path = experiment.tuning.regularization_path
    terms = slice(1, path.problem.column_count)
    names: Sequence[str] = path.encoding.term_names[terms]
    if path.problem.output_count > 1:
        names = term_labels_by_class(experiment.data.dataset.target.classes, names)
    # There is a row for each strength, with the weights in the order of `names`.
    weights = path.thetas[:, terms].transpose(0, 2, 1).reshape(len(path.thetas), -1)
    title = "λ + L1 penalty" if l1 and l2 else SPECS["l1" if l1 else "l2"].label
    return coefficient_paths_figure(path.strengths, weights, names, title, l1 + l2)
