"""From a dataset to a run's problem and to the final fit, as pure functions."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.core import Array
from logreg.core.problem import Penalty
from logreg.data.dataset import Dataset, Rows
from logreg.data.encoding import Encoding, Order, learn_encoding
from logreg.data.sampling import stratified_sample
from logreg.data.target import Target
from logreg.errors import UserError
from logreg.fitting.blocks import BlockedProblem
from logreg.fitting.design import Design
from logreg.fitting.firth import NoFirthFit, fit_firth
from logreg.fitting.optimum import solve
from logreg.fitting.separation import Optimum, find_optimum
from logreg.fitting.subsample import subsample
from logreg.limits import Limits
from logreg.model.fitted import FinalFit, Model
from logreg.settings import Settings
from logreg.wording import quoted

SEPARATION_L2 = 1.0


@dataclass(frozen=True, eq=False)
class Encoded:
    """Training and test rows, encoded by what the training rows alone say."""

    encoding: Encoding
    train_X: Design
    test_X: Design
    notes: tuple[str, ...]


def encode(
    dataset: Dataset,
    train: Rows,
    test: Rows,
    settings: Settings,
    limits: Limits,
    order: Order = "F",
) -> Encoded:
    encoding, X, notes = learn_encoding(
        dataset.features, _take(dataset, train), settings, dataset.target.outputs, limits, order
    )
    test_X = encoding.design(_take(dataset, test), settings.intercept)
    if not np.isfinite(test_X.numbers).all():
        raise UserError("Some test rows' terms are too large to work with. Lower the degree.")
    return Encoded(encoding, X, test_X, tuple(notes))


def pose(
    target: Target, X: Design, labels: Array, settings: Settings | None = None
) -> BlockedProblem:
    """Without `settings` there is no penalty, as for rows that only judge a model."""
    penalty = Penalty(settings.l2, settings.l1) if settings else None
    return BlockedProblem.of(X, labels, target.task, target.outputs, penalty)


def sampled(problem: BlockedProblem, size: int) -> BlockedProblem:
    """The same cost, estimated from about `size` rows."""
    rows = stratified_sample(problem.labels, size, by_class=problem.loss.has_classes)
    return subsample(problem, rows)


def final_fit(dataset: Dataset, rows: Rows, settings: Settings, limits: Limits) -> FinalFit:
    """The optimum on `rows`, or what stands in for it where the classes separate."""
    target = dataset.target

    def prepare(recipe: Settings) -> tuple[Encoded, BlockedProblem]:
        encoded = encode(dataset, rows, rows[:0], recipe, limits)
        return encoded, pose(target, encoded.train_X, dataset.y[rows], recipe)

    # With an intercept and no penalty, scaling cannot change the answer, only its rounding errors.
    any_scaling = settings.intercept and not settings.penalised
    encoded, problem = prepare(replace(settings, scaling="standard") if any_scaling else settings)
    optimum = find_optimum(problem)
    theta, method = optimum.theta, "penalised" if settings.penalised else "mle"
    unsettled: tuple[int, ...] = ()
    obstacle = "it needs two classes and no other penalty" * settings.firth
    if target.task.is_binary and method == "mle" and (optimum.separating or settings.firth):
        try:
            (theta, unsettled), method, obstacle = fit_firth(problem), "firth", ""
        except NoFirthFit as error:
            obstacle = str(error)

    notes = []
    if optimum.separating:
        remedy = f"λ = {SEPARATION_L2:g}" if theta is None else "Firth's method"
        columns = quoted(separating_features(encoded.encoding, optimum))
        notes.append(
            f"The classes are separated by {columns}, so no finite optimum exists. "
            f"The final fit uses {remedy} instead."
        )
    if obstacle:
        notes.append(f"Firth's method is not used, because {obstacle}.")
    if unsettled:
        names = quoted(encoded.encoding.names[at + 1] for at in unsettled)
        notes.append(
            "A few rows give Firth's likelihood a second peak, which changes the coefficient of "
            f"{names}: do not report those. A rare level, or a rare reference, is the usual cause."
        )
    if theta is None:
        encoded, problem = prepare(replace(settings, l2=SEPARATION_L2))
        theta, method = solve(problem).theta, "penalised"
    elif method != "firth" and not optimum.reached:
        notes.append(
            "The final fit did not quite reach the optimum, because some terms are nearly "
            "alike. Use standard scaling, fewer terms or a larger λ."
        )
    return FinalFit(
        Model(target, encoded.encoding, theta), problem, method, problem.cost(theta),
        bool(optimum.separating), encoded.notes, tuple(notes),
    )  # fmt: skip


def separating_features(encoding: Encoding, optimum: Optimum) -> list[str]:
    """The features' names, each with its level where one level alone is the cause."""
    bases = {encoding.bases[base] for term in optimum.separating for base in encoding.terms[term]}
    names = []
    for at in sorted({at for at, _ in bases}):
        feature, (level, *others) = (
            encoding.features[at],
            [level for own, level in bases if own == at],
        )
        is_one_level = level is not None and not others and len(feature.levels) > 2
        names.append(
            f"{feature.name}={feature.levels[level or 0]}" if is_one_level else feature.name
        )
    return names


def _take(dataset: Dataset, rows: Rows) -> Array:
    if len(rows) == len(dataset.y) and (np.diff(rows) == 1).all():
        return dataset.values
    # Along the transpose, so that each feature's values stay side by side in memory.
    return dataset.values.T.take(rows, axis=1).T
