"""Sends the Train page its scenes in the order that keeps it lively: cheapest first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from logreg.common.errors import INTERRUPTIONS, OutOfTime, UserError
from logreg.experiment import Experiment
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import BY_HAND_SETTINGS, ThresholdSettings, ViewSettings, setting_names
from logreg.ui import live
from logreg.ui.hosting.workspaces import ServerBusy
from logreg.ui.page import Page
from logreg.ui.side_panels import selected_panel
from logreg.views.scene import Frame
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.training import TrainingView, is_baseline_ready, unfitted_scene

ONLY_THE_RUN = {
    "solver",
    "learning_rate",
    "iterations",
    "batch_size",
    "l2",
    "l1",
    *BY_HAND_SETTINGS,
}
PAUSE_SECONDS = 0.25


def send_charts_early(page: Page) -> None:
    """When only the run or a point has changed, the charts go out ahead of the rest of the page.

    The browser takes longer over Streamlit's unchanged widgets than the whole fit does. In a drag
    the next value arrives during the pause, and they are not sent at all.
    """
    visitor, (rest, run) = page.session, _fingerprints(page)
    if (
        visitor.browser.shown_fingerprints[0] != rest
        or visitor.browser.shown_fingerprints[1] == run
    ):
        return
    experiment, side = page.experiment, selected_panel(visitor.settings)
    with suppress(UserError):  # there is too little to fit, which is quickly said
        if side == "rates" or experiment.data.is_large or not is_baseline_ready(experiment):
            return
    show_run(page, side)
    page.workspace.pause(PAUSE_SECONDS)


def show_run(page: Page, side: str) -> bool:
    """Whether there is a run. Points that were drawn are shown even if there is none."""
    try:
        _show_run(page, side)
    except UserError as error:
        if not page.experiment.data.is_synthetic_or_edited or isinstance(error, INTERRUPTIONS):
            raise
        page.channel.show(unfitted_scene(page.experiment, error.message))
        page.session.browser.shown_fingerprints = _fingerprints(page)
        return False
    return True


def _show_run(page: Page, side: str) -> None:
    """A preview if the file is large, the run as it grows, and then the run beside its rivals."""
    experiment, channel = page.experiment, page.channel
    early = TrainingView(experiment, has_baseline=is_baseline_ready(experiment))
    early_side = side if side == "cost" else ""
    preview, view = None, replace(early, is_preview=experiment.data.is_large)

    def show_growing(run: Run) -> None:
        channel.show(view.scene(preview or run, early_side, run))

    with page.workspace.showing_partial_runs(show_growing):
        if experiment.data.is_large and not experiment.is_cached(lambda each: each.training.run):
            preview = experiment.training.preview_run(_preview_rate(experiment))
            channel.show(view.scene(preview, early_side))
        run = experiment.training.run
    if not early.has_baseline:
        channel.show(early.scene(run, early_side))
    whole, keys = TrainingView(experiment), _keys(page)
    if not channel.has_shown(keys):
        channel.show(whole.scene(run, side), keys, len(whole.replay_positions))
    page.session.browser.shown_fingerprints = _fingerprints(page)


def send_frames(page: Page, side: str) -> None:
    """Last of all, and only with time to spare, unless the replay has been asked for."""
    experiment, browser = page.experiment, page.session.browser
    view, keys = TrainingView(experiment), _keys(page)

    def send(name: str, frames: Callable[[TrainingView, str], Iterator[Frame]]) -> None:
        def pack() -> str:
            return live.serialize_frames(name, keys[name], frames(view, side))

        packed = page.workspace.get_or_compute(frames, (keys[name],), pack, "Drawing each step")
        page.channel.send_frames(name, packed)

    if is_asked := browser.wants_replay:
        send("replay", TrainingView.replay_frames)
        browser.wants_replay = False
    if browser.last_request.get("dragging"):
        return
    with suppress(ServerBusy, OutOfTime):
        page.workspace.start_background_work()
        if (
            LearningRateView(experiment).is_cheap_to_precompute
            and side != "maths"
            and not view.is_at_start
        ):
            send("learning_rate", TrainingView.learning_rate_frames)
        if not is_asked and not experiment.data.is_large and not view.is_at_start:
            send("replay", TrainingView.replay_frames)


def _preview_rate(experiment: Experiment) -> float | None:
    """The full run's, not the sample's. The default of mini-batches decays, as no number does."""
    rate = experiment.settings.learning_rate
    if rate is None and not SOLVERS[experiment.settings.solver].uses_batches:
        return LearningRateView(experiment).default
    return rate


def _fingerprints(page: Page) -> tuple[str, str]:
    """Of all but the run, and of everything."""
    project = page.session.project
    return project.fingerprint(*ONLY_THE_RUN), project.fingerprint()


def _keys(page: Page) -> dict[str, str]:
    project = page.session.project
    return {
        "run": project.fingerprint(*setting_names(ViewSettings, ThresholdSettings)),
        "replay": project.fingerprint(),
        "learning_rate": project.fingerprint("learning_rate"),
    }
