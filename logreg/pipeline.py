"""From a file to a run and to the final fit, as pure functions. `Experiment` joins them up."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.copies import row_keys
from logreg.data.dataset import Dataset
from logreg.data.derived import Formulas, shaped
from logreg.data.encoding import Encoded, Order
from logreg.data.levels import learn_levels
from logreg.data.roles import Roles
from logreg.data.sampling import stratified_sample
from logreg.data.second_file import columns_needed, select_test_rows, without_unseen
from logreg.data.shapes import EMPTY, generate
from logreg.data.terms import count_terms, learn_encoding
from logreg.errors import UserError, naming
from logreg.fitting import progress
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.design import Design
from logreg.fitting.firth import NoFirthFit, fit_firth
from logreg.fitting.optimum import solve
from logreg.fitting.records import Run
from logreg.fitting.runs import train
from logreg.fitting.separation import Optimum, find_optimum
from logreg.fitting.subsample import subsample
from logreg.limits import Limits
from logreg.model.fitted import FinalFit, FitMethod, Model
from logreg.model.inputs import Input
from logreg.model.saved import SavedModel, kept_readings
from logreg.model.separation import describe_separation
from logreg.reading.by_schema import read_by_schema
from logreg.reading.reader import read_table
from logreg.reading.schema import Reading, Schema
from logreg.reading.table import Table
from logreg.settings import (
    ColumnSettings,
    FinalSettings,
    PenaltySettings,
    ReadSettings,
    RunSettings,
    ShapeSettings,
    TermSettings,
)
from logreg.source import Source
from logreg.wording import Remark, counted, quoted

PREVIEW_ROWS = 5000
STEPS_AHEAD = 20
LARGEST_COST = 1e250
STAND_IN_L2 = 1.0  # where the rows alone settle no optimum
FEWEST_DIFFERENT = 10  # fewer rows are the cells of a design, with features that repeat each other


def read(source: Source, settings: ReadSettings, limits: Limits) -> Table:
    with source.open() as stream:
        return read_table(stream, settings, limits, progress.done)


def read_shape(shape: ShapeSettings, settings: ReadSettings, limits: Limits) -> Table:
    return read(generate(shape), settings, limits)


def as_drawn(dataset: Dataset, shape: str) -> Dataset:
    """Nothing is guessed about made-up rows, and an empty plane keeps only their columns."""
    dataset = replace(dataset, decisions=())
    if shape not in EMPTY:
        return dataset
    none = dataset.cases.take(np.arange(0))
    return replace(
        dataset,
        row_values=dataset.row_values[:0],
        row_lines=dataset.lines[:0],
        cases=none,
        rows_read=0,
    )


def read_test_rows(
    source: Source,
    schema: Schema,
    formulas: Formulas,
    training: Dataset,
    roles: Roles,
    settings: ColumnSettings,
    limits: Limits,
) -> Dataset:
    wanted = [*columns_needed(roles), *filter(None, [roles.row_roles.get("group")])]
    formulas = formulas.restricted_to(wanted)
    needed = formulas.source_columns([*columns_needed(roles), *formulas.filter_columns])
    readings = {
        name: schema.column_formats[name] for name in (*needed, *formulas.source_columns(wanted))
    }
    sources = {name: readings[name] for name in formulas.source_columns(formulas.trees)}
    with naming(Remark("The test file cannot be used.", "test_file")), source.open() as stream:
        table = read_by_schema(stream, readings, needed, limits, progress.done)
        table = shaped(without_unseen(table, sources), formulas, settings, limits)
        return select_test_rows(table, training, roles, settings)


def encode(
    train: Dataset,
    test: Dataset | None,
    settings: TermSettings,
    penalised: bool,
    limits: Limits,
    order: Order = "C",
) -> Encoded:
    encoding, X, notes = learn_encoding(train, settings, penalised, limits, order)
    values = train.row_values[:0] if test is None else encoding.feature_values(test)
    test_X = encoding.design_matrix(values, settings.intercept)
    if not np.isfinite(test_X.numbers).all():
        raise UserError("Some test rows' terms are too large to work with. Lower the degree.")
    return Encoded(encoding, X, test_X, tuple(notes))


def settle_penalty(dataset: Dataset, settings: PenaltySettings) -> tuple[float, list[str]]:
    """λ for a fit to these cases, and a note without its subject if they are too few for none."""
    cases, asked = dataset.cases, settings.l2 or 0.0
    if settings.is_penalised:
        return asked, []
    rows = _different_rows(dataset) or cases.case_count
    # Pooling only takes terms away, so the first count spares most files the work of the second.
    if count_terms(dataset, dataset.features, settings) + settings.intercept <= rows:
        return asked, []
    terms = count_terms(dataset, learn_levels(dataset, settings)[0], settings) + settings.intercept
    if terms <= rows:
        return asked, []
    unit = "different row" if rows < cases.case_count else cases.unit
    why = f"has more terms ({terms:,}) than {unit}s ({rows:,}), so many fits are equally good."
    if settings.l2 is None:
        return STAND_IN_L2, [f"{why} It keeps every term, and uses λ = {STAND_IN_L2:g} to choose."]
    return asked, [f"{why} With λ = 0 it keeps only the first terms; any larger λ keeps them all."]


def _different_rows(dataset: Dataset) -> int | None:
    """Their number, if repeating rows only hides that there are more features."""
    features = len(dataset.features)
    for rows in (dataset.cases.rows[: 10 * features], dataset.cases.rows):  # a glance will often do
        different = len(np.unique(row_keys([column[rows] for column in dataset.row_values.T])))
        if different >= features:
            return None
    return different if different >= FEWEST_DIFFERENT else None


def pose(dataset: Dataset, X: Design, penalty: Penalty | None = None) -> BlockedProblem:
    target, cases = dataset.target, dataset.cases
    return BlockedProblem.from_labels(
        X, cases.y, target.family, target.outputs, penalty, cases.weights, cases.clusters
    )


class SplitProblems(NamedTuple):
    train: BlockedProblem
    test: BlockedProblem


def pose_halves(train: Dataset, test: Dataset, encoded: Encoded, penalty: Penalty) -> SplitProblems:
    return SplitProblems(pose(train, encoded.train_X, penalty), pose(test, encoded.test_X))


def is_large(train: Dataset) -> bool:
    return len(train.y) > 2 * PREVIEW_ROWS


def sampled(problem: BlockedProblem) -> BlockedProblem:
    """The same cost, estimated from a few thousand rows."""
    rows = stratified_sample(problem.labels, PREVIEW_ROWS, by_class=problem.loss.has_classes)
    return subsample(problem, rows)


def starting_point(problem: BlockedProblem, start: tuple[float, ...] | None) -> Array:
    """With no intercept, its place in θ is zero whatever was given for it."""
    theta = problem.zero_theta()
    if start is None:
        return theta
    if len(start) != theta.size:
        each = f", for each of {problem.output_count} classes in turn" * (problem.output_count > 1)
        raise UserError(
            f"The start has {counted(len(start), 'number')}, and θ needs {theta.size:,}: the "
            f"intercept and then {counted(problem.X.term_count, 'term')}{each}.",
            "start",
        )
    theta[:] = np.reshape(start, theta.shape, order="F")
    if not problem.has_intercept:
        theta[0] = 0
    if not problem.cost(theta) < LARGEST_COST:
        raise UserError("The cost at this start is too large to work with.", "start")
    return theta


def run_solver(
    problem: BlockedProblem, optimum: Optimum, settings: RunSettings, most_seconds: float = math.inf
) -> Run:
    """A run that is out of time, by its own limit or by its workspace's, ends there unfinished."""
    tell = progress.relay()

    def is_late(run_so_far: Callable[[], Run], steps: int, seconds: float) -> bool:
        return bool(tell(steps / (settings.iterations or 1), run_so_far)) or seconds > most_seconds

    return train(
        problem, settings.solver, optimum.min_cost, learning_rate=settings.learning_rate, seed=settings.seed,
        iterations=settings.iterations, batch_size=settings.batch_size, on_progress=is_late,
        start=starting_point(problem, settings.start),
    )  # fmt: skip


