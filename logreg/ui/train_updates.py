"""This module sends the Train page its scenes and frames, the quickest first.

After a change the browser may get, in this order: a preview from a sample if the file is large, the
run so far while it trains, the finished run, the run beside scikit-learn's fit, and last the frames
for the learning-rate slider and the replay.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from logreg.common.errors import INTERRUPTIONS, OutOfTime, UserError
from logreg.experiment import Experiment
from logreg.fitting.records import Run
from logreg.fitting.solver_registry import SOLVERS
from logreg.session.browser_state import Fingerprints
from logreg.settings import RUN_ONLY_SETTINGS, ThresholdSettings, ViewSettings, setting_names
from logreg.ui import live
from logreg.ui.hosting.workspaces import ServerBusy
from logreg.ui.page import Page
from logreg.ui.side_panels import selected_panel
from logreg.views.scene import Frame
from logreg.views.train.learning_rates import LearningRateView
from logreg.views.train.training import TrainingView, is_baseline_ready, unfitted_scene

# After early charts, the rerun waits this long for the slider's next value to supersede it.
PAUSE_SECONDS = 0.25

# A function that yields the frames of a view, given the name of the side panel that is open.
FrameMaker = Callable[[TrainingView, str], Iterator[Frame]]


def send_charts_early(page: Page) -> None:
    """Send the charts ahead of the page's layout, if only the run or a point has changed.

    The browser takes longer over Streamlit's unchanged widgets than the whole fit takes. During a
    drag, the next value arrives in the pause that follows, and those widgets are not sent at all.
    """
    shown = page.session.browser.shown_fingerprints
    current = _fingerprints(page)
    has_only_run_changed = current != shown and current.without_run == shown.without_run
    if not has_only_run_changed:
        return
    experiment = page.experiment
    panel = selected_panel(page.session.settings)
    with suppress(UserError):  # If there is too little data to fit, that is quick to show.
        is_slow = panel == "rates" or experiment.data.is_large or not is_baseline_ready(experiment)
        if is_slow:
            return
    show_run(page, panel)
    page.workspace.pause(PAUSE_SECONDS)


def show_run(page: Page, panel: str) -> bool:
    """Train, send the run's scenes, and return whether there is a run.

    If drawn or edited data cannot be fitted, its points are sent with the reason, so that the user
    can go on drawing. `panel` names the side panel that is open.
    """
    has_run = True
    try:
        _train_and_send_scenes(page, panel)
    except UserError as error:
        if not page.experiment.data.is_synthetic_or_edited or isinstance(error, INTERRUPTIONS):
            raise
        page.channel.show(unfitted_scene(page.experiment, error.message))
        has_run = False
    page.session.browser.shown_fingerprints = _fingerprints(page)
    return has_run


def send_frames(page: Page, panel: str) -> None:
    """Send the frames with which the browser animates the learning rate and the replay.

    This is background work that is dropped on a busy server, unless the user has asked to replay.
    """
    experiment = page.experiment
    browser = page.session.browser
    view = TrainingView(experiment)
    frame_keys = _frame_keys(page)

    def send(name: str, make_frames: FrameMaker) -> None:
        """Make the frames called `name`, or take them from the cache, and send them."""
        key = frame_keys[name]
        serialized = experiment.rendering.frames(
            make_frames,
            key,
            lambda: live.serialize_frames(name, key, make_frames(view, panel)),
            "Drawing each step",
        )
        page.channel.send_frames(name, serialized)

    is_replay_requested = browser.wants_replay
    if is_replay_requested:
        send("replay", TrainingView.replay_frames)
        browser.wants_replay = False
    if browser.last_request.get("dragging"):
        return
    with suppress(ServerBusy, OutOfTime):
        page.workspace.start_background_work()
        are_rates_cheap = LearningRateView(experiment).is_cheap_to_precompute
        if are_rates_cheap and panel != "maths" and not view.is_at_start:
            send("learning_rate", TrainingView.learning_rate_frames)
        if not is_replay_requested and not experiment.data.is_large and not view.is_at_start:
            send("replay", TrainingView.replay_frames)


def _train_and_send_scenes(page: Page, panel: str) -> None:
    """Send a preview if the file is large, then the run as it grows, and then the full scene."""
    experiment = page.experiment
    channel = page.channel
    is_large = experiment.data.is_large
    # The early scenes leave out what is slow: scikit-learn's fit, and every panel but the cost.
    early_view = TrainingView(experiment, has_baseline=is_baseline_ready(experiment))
    early_panel = panel if panel == "cost" else ""
    in_progress_view = replace(early_view, is_preview=is_large)
    preview_run = None

    def show_partial_run(run_so_far: Run) -> None:
        channel.show(in_progress_view.scene(preview_run or run_so_far, early_panel, run_so_far))

    with page.workspace.showing_partial_runs(show_partial_run):
        if is_large and not experiment.is_cached(lambda cached: cached.training.run):
            preview_run = experiment.training.preview_run(_preview_learning_rate(experiment))
            channel.show(in_progress_view.scene(preview_run, early_panel))
        run = experiment.training.run
    if not early_view.has_baseline:
        channel.show(early_view.scene(run, early_panel))

    full_view = TrainingView(experiment)
    frame_keys = _frame_keys(page)
    if not channel.has_shown(frame_keys):
        scene = full_view.scene(run, panel)
        channel.show(scene, frame_keys, replay_length=len(full_view.replay_positions))


def _preview_learning_rate(experiment: Experiment) -> float | None:
    """Return the learning rate of the full run, so that the preview does not choose its own.

    For mini-batches with the automatic rate this is None, because that rate decays over the run.
    """
    learning_rate = experiment.settings.learning_rate
    if learning_rate is None and not SOLVERS[experiment.settings.solver].uses_batches:
        return LearningRateView(experiment).default
    return learning_rate


def _fingerprints(page: Page) -> Fingerprints:
    """Return the open project's fingerprints, without the run's settings and with them."""
    project = page.session.project
    return Fingerprints(
        without_run=project.fingerprint(*RUN_ONLY_SETTINGS), with_run=project.fingerprint()
    )


def _frame_keys(page: Page) -> dict[str, str]:
    """Return a key for each list of frames, which changes whenever those frames are out of date.

    The browser keeps its position in the replay for as long as the "run" key stays the same.
    """
    project = page.session.project
    return {
        "run": project.fingerprint(*setting_names(ViewSettings, ThresholdSettings)),
        "replay": project.fingerprint(),
        "learning_rate": project.fingerprint("learning_rate"),
    }
