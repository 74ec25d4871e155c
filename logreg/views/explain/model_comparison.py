"""Pinned models beside the present one: their effects, their fit, and tests between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from logreg.analysis import model_comparison
from logreg.analysis.model_comparison import ModelComparison
from logreg.common.cache import cached_property
from logreg.common.formatting import counted, format_number, listed, quoted
from logreg.experiment import Experiment
from logreg.formulas.derived_columns import columns_related_to_target
from logreg.formulas.tokens import column_names_in_formula
from logreg.settings import (
    COLUMN_FORMAT_SETTINGS,
    NEW_COLUMN_SETTINGS,
    ROW_ROLES,
    SPECS,
    FinalSettings,
    Settings,
    ShapeSettings,
    column_of_item,
    setting_names,
)
from logreg.views.explain.statements import (
    dropped_terms_note,
    make_statement,
    reference_class_caption,
)
from logreg.views.setting_labels import format_setting

CURRENT_MODEL_LABEL = "Current"
# All the models take these from the current one.
SHARED_SETTINGS = ("where", "task", "positive", "independent", "group_copies", *ROW_ROLES)
PER_MODEL_SETTINGS = tuple(
    name for name in setting_names(FinalSettings) if name not in SHARED_SETTINGS
)
LISTED_SETTINGS = tuple(
    name for name in PER_MODEL_SETTINGS if name not in ("target", "features", "excluded", "derive")
)


def pin_model(experiment: Experiment) -> Settings:
    """What makes its final fit, with the target and the features named, and no idle formula."""
    roles, settings = experiment.data.roles, experiment.settings
    own = {name: getattr(settings, name) for name in PER_MODEL_SETTINGS}
    model = replace(
        Settings(**own), target=roles.target, features=tuple(roles.features), excluded=()
    )
    return _with_target_of(model, model)


def changes_to_restore_model(settings: Settings, model: Settings) -> dict[str, Any]:
    """The changes that bring a pinned model back. Later new columns stay, but as no features."""
    changes = {name: getattr(model, name) for name in PER_MODEL_SETTINGS}
    later = dict(settings.derive).keys() - dict(model.derive).keys()
    for name in NEW_COLUMN_SETTINGS:
        changes[name] += tuple(
            item for item in getattr(settings, name) if column_of_item(item) in later
        )
    changes = {name: value for name, value in changes.items() if value != getattr(settings, name)}
    return changes | {"features": model.features}  # so that its target does not alter them


@dataclass(frozen=True)
class ModelComparisonView:
    experiment: Experiment
    pinned_models: Sequence[Settings]

    @cached_property
    def current_model(self) -> Settings:
        return pin_model(self.experiment)

    @cached_property
    def updated_pins(self) -> dict[int, Settings]:
        """By their place, the pins that can follow their own target's formula, as it now is."""
        found = {}
        for at, pin in enumerate(self.pinned_models):
            if pin.target in self.experiment.data.table.names:
                model = _with_target_of(replace(self.experiment.settings, target=pin.target), pin)
                if _relatives(model) <= _relatives(pin):  # the target has since taken no feature
                    found[at] = model
        return found

    @cached_property
    def comparable_pins(self) -> dict[int, Settings]:
        return {
            at: pin
            for at, pin in self.updated_pins.items()
            if pin.target == self.current_model.target
        }

    @cached_property
    def models(self) -> dict[str, Settings]:
        """Those pins, and the present model unless it is one of them."""
        found = {f"Model {at + 1}": each for at, each in self.comparable_pins.items()}
        return (
            found
            if self.current_model in found.values()
            else found | {CURRENT_MODEL_LABEL: self.current_model}
        )

    @cached_property
    def result(self) -> ModelComparison:
        experiment, settings = self.experiment, self.experiment.settings
        rules = model_comparison.ComparisonSettings(
            settings.subset(ShapeSettings) if experiment.data.is_synthetic else None, settings.edits,
            settings.odds_steps, settings.compared, settings.folds, settings.seed,
        )  # fmt: skip
        return experiment.work(
            model_comparison.compare_models, experiment.source, experiment.data.file_table, experiment.data.table,
            experiment.data.roles, settings.subset(FinalSettings),
            {name: each.subset(FinalSettings) for name, each in self.models.items()}, rules,
            experiment.limits, doing="Fitting each model",
        )  # fmt: skip

    @property
    def rows_note(self) -> str:
        """Where some model would have had more rows alone."""
        shared, found = self.result.cases.row_count, self.result.models.items()
        alone = listed(
            f"{name} has {each.rows_available:,}"
            for name, each in found
            if each.rows_available > shared
        )
        classes = self.experiment.data.dataset.target.classes
        lost = [each for each in classes if each not in self.result.target.classes]
        return alone and (
            "Missing values give these models different rows, so each is fitted again to the "
            f"{counted(shared, 'row')} that all can use. Alone, {alone}."
            + f" No row of {quoted(lost)} is left."
            * (bool(lost) and len(classes) > 2)
        )

    def tables(self) -> dict[str, tuple[str, pd.DataFrame, str]]:
        """By file name: a title, a table and how to read it."""
        found = {"models": ("Fit", self._fit_table(), self._fit_reading)}
        target = self.result.target
        if tests := self.result.tests:
            rows = [
                (
                    f"{large} against {small}",
                    kind,
                    test.statistic,
                    test.degrees_of_freedom,
                    test.p_value,
                )
                for (small, large), (kind, test) in tests.items()
            ]
            statistic = target.family.nested_test_symbol
            table = pd.DataFrame(
                rows, columns=["Tested", "Test", statistic, "Degrees of freedom", "p"]
            )
            reading = (
                "The second is nested in the first: it is a special case of it. A small p means "
                "that the first fits clearly better."
            )
            if any(kind.endswith("penalised") for kind, _ in tests.values()):
                reading += (
                    " A penalised test is of Firth's likelihood, so it does not follow from the "
                    "plain log-likelihoods above."
                )
            found["model-tests"] = "Nested models", table, reading
        effect = "odds ratio" if target.classes else "difference"
        effect += f" for {target.event_label}" * target.family.is_binary
        reading = f"Each is the {effect}, with its 95% interval unless the fit is penalised."
        reading += reference_class_caption(target)
        repeats = (dropped_terms_note(each.model.encoding) for each in self.result.models.values())
        reading += "".join(dict.fromkeys(repeats))
        if any(f.is_approximate for each in self.result.models.values() for f in each.effects):
            reading += " † Only Wald's interval, where a profile was needed."
        return found | {"model-effects": ("Effects", self._effect_table(), reading)}

    def _fit_table(self) -> pd.DataFrame:
        columns, models = {}, self.models
        features = {
            name: [
                f"{n} = {made}" if (made := _made(model, n)) else n for n in model.features or ()
            ]
            for name, model in models.items()
        }
        shared = set.intersection(*map(set, features.values()))
        differing = [
            n for n in LISTED_SETTINGS if len({getattr(each, n) for each in models.values()}) > 1
        ]
        loss = "log loss" if self.result.target.classes else "RMSE"
        for name, rival in self.result.models.items():
            own = (each for each in features[name] if each not in shared)
            column = {"Features beyond those shared": listed(own, 6)}
            for setting in differing:
                if (value := getattr(models[name], setting)) not in (None, ()):
                    column[SPECS[setting].label] = format_setting(setting, value)
                column.setdefault(SPECS[setting].label, "")
            columns[name] = column | {
                "Method": rival.method,
                "Terms": f"{len(rival.model.encoding.terms):,}",
                "Log-likelihood": format_number(rival.statistics.log_likelihood, 6),
                "AIC": format_number(rival.statistics.aic, 6),
                f"Cross-validated {loss}": format_number(rival.cross_validated_loss, 4),
            }
        table = pd.DataFrame(columns)
        return table[(table != "").any(axis=1)].replace("", "–").reset_index(names="")

    @property
    def _fit_reading(self) -> str:
        cases, folds = self.result.cases, self.experiment.settings.folds
        text = (
            f"All on the same {cases.describe_size()}, and the same {folds} folds. A lower AIC or "
            "cross-validated loss is better."
        )
        text += " AIC takes every case as independent, which these are not." * bool(cases.clusters)
        if len({each.method for each in self.result.models.values()}) > 1:
            text += " The methods differ, so trust the cross-validated loss over AIC."
        if not self.result.tests:
            text += " There is no test, which needs one model nested in another, and no penalty."
        return text

    def _effect_table(self) -> pd.DataFrame:
        """A feature's lines stand together, whichever model has them."""
        target, rivals = self.result.target, self.result.models
        ways = {(n, _made(each, n)) for each in self.models.values() for n in each.features or ()}
        twofold = {name for name, count in Counter(name for name, _ in ways).items() if count > 1}
        lines: dict[tuple[int, frozenset[str]], dict[str, dict[str, str]]] = defaultdict(dict)
        for name, rival in rivals.items():
            features = rival.model.encoding.features
            in_doubt = {factor.feature_index for factor in rival.model.encoding.collinear_factors}
            for each in (make_statement(finding, rival.model) for finding in rival.effects):
                owners = frozenset(features[at].name for at in each.features)
                # The reference is named, as it may differ by model, and from that on other tabs.
                is_clear = each.change and each.features[0] not in in_doubt
                levels = features[each.features[0]].levels if is_clear else ()
                label = f"{target.classes[each.outcome]}: " if target.outputs > 1 else ""
                label += (
                    f"{each.name} against {levels[0]}{each.condition}" if levels else each.label
                )
                for own in sorted(owners & twofold):
                    label += f" [{_made(self.models[name], own) or own}]"
                blank = {"Effect": label} | dict.fromkeys(rivals, "–")
                lines[each.outcome, owners].setdefault(label, blank)[name] = (
                    each.value_with_interval
                )
        in_order = sorted(lines, key=lambda key: key[0])
        return pd.DataFrame([line for key in in_order for line in lines[key].values()])


