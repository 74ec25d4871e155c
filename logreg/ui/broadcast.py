"""Sends the Train page its scenes in the order that keeps it lively: cheapest first."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from logreg.experiment import RUN
from logreg.fitting.methods import SOLVERS
from logreg.fitting.records import Run
from logreg.settings import SPECS, Stage
from logreg.ui import live
from logreg.ui.fairness import Busy
from logreg.ui.page import Page
from logreg.views.rates import Rates
from logreg.views.scene import Frame
from logreg.views.training import TrainingView, is_settled

EVERYTHING: tuple[Stage, ...] = (*RUN, "threshold", "view")
PAUSE_SECONDS = 0.25


def answer_first(page: Page) -> None:
    """When only the run has changed, its charts go out alone, ahead of the rest of the page.

    The browser takes longer over Streamlit's unchanged widgets than the whole fit does. In a drag
    the next value arrives during the pause, and they are not sent at all.
    """
    before, settings = page.visitor.on_screen, page.visitor.settings
    changed = settings.differences(before or settings)
    if not changed or any(SPECS[name].stage not in ("run", "penalty") for name in changed):
        return
    experiment, side = page.experiment, settings.tab or "cost"
    if side == "cost" and not experiment.is_large and is_settled(experiment):
        show_run(page, side)
        page.workspace.pause(PAUSE_SECONDS)


def show_run(page: Page, side: str) -> None:
    """A preview if the file is large, the run as it grows, and then the run beside its rivals."""
    experiment, channel = page.experiment, page.channel
    early = TrainingView(experiment, settled=is_settled(experiment))
    early_side = side if side == "cost" else ""
    if not experiment.holds("run", RUN):
        page.workspace.show_growing = lambda run: channel.show(early.scene(run, early_side, run))
        if experiment.is_large:
            _show_preview(page, replace(early, is_preview=True), early_side)
    run = experiment.run
    if not early.settled:
        channel.show(early.scene(run, early_side))
    view = TrainingView(experiment)
    if not channel.has_shown(_keys(page)):
        channel.show(view.scene(run, side), _keys(page), len(view.replay_positions))
    page.visitor.on_screen = experiment.settings


def send_frames(page: Page, side: str) -> None:
    """Last of all, and only with time to spare, unless the replay has been asked for."""
    experiment, request = page.experiment, page.visitor.request
    view, keys = TrainingView(experiment), _keys(page)

    def send(name: str, frames: Callable[[str], Iterator[Frame]]) -> None:
        def pack() -> Any:
            with page.workspace.job("Drawing each step", page.limits):
                return live.pack(name, keys[name], frames(side))

        packed = page.workspace.remember(f"{name} frames", keys[name], pack)
        page.channel.send_frames(name, packed)

    is_asked = request.get("changes", {}).pop("replay", False)
    if is_asked:
        send("replay", view.replay_frames)
    if request.get("dragging"):
        return
    with suppress(Busy):
        page.workspace.work_ahead()
        if Rates(experiment).is_cheap:
            send("learning_rate", view.rate_frames)
        if not is_asked and not experiment.is_large:
            send("replay", view.replay_frames)


def _show_preview(page: Page, view: TrainingView, side: str) -> None:
    experiment, channel = page.experiment, page.channel
    rate = experiment.settings.learning_rate
    # The full run's default, not the sample's. That of mini-batches decays, which no number says.
    if rate is None and not SOLVERS[experiment.settings.solver].uses_batches:
        rate = Rates(experiment).default
    page.workspace.show_growing = lambda run: channel.show(view.scene(run, side, run))
    settings = replace(experiment.settings, learning_rate=rate)
    preview = experiment.train(view.problems[0], experiment.small_lowest, settings)
    channel.show(view.scene(preview, side))

    def beside_preview(run: Run) -> None:
        channel.show(view.scene(preview, side, run))

    page.workspace.show_growing = beside_preview


def _keys(page: Page) -> dict[str, Hashable]:
    experiment = page.experiment
    return {
        "replay": repr(experiment.key(*EVERYTHING)),
        "learning_rate": repr(experiment.changed(learning_rate=None).key(*EVERYTHING)),
    }
