"""Keeps a project's model the same when the rules for guessing change.

Whenever a project is shown, its guesses are recorded, so saving it computes nothing. If a record is
there already, it is compared with today's guesses first. So a saved project is checked when it is
opened, and each step of its lesson when that step is opened.
"""

from dataclasses import replace
from typing import Any

from logreg.common.notes import Listing, Note
from logreg.common.workspace import Workspace
from logreg.experiment import Experiment
from logreg.formulas.tokens import column_names_in_formula
from logreg.session.guess_overrides import restore_guesses
from logreg.session.guesses import LAYOUT_SETTINGS, find_guesses
from logreg.session.older_projects import with_older_defaults
from logreg.session.project import DATA, GuessNotice, Project
from logreg.session.session import Session
from logreg.settings import (
    COLUMN_FORMAT_SETTINGS,
    DEFAULTS,
    SPECS,
    ColumnSettings,
    Settings,
    column_of_item,
)
from logreg.views.setting_labels import format_setting

GUESSED_AGAIN = Note(
    "This work comes from an older logreg, which did not save its guesses about the file. They "
    "were made again, so results may differ."
)
NOT_RESTORED = Note(
    "logreg now guesses differently about this file than when this work was saved. Not all the "
    "earlier guesses could be restored, so results may differ."
)


def check_guesses(project: Project, workspace: Workspace) -> None:
    """Restore any saved guesses that today's differ from, and record the guesses now in use.

    This may change the project's settings, and give it a `guess_notice`. It reads the file but fits
    nothing. The only `UserError`s that it raises are a cancellation and a timeout.
    """
    source = project.files.get(DATA)
    awaited_file = project.lesson.awaited_file
    if source is None or (awaited_file and not awaited_file.matches(source)):
        return
    experiment = Experiment(source, project.settings, workspace)
    if experiment.data.is_synthetic:
        project.guesses = {}
        return

    pinned_names = _pinned_column_names(project)
    today = find_guesses(experiment, pinned_names)
    key = project.column_settings
    saved = project.guesses.get(key, today)
    if saved is None:
        settings = with_older_defaults(experiment, pinned_names)
        _apply_overrides(project, settings, GUESSED_AGAIN)
    elif saved != today and saved.were_made_for(source):
        settings, is_exact = restore_guesses(experiment, saved)
        _apply_overrides(project, settings, None if is_exact else NOT_RESTORED)
    if project.settings != experiment.settings:
        today = find_guesses(replace(experiment, settings=project.settings), pinned_names)

    in_use = {settings.subset(ColumnSettings) for settings in project.settings_by_step}
    records = {
        other_key: guesses
        for other_key, guesses in project.guesses.items()
        if other_key in in_use and (guesses is None or guesses.were_made_for(source))
    }
    records[project.column_settings] = today
    if not today.is_complete:  # there is no model to keep
        del records[project.column_settings]
    project.guesses = records


def use_todays_guesses(session: Session) -> None:
    """Remove the overrides that the open project's notice is about, wherever they were added."""
    project = session.project
    notice = project.guess_notice
    if notice is None or notice.original_settings is None:
        return
    overridden = project.column_settings
    _replace_in_steps_and_runs(project, overridden, notice.original_settings)
    project.pinned_models = [
        notice.original_models.get(model, model) for model in project.pinned_models
    ]
    project.set_guess_notice(None)
    session.replace_settings(replace(project.settings, **vars(notice.original_settings)))


def _pinned_column_names(project: Project) -> list[str]:
    """Return the names of the columns that the pinned models use."""
    names: list[str] = []
    for model in project.pinned_models:
        names += model.features or ()
        for _, formula in model.derive:
            names += column_names_in_formula(formula)
    return names


def _apply_overrides(project: Project, settings: Settings, warning: Note | None) -> None:
    """Give the project these settings, pass their overrides on, and leave a notice.

    `warning` says why the results may still differ, if they may.
    """
    original = project.settings
    if settings == original:
        if warning:
            project.set_guess_notice(GuessNotice(warning))
        return
    original_key = project.column_settings
    project.settings = settings
    _replace_in_steps_and_runs(project, original_key, project.column_settings)
    overrides = _added_values(original, settings)
    models = [_override_model(model, original, overrides) for model in project.pinned_models]
    notice = GuessNotice(
        _describe_overrides(overrides, warning),
        original_settings=original_key,
        original_models=dict(zip(models, project.pinned_models, strict=True)),
    )
    project.pinned_models = models
    project.set_guess_notice(notice)


def _replace_in_steps_and_runs(project: Project, old: ColumnSettings, new: ColumnSettings) -> None:
    """Give the `new` settings to each step of the lesson and each pinned run that has the `old`."""

    def updated(settings: Settings) -> Settings:
        """Return `settings` with the new values, if they have the old ones."""
        has_old_values = settings.subset(ColumnSettings) == old
        return replace(settings, **vars(new)) if has_old_values else settings

    steps = tuple(replace(step, settings=updated(step.settings)) for step in project.lesson.steps)
    project.lesson = replace(project.lesson, steps=steps)
    project.pinned_runs = [
        replace(run, settings=updated(run.settings)) for run in project.pinned_runs
    ]


def _added_values(original: Settings, overridden: Settings) -> dict[str, Any]:
    """Return the changed settings by name. Of a list that was added to, only the new items."""
    changes = overridden.differences_from(original)
    for name, value in changes.items():
        if DEFAULTS[name] == ():
            changes[name] = tuple(item for item in value if item not in getattr(original, name))
    return changes


def _override_model(model: Settings, original: Settings, overrides: dict[str, Any]) -> Settings:
    """Return a pinned model with the overrides of those guesses that it shares with `original`.

    It names its own target and features, and takes the task and the row roles from the current
    model. That leaves the layout, the columns' formats and the reference levels.
    """
    for name in LAYOUT_SETTINGS:
        if getattr(model, name) not in (getattr(original, name), overrides.get(name)):
            return model  # it reads another table from the file
    changes = {name: overrides[name] for name in LAYOUT_SETTINGS if name in overrides}
    for name in (*COLUMN_FORMAT_SETTINGS, "references"):
        shared_items = (
            item
            for item in overrides.get(name, ())
            if _has_same_choices(model, original, column_of_item(item), name)
        )
        changes[name] = (*getattr(model, name), *shared_items)
    return replace(model, **changes)


def _has_same_choices(first: Settings, second: Settings, column: str, setting: str) -> bool:
    """Return whether both choose the same for a column, in its format and in `setting`."""

    def choices(settings: Settings) -> list[object]:
        """Return the choices that apply to the column."""
        items = [
            (name, item)
            for name in (*COLUMN_FORMAT_SETTINGS, setting)
            for item in getattr(settings, name)
            if column_of_item(item) == column
        ]
        return [settings.decimal, *items]

    return choices(first) == choices(second)


def _describe_overrides(overrides: dict[str, Any], warning: Note | None) -> Note:
    """Return the note that lists the saved guesses that have become settings."""
    choices = Listing(
        f"{SPECS[name].label.lower()} “{format_setting(name, value)}”"
        for name, value in overrides.items()
    )
    if warning:
        kept = Note("These earlier guesses are now settings: {choices}.", choices=choices)
        return Note.join(warning, kept)
    return Note(
        "logreg now guesses differently about this file than when this work was saved. To keep the "
        "same model, the earlier guesses are now settings: {choices}.",
        choices=choices,
    )