def _formulas(model: Settings, names: Iterable[str]) -> dict[str, str]:
    """Of these columns, and of the new columns that they are made from."""
    needed = set(names)
    for name, text in reversed(model.derive):
        if name in needed:
            needed.update(column_names_in_formula(text))
    return {name: text for name, text in model.derive if name in needed}


def _made(model: Settings, name: str) -> str:
    """Its formula, with those of the new columns in that. Nothing for a column of the file."""
    formulas = reversed(_formulas(model, [name]).items())
    return "; ".join(text if own == name else f"{own} = {text}" for own, text in formulas)


def _with_target_of(present: Settings, model: Settings) -> Settings:
    """With the target's columns as they now are, and no new ones that its features do not need.

    The target's come first, so that models which are the same are equal.
    """
    target = {present.target or ""}
    target.update(*map(column_names_in_formula, _formulas(present, target).values()))
    idle = dict(model.derive).keys() - _formulas(model, model.features or ())
    changes: dict[str, Any] = {
        name: tuple(item for item in getattr(present, name) if column_of_item(item) in target)
        + tuple(item for item in getattr(model, name) if column_of_item(item) not in idle | target)
        for name in (*NEW_COLUMN_SETTINGS, *COLUMN_FORMAT_SETTINGS)
    }
    return replace(model, **changes)


def _relatives(model: Settings) -> set[str]:
    return set(columns_related_to_target(model.target or "", model.features or (), model.derive))
