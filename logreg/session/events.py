"""This module turns the browser's requests into changes of a session's settings.

A request holds the new values of sliders, and events. An event is anything else that the user does
with our widgets, such as dragging a point or typing θ. It is a JSON object with an `id`, a `kind`,
and the details that its kind needs. The scripts in ui/live/static/ send them.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from typing import Any

import numpy as np

from logreg.analysis.dragging import move_boundary, move_curve, scale_scores
from logreg.analysis.replay import theta_after_one_iteration
from logreg.common.errors import UserError
from logreg.common.workspace import Workspace
from logreg.core import Array
from logreg.data.edits import merge_edits
from logreg.experiment import Experiment
from logreg.model.fitted import Model
from logreg.session import incoming_link
from logreg.session.browser_state import ThetaError
from logreg.session.session import Session
from logreg.settings import SPECS
from logreg.settings.spec import check_value
from logreg.views.train.scatter_plot import plotted_features

Event = dict[str, Any]
# Opens the workspace in which an event computes. It yields None for the session's default one.
WorkspaceOpener = Callable[[], AbstractContextManager[Workspace | None]]


class EventKind(StrEnum):
    """What an event asks for. Each comment names the event's further keys."""

    SET = "set"  # Apply the `changes` to the settings.
    UNDO = "undo"  # Undo the last change by hand. With `of`, only if that event made it.
    POINTS = "points"  # Add, move or erase points, as `edits` says.
    LINK = "link"  # Open the shared link whose URL has this `fragment`.
    FETCHED = "fetched"  # Open the file that the browser has posted for that link.
    # The remaining kinds set the weights θ by hand.
    THETA = "theta"  # Take them from the typed `text`.
    MOVE_BOUNDARY = "move_boundary"  # Move the boundary of `theta` as `from` has moved to `to`.
    MOVE_CURVE = "move_curve"  # Move the curve of `theta` by a `rise` and a `slope` at a `pivot`.
    PICK_START = "pick_start"  # Take those at `x` and `y` on the cost's contours.
    STEP = "step"  # Take one step of the solver.
    SCALE = "scale"  # Multiply the scores that they give `by` a number.


# While one of these gestures goes on, the browser sends newer versions of it with the same id.
GESTURE_KINDS = (EventKind.POINTS, EventKind.MOVE_BOUNDARY, EventKind.MOVE_CURVE)


def apply_request(session: Session, request: Any, open_workspace: WorkspaceOpener) -> None:
    """Apply the changed settings and the events of a request, unless it has been applied before.

    A request may arrive before the stored work that it is meant for has been restored. It is then
    ignored and not confirmed, so the browser sends it again.
    """
    browser = session.browser
    if not isinstance(request, dict) or not browser.has_work_of(request.get("visit")):
        return
    if request.get("number") == browser.last_request.get("number", 0):
        return
    browser.last_request = request
    browser.is_waiting_for_answer = True
    changes = request.get("changes", {})
    if "replay" in changes:
        browser.wants_replay = True
    if setting_changes := _only_settings(changes):
        session.update_settings(**setting_changes)
    apply_events(session, request.get("events", []), open_workspace)


def apply_events(
    session: Session, events: list[Event], open_workspace: WorkspaceOpener = nullcontext
) -> None:
    """Apply the events that are new. The browser repeats each one until it is confirmed."""
    for event in events:
        try:
            _apply_if_new(session, event, open_workspace)
        except UserError as error:
            if event["kind"] == EventKind.THETA:
                # This is shown at the text box, which a banner would push down the page.
                session.browser.theta_error = ThetaError(int(event["id"]), str(error))
            else:
                session.messages = [error.message]
        except (LookupError, TypeError, ValueError):
            continue  # The event was for a chart that has since changed.


def _apply_if_new(session: Session, event: Event, open_workspace: WorkspaceOpener) -> None:
    """Apply an event if it is later than all before it, or continues the latest gesture."""
    browser = session.browser
    event_id = int(event["id"])
    is_gesture = event["kind"] in GESTURE_KINDS
    is_new = event_id > browser.last_event_id or (event_id == browser.last_event_id and is_gesture)
    if not is_new:
        return
    browser.last_event_id = event_id
    settings_before = session.settings
    _apply_event(session, event, open_workspace)
    if session.settings != settings_before:
        browser.last_effective_event_id = event_id


