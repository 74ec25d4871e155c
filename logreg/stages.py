"""From a dataset to a run's problem and to the final fit, as pure functions."""

from dataclasses import dataclass, replace

import numpy as np

from logreg.analysis.firth import fit_firth
from logreg.analysis.separation import separating_terms
from logreg.core import LOSSES, Array, Problem, Run, solve
from logreg.core.progress import Tick
from logreg.data.dataset import Dataset, Rows
from logreg.data.encoding import Encoding, learn_encoding
from logreg.data.sampling import stratified_sample
from logreg.data.target import Target
from logreg.errors import UserError
from logreg.limits import Limits
from logreg.model.fitted import FinalFit, Model
from logreg.settings import Settings
from logreg.wording import quoted

SEPARATION_L2 = 1.0


@dataclass(frozen=True, eq=False)
class Encoded:
    """Training and test rows, encoded by what the training rows alone say."""

    encoding: Encoding
    train_X: Array
    test_X: Array
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best weights. Where terms separate the classes there are none, only ever better ones."""

    run: Run
    separating: tuple[int, ...]  # positions in the encoding's terms


def encode(
    dataset: Dataset, train: Rows, test: Rows, settings: Settings, limits: Limits
) -> Encoded:
    encoding, X, notes = learn_encoding(
        dataset.features, _take(dataset, train), settings, dataset.target.outputs, limits
    )
    test_X = encoding.matrix(_take(dataset, test))
    if not np.isfinite(test_X).all():
        raise UserError("Some test rows' terms are too large to work with. Lower the degree.")
    return Encoded(encoding, X, test_X, tuple(notes))


def pose(target: Target, X: Array, y: Array, settings: Settings) -> Problem:
    return Problem(
        X, y, LOSSES[target.task],
        l2=settings.l2, l1=settings.l1, intercept=settings.intercept, classes=target.outputs,
    )  # fmt: skip


def sampled(problem: Problem, size: int) -> Problem:
    """The same cost, estimated from about `size` rows."""
    rows = stratified_sample(problem.y, size, by_class=problem.loss.name != "linear")
    share = len(rows) / max(len(problem.y), 1)
    X, y = problem.X[rows], problem.y[rows]
    return replace(problem, X=X, y=y, l2=problem.l2 * share, l1=problem.l1 * share)


def find_optimum(problem: Problem, task: str, tick: Tick) -> Optimum:
    run = solve(problem, on_progress=lambda _: tick())
    can_separate = task != "linear" and not (problem.l1 or problem.l2)
    return Optimum(run, separating_terms(problem, run, tick) if can_separate else ())


def final_fit(
    dataset: Dataset, rows: Rows, settings: Settings, limits: Limits, tick: Tick
) -> FinalFit:
    """The optimum on `rows`, or what stands in for it where the classes separate."""
    target = dataset.target

    def prepare(recipe: Settings) -> tuple[Encoded, Problem]:
        encoded = encode(dataset, rows, rows[:0], recipe, limits)
        return encoded, pose(target, encoded.train_X, dataset.y[rows], recipe)

    # With an intercept and no penalty, scaling cannot change the answer, only its rounding errors.
    any_scaling = settings.intercept and not settings.penalised
    encoded, problem = prepare(replace(settings, scaling="standard") if any_scaling else settings)
    optimum = find_optimum(problem, target.task, tick)
    theta, method = optimum.run.theta, "penalised" if settings.penalised else "mle"
    firth = None
    if target.task == "logistic" and method == "mle" and (optimum.separating or settings.firth):
        firth = fit_firth(problem, tick)

    notes = []
    if optimum.separating:
        remedy = f"λ = {SEPARATION_L2:g}" if firth is None else "Firth's method"
        columns = quoted(separating_features(encoded.encoding, optimum))
        notes.append(
            f"The classes are separated by {columns}, so no finite optimum exists. "
            f"The final fit uses {remedy} instead."
        )
    if firth is not None:
        theta, method = firth, "firth"
    elif optimum.separating:
        encoded, problem = prepare(replace(settings, l2=SEPARATION_L2))
        theta, method = find_optimum(problem, target.task, tick).run.theta, "penalised"
    elif optimum.run.status != "converged":
        notes.append(
            "The final fit did not quite reach the optimum, because some terms are nearly "
            "alike. Use standard scaling, fewer terms or a larger λ."
        )
    if settings.firth and firth is None:
        notes.append(
            "Firth's method is not used: it needs two classes, no other penalty, and terms that "
            "are not nearly alike."
        )
    model = Model(target, encoded.encoding, theta)
    separated = bool(optimum.separating)
    return FinalFit(
        model, problem, method, problem.cost(theta), separated, (*encoded.notes, *notes)
    )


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