def run_ahead(problem: BlockedProblem, optimum: Optimum, settings: RunSettings) -> Run:
    """The first steps that would follow from a start, beside the run that stays there."""
    steps = min(settings.iterations or STEPS_AHEAD, STEPS_AHEAD)
    return run_solver(problem, optimum, replace(settings, iterations=steps))


def final_fit(dataset: Dataset, settings: FinalSettings, limits: Limits) -> FinalFit:
    """The optimum on these cases, or what stands in for it where the classes separate."""
    target, (l2, on_width) = dataset.target, settle_penalty(dataset, settings)
    settings = replace(settings, l2=l2)

    def prepare(recipe: FinalSettings) -> tuple[Encoded, BlockedProblem]:
        encoded = encode(dataset, None, recipe, recipe.is_penalised, limits, "F")
        return encoded, pose(dataset, encoded.train_X, Penalty(recipe.l2 or 0.0, recipe.l1))

    # With an intercept and no penalty, scaling cannot change the answer, only its rounding errors.
    any_scaling = settings.intercept and not settings.is_penalised
    encoded, problem = prepare(replace(settings, scaling="standard") if any_scaling else settings)
    optimum = find_optimum(problem)
    theta, method = optimum.theta, FitMethod.PENALISED if settings.is_penalised else FitMethod.MLE
    unsettled: tuple[int, ...] = ()
    obstacle = "it needs two classes and no other penalty" * settings.firth
    if (
        target.family.is_binary
        and method == FitMethod.MLE
        and (optimum.separating_terms or settings.firth)
    ):
        try:
            (theta, unsettled), method, obstacle = fit_firth(problem), FitMethod.FIRTH, ""
        except NoFirthFit as error:
            obstacle = str(error)

    notes = [f"The final fit {note}" for note in on_width]
    if separation := describe_separation(dataset, encoded, problem, optimum):
        remedy = f"λ = {STAND_IN_L2:g}" if theta is None else "Firth's method"
        notes.append(
            f"No finite optimum exists, as {separation.clause}. "
            f"The final fit uses {remedy} instead."
        )
    if obstacle:
        notes.append(f"The final fit does not use Firth's method, because {obstacle}.")
    if unsettled:
        names = quoted(encoded.encoding.term_names[at + 1] for at in unsettled)
        notes.append(
            "In the final fit, a few rows give Firth's likelihood a second peak, which changes the "
            f"coefficient of {names}: do not report those. A rare level, or a rare reference, is "
            "the usual cause."
        )
    if theta is None:
        encoded, problem = prepare(replace(settings, l2=STAND_IN_L2))
        theta, method = solve(problem).theta, FitMethod.PENALISED
    elif method != FitMethod.FIRTH and not optimum.is_reached:
        notes.append(
            "The final fit did not quite reach the optimum, because some terms are nearly "
            "alike. Use standard scaling, fewer terms or a larger λ."
        )
    return FinalFit(
        Model(target, encoded.encoding, theta), problem, method, problem.cost(theta),
        bool(optimum.separating_terms), bool(on_width),
        tuple("The final fit " + note for note in encoded.notes), tuple(notes),
    )  # fmt: skip


