"""What a hand does on Train, as changes to the settings. static/gestures.js sends most of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from logreg.analysis.dragging import move_boundary, move_curve
from logreg.analysis.replay import theta_after_one_iteration
from logreg.common.errors import UserError
from logreg.core import Array
from logreg.data.edits import merge_edits
from logreg.experiment import Experiment
from logreg.model.fitted import Model
from logreg.session import incoming_link
from logreg.session.session import Session
from logreg.settings import SPECS
from logreg.settings.spec import check_value
from logreg.ui.hosting.workspaces import scheduled_workspace
from logreg.views.train.scatter_plot import plotted_features
from logreg.views.train.training import TrainingView

Event = dict[str, Any]


def apply_events(visitor: Session, acts: list[Event]) -> None:
    """The browser repeats acts until they are heard, and a gesture again as it goes on."""
    for act in acts:
        try:
            number, last = int(act["id"]), visitor.browser.last_event_id
            is_gesture = act["kind"] in ("points", "carry", "lift")
            if number > last or (number == last and is_gesture):
                visitor.browser.last_event_id, before = number, visitor.settings
                _take(visitor, act, goes_on=number == visitor.browser.last_effective_event_id)
                if visitor.settings != before:
                    visitor.browser.last_effective_event_id = number
        except UserError as error:
            if act["kind"] == "theta":  # it is said at the box, which a banner would push away
                visitor.browser.theta_error = (number, str(error))
            else:
                visitor.messages = [error.message]
        except (LookupError, TypeError, ValueError):  # it was for a picture that has since gone
            continue


def _take(visitor: Session, act: Event, goes_on: bool) -> None:
    if act["kind"] == "undo":  # `of` a gesture that is cancelled, which may have done nothing
        is_due = act.get("of") in (None, visitor.browser.last_effective_event_id)
        return visitor.undo_by_hand() if is_due else None
    if act["kind"] == "link":
        with scheduled_workspace(visitor):
            return incoming_link.receive_fragment(visitor, str(act["fragment"]))
    if act["kind"] == "fetched":
        with scheduled_workspace(visitor):
            return incoming_link.receive_fetched_file(visitor)
    if act["kind"] == "set":
        return visitor.update_settings(
            **{name: v for name, v in act["changes"].items() if name in SPECS}
        )
    if act["kind"] == "points":
        edits = merge_edits(visitor.settings.edits, check_value(SPECS["edits"], act["edits"]))
        return visitor.replace_settings(visitor.settings.with_changes(edits=edits), goes_on)
    with scheduled_workspace(visitor) as workspace:
        theta = PLACINGS[act["kind"]](
            visitor.make_experiment(workspace).without_invalid_settings(), act
        )
    start = theta.T.ravel().tolist()
    return visitor.replace_settings(
        visitor.settings.with_changes(start=start, by_hand=True), goes_on
    )


def _typed(experiment: Experiment, act: Event) -> Array:
    return experiment.with_settings(start=act["text"]).training.starting_theta


def _held(experiment: Experiment, act: Event) -> Model:
    """As it was on the screen when it was grabbed."""
    return experiment.training.model_with(
        experiment.with_settings(start=act["theta"]).training.starting_theta
    )


def _carry(experiment: Experiment, act: Event) -> Array:
    """The act says where three places went, which settles where all do."""
    model = _held(experiment, act)
    before, after = (np.array(act[name], float).reshape(3, 2) for name in ("from", "to"))
    turn = np.linalg.solve(before[1:] - before[0], after[1:] - after[0]).T
    motion = np.column_stack([turn, after[0] - turn @ before[0]])
    return move_boundary(model, plotted_features(experiment), motion, experiment.settings.intercept)


def _lift(experiment: Experiment, act: Event) -> Array:
    model = _held(experiment, act)
    (across,), (x, rise, slope) = plotted_features(experiment), map(float, act["by"])
    return move_curve(model, across, x, rise, slope, experiment.settings.intercept)


def _place(experiment: Experiment, act: Event) -> Array:
    return TrainingView(experiment).landscape.theta_at(float(act["x"]), float(act["y"]))


def _step(experiment: Experiment, _: Event) -> Array:
    theta = theta_after_one_iteration(
        experiment.training.problems[0], experiment.training.run_settings
    )
    return experiment.with_settings(start=theta.T.ravel().tolist()).training.starting_theta


def _scale(experiment: Experiment, act: Event) -> Array:
    return experiment.training.starting_theta * float(act["by"])


PLACINGS: dict[str, Callable[[Experiment, Event], Array]] = {
    "theta": _typed, "carry": _carry, "lift": _lift, "place": _place, "step": _step,
    "scale": _scale,
}  # fmt: skip
