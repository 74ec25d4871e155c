"""Keeps the model of a project or link of version 4 or lower, which did not store its guesses.

The releases that wrote those guessed no Poisson or ordinal model, and sorted all levels by name.
"""

from collections.abc import Iterable
from dataclasses import replace

from logreg.common.errors import ignoring_user_errors
from logreg.data.level_order import with_levels_in_order
from logreg.experiment import Experiment
from logreg.fitting.families import LINEAR, LOGISTIC, MULTINOMIAL
from logreg.settings import Settings

OLDER_FAMILIES = (LOGISTIC, MULTINOMIAL, LINEAR)


def with_older_defaults(experiment: Experiment, other_names: Iterable[str]) -> Settings:
    """Return the settings, with the older task and order of levels where today's would differ.

    `other_names` are further columns that matter, such as the features of pinned models.
    """
    settings = experiment.settings
    with ignoring_user_errors():
        data = experiment.without_invalid_settings().data
        if data.family not in OLDER_FAMILIES:
            is_category = data.table.column(data.roles.target).kind == "category"
            settings = replace(settings, task=(MULTINOMIAL if is_category else LINEAR).name)
        used_names = {data.roles.target, *data.roles.features, *other_names}
        if any(
            with_levels_in_order(column, alphabetical=True).levels
            != with_levels_in_order(column, alphabetical=False).levels
            for column in data.table.columns
            if column.name in used_names
        ):
            settings = replace(settings, alphabetical=True)
    return settings
