"""Runs beside each other: pinned runs, every solver, and the optimum as a setting changes."""

from collections.abc import Sequence
from dataclasses import replace

from logreg.analysis import learning_curve, regularization_path, solver_sweeps
from logreg.analysis.pinned_run import PinnedRun
from logreg.charts import costs
from logreg.charts.figure import Figure
from logreg.charts.tuning import coefficient_paths_figure, error_curve_figure
from logreg.common.formatting import format_number, listed
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.project import PINNED
from logreg.settings import (
    SPECS,
    PenaltySettings,
    RunSettings,
    Settings,
    SplitSettings,
    TermSettings,
)
from logreg.views import markup
from logreg.views.setting_labels import format_setting
from logreg.views.train.readouts import format_duration, format_score


def pin_run(experiment: Experiment, chosen: Settings) -> PinnedRun:
    """`chosen` are its settings, with any that are set aside for now."""
    run, task = experiment.training.run, experiment.data.family
    score = f"{task.metric_label} " * (not task.has_classes) + format_score(
        task, experiment.evaluation.run_score.test
    )
    score += " (test file)" * bool(experiment.test_source)
    settings, used = (
        restore_pinned_run(Settings(), each) for each in (chosen, experiment.resolved_settings)
    )
    return PinnedRun(settings, used, run.ending, score, run.cost_iterations, run.costs)


def restore_pinned_run(settings: Settings, pinned: Settings) -> Settings:
    """`settings` with everything that makes a run as in `pinned`."""
    return replace(settings, **{name: getattr(pinned, name) for name in PINNED})


def compare_pinned_runs(pins: Sequence[PinnedRun]) -> tuple[Figure, str]:
    """The pinned runs' costs, and a column for each with the settings in which they differ."""

    shared = set.intersection(*(set(pin.resolved_settings.features or ()) for pin in pins))

    def spelled(pin: PinnedRun, name: str) -> str:
        value = getattr(pin.resolved_settings, name)
        if name == "features":
            own = [each for each in value or () if each not in shared]
            return f"+ {listed(own, 3)}" if own else "–"
        if name == "edits" and value:  # as many points may lie elsewhere
            first = [each.resolved_settings.edits for each in pins].index(value) + 1
            return f"{format_setting(name, value)} (set {first})"
        return "–" if value in (None, ()) else format_setting(name, value)

    rows = [[SPECS[name].label, *(spelled(pin, name) for pin in pins)] for name in PINNED]
    rows = [row for row in rows if len(set(row[1:])) > 1] + [
        ["Ended", *(pin.ending for pin in pins)],
        ["Steps", *(f"{pin.iterations[-1]:,}" for pin in pins)],
        ["Cost", *(format_number(pin.costs[-1], 4) for pin in pins)],
        ["Test rows", *(pin.test_score for pin in pins)],
    ]
    curves = {f"Run {at}": (pin.iterations, pin.costs) for at, pin in enumerate(pins, start=1)}
    return costs.runs_figure(curves), markup.scroll_horizontally(
        markup.table(["", *curves], rows, "lr-tight")
    )


def compare_solvers(experiment: Experiment) -> tuple[Figure, str]:
    """Every solver on the training rows, each with its time; and how to read the chart."""
    # The race uses neither of these two, so a change to them must not run it again.
    settings = replace(experiment.settings.subset(RunSettings), solver="gd", learning_rate=None)
    runs = experiment.work(
        solver_sweeps.run_every_solver,
        experiment.training.problems[0],
        experiment.training.optimum,
        settings,
        doing="Racing",
    )
    curves = {}
    for name, run in runs.items():
        label = SOLVERS[name].label + "*" * (run.status != "converged")
        curves[f"{label}: {format_duration(run.seconds)}"] = run.cost_iterations, run.costs
    reading = (
        f"Default rates. * Not converged at the last step, or after {solver_sweeps.SECONDS_PER_SOLVER} "
        "seconds."
    )
    if absent := [solver.label for name, solver in SOLVERS.items() if name not in runs]:
        reading += f" {listed(absent)} cannot take an L1 penalty."
    return costs.runs_figure(curves, experiment.training.optimum.cost), reading


def learning_curve_chart(experiment: Experiment) -> tuple[Figure, str]:
    """The errors against the chosen setting, and how to read them."""
    settings, against = experiment.settings, experiment.settings.against
    curve = experiment.work(
        learning_curve.compute_error_curve, *experiment.data.edited_split, against, settings.subset(PenaltySettings),
        settings.subset(SplitSettings), experiment.evaluation.threshold_settings, experiment.limits,
        doing="Trying each value",
    )  # fmt: skip
    picks: list[dict[str, float | None]] = [{against: value} for value in curve.values]
    if against == "train_rows":
        picks[-1] = {against: None}
    reading = (
        "The best fit at each value, which the run may not have reached; click one to go there. "
        "Both errors high is bias, and a gap between them is variance."
    )
    if experiment.data.family.has_classes and not curve.errors[:, 0].all():
        reading += " Where the training error is 0, other boundaries may do as well."
    if len(curve.values) == 1:
        reading += " A higher degree would have too many terms." * (against == "degree")
    if not experiment.data.has_test_rows:
        reading += " With no test rows, a third of the rows is held out for this chart alone."
    elif against != "train_rows":
        reading += " A value picked by the test rows makes their score too hopeful."
    if against == "train_rows" and len(experiment.data.edited_dataset.edited_rows):
        reading += " The points that you added or moved are taken first."
    if curve.sample_size:
        reading += f" From a sample of {curve.sample_size:,} for training."
    error = "Classed wrongly" if experiment.data.family.has_classes else "RMSE"
    title = SPECS[against].label.replace("rows", f"{experiment.data.dataset.cases.unit}s")
    return error_curve_figure(curve, title, error, picks), reading


def regularization_path_figure(experiment: Experiment) -> Figure:
    l2, l1, doing = experiment.training.l2, experiment.settings.l1, "Trying each λ"
    encoding, problem = experiment.work(
        regularization_path.make_problem_with_all_terms, experiment.data.split[0], experiment.settings.subset(TermSettings),
        experiment.limits, doing=doing,
    )  # fmt: skip
    strengths, thetas = experiment.work(
        regularization_path.compute_regularization_path, problem, l2, l1, doing=doing
    )
    names: Sequence[str] = encoding.term_names[1 : thetas.shape[1]]
    if problem.output_count > 1:
        classes = experiment.data.dataset.target.classes
        names = [f"{label}: {name}" for label in classes for name in names]
    weights = thetas[:, 1:].transpose(0, 2, 1).reshape(len(thetas), -1)
    title = "λ + L1 penalty" if l1 and l2 else SPECS["l1" if l1 else "l2"].label
    return coefficient_paths_figure(strengths, weights, names, title, l1 + l2)