def _apply_event(session: Session, event: Event, open_workspace: WorkspaceOpener) -> None:
    """Do what one event asks for."""
    last_effective_id = session.browser.last_effective_event_id
    # All versions of one gesture are undone together.
    continues_last_change = int(event["id"]) == last_effective_id
    match event["kind"]:
        case EventKind.SET:
            session.update_settings(**_only_settings(event["changes"]))
        case EventKind.UNDO:
            # A cancelled gesture names itself in `of`, because it may have changed nothing.
            if event.get("of") in (None, last_effective_id):
                session.undo_by_hand()
        case EventKind.POINTS:
            new_edits = check_value(SPECS["edits"], event["edits"])
            edits = merge_edits(session.settings.edits, new_edits)
            settings = session.settings.with_changes(edits=edits)
            session.replace_settings(settings, continues_last_change)
        case EventKind.LINK:
            with open_workspace():
                incoming_link.receive_fragment(session, str(event["fragment"]))
        case EventKind.FETCHED:
            with open_workspace():
                incoming_link.receive_fetched_file(session)
        case kind:
            with open_workspace() as workspace:
                experiment = session.make_experiment(workspace).without_invalid_settings()
                theta = THETA_FUNCTIONS[kind](experiment, event)
            settings = session.settings.with_changes(start=_flatten(theta), by_hand=True)
            session.replace_settings(settings, continues_last_change)


def _only_settings(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the items of `changes` whose keys are the names of settings."""
    return {name: value for name, value in changes.items() if name in SPECS}


def _flatten(theta: Array) -> list[float]:
    """Return θ in the form of the `start` setting: one list, with one class after another."""
    weights: list[float] = theta.T.ravel().tolist()
    return weights


def _parse_theta(experiment: Experiment, weights: str | list[float]) -> Array:
    """Return weights as this experiment's θ, or raise `UserError` if they do not fit it."""
    return experiment.with_settings(start=weights).training.starting_theta


def _grabbed_model(experiment: Experiment, event: Event) -> Model:
    """Return the model that was on the screen when the user grabbed its line."""
    return experiment.training.model_with(_parse_theta(experiment, event["theta"]))


def _typed_theta(experiment: Experiment, event: Event) -> Array:
    """Return the θ that the user has typed."""
    return _parse_theta(experiment, event["text"])


def _theta_for_moved_boundary(experiment: Experiment, event: Event) -> Array:
    """Return the θ whose decision boundary lies where the user has dragged it.

    The event says where three points have moved to, which determines an affine map of the plane.
    """
    model = _grabbed_model(experiment, event)
    before = np.array(event["from"], float).reshape(3, 2)
    after = np.array(event["to"], float).reshape(3, 2)
    linear_part = np.linalg.solve(before[1:] - before[0], after[1:] - after[0]).T
    translation = after[0] - linear_part @ before[0]
    affine_map = np.column_stack([linear_part, translation])
    features = plotted_features(experiment)
    return move_boundary(model, features, affine_map, experiment.settings.intercept)


def _theta_for_moved_curve(experiment: Experiment, event: Event) -> Array:
    """Return the θ whose fitted curve lies where the user has dragged it."""
    model = _grabbed_model(experiment, event)
    (feature,) = plotted_features(experiment)
    pivot, rise, slope = (float(event[name]) for name in ("pivot", "rise", "slope"))
    return move_curve(model, feature, pivot, rise, slope, experiment.settings.intercept)


def _theta_on_contours(experiment: Experiment, event: Event) -> Array:
    """Return the θ at the place on the cost's contours that the user has clicked."""
    return experiment.training.landscape.theta_at(float(event["x"]), float(event["y"]))


def _theta_after_step(experiment: Experiment, _event: Event) -> Array:
    """Return the θ that one step of the solver reaches from the starting θ."""
    training = experiment.training
    theta = theta_after_one_iteration(training.problems.train, training.run_settings)
    return _parse_theta(experiment, _flatten(theta))


def _scaled_theta(experiment: Experiment, event: Event) -> Array:
    """Return the θ whose scores are those of the starting θ, multiplied by the event's factor."""
    training = experiment.training
    return scale_scores(training.model_with(training.starting_theta), float(event["by"]))


THETA_FUNCTIONS: dict[str, Callable[[Experiment, Event], Array]] = {
    EventKind.THETA: _typed_theta,
    EventKind.MOVE_BOUNDARY: _theta_for_moved_boundary,
    EventKind.MOVE_CURVE: _theta_for_moved_curve,
    EventKind.PICK_START: _theta_on_contours,
    EventKind.STEP: _theta_after_step,
    EventKind.SCALE: _scaled_theta,
}