def run_as_fit(run: Run, problem: BlockedProblem, dataset: Dataset, encoded: Encoded) -> FinalFit:
    """So that it can predict as the final fit does."""
    model = Model(dataset.target, encoded.encoding, run.theta)
    return FinalFit(model, problem, FitMethod.RUN, run.cost, False, False, (), ())


def save(
    final: FinalFit,
    threshold: float,
    dataset: Dataset,
    roles: Roles,
    readings: dict[str, Reading],
    formulas: Formulas,
    sources: dict[str, Input],
    settings: dict[str, Any],
) -> SavedModel:
    problem, cases = final.problem, dataset.cases
    means = problem.X.T @ problem.weights[:, None] / problem.m
    formulas, readings = kept_readings(final.model, roles.row_roles, formulas, readings)
    new = (each.name for each in final.model.encoding.features if each.name in formulas.trees)
    sources = {
        name: sources[name].with_levels(levels)
        if (levels := readings[name].levels)
        else sources[name]
        for name in formulas.source_columns(new)
    }
    notes = final.method_notes + ("The model was fitted to edited data.",) * bool(dataset.edit_note)
    notes += (f"In training: {dataset.filter_note}",) * bool(dataset.filter_note)
    return SavedModel(
        final.model, means[1:, 0], threshold, final.method, cases.row_count, cases.case_count,
        roles.row_roles, readings, settings, notes, formulas, sources,
    )  # fmt: skip
