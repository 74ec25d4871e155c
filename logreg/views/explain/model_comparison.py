"""Build the “Compare models” tab, which sets the pinned models beside the current one."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from logreg.analysis.inference import HypothesisTest
from logreg.analysis.model_comparison import ModelComparison
from logreg.analysis.nested_models import NestedTestKind
from logreg.common.cache import cached_property
from logreg.common.formatting import format_number
from logreg.common.notes import Count, Listing, Note
from logreg.experiment import Experiment
from logreg.model.fitted import Model
from logreg.settings import PINNED_MODEL_SETTINGS, SPECS, FinalSettings, Settings
from logreg.views.explain.dispersion import AIC_IGNORES_OVERDISPERSION
from logreg.views.explain.hypothesis_tests import hypothesis_test_table, likelihood_test_label
from logreg.views.explain.pinned_models import describe_derivation, pin_model, update_pinned_target
from logreg.views.explain.statements import (
    EffectStatement,
    dropped_terms_note,
    explain_ratios,
    make_statement,
)
from logreg.views.labels import METRIC_LABELS, method_label
from logreg.views.parts import TitledTable, join_sentences
from logreg.views.setting_labels import format_setting

CURRENT_MODEL_LABEL = "Current"
MAX_FEATURES_LISTED = 6
# Each of these gets a row where the models differ in it. The features have a row of their own.
LISTED_SETTINGS = tuple(
    name
    for name in PINNED_MODEL_SETTINGS
    if name not in ("target", "features", "excluded", "derive")
)


@dataclass(frozen=True)
class ModelComparisonView:
    """The pinned models beside the current one, all fitted to the same rows."""

    experiment: Experiment
    pinned_models: Sequence[Settings]

    @cached_property
    def current_model(self) -> Settings:
        """The current settings in the form that a pinned model has."""
        return pin_model(self.experiment)

    @cached_property
    def updated_pins(self) -> dict[int, Settings]:
        """By index, the pinned models that can take their target as it is now defined."""
        updated_pins = {}
        for index, pin in enumerate(self.pinned_models):
            has_target = pin.target in self.experiment.data.table.names
            if has_target and (updated := update_pinned_target(pin, self.experiment.settings)):
                updated_pins[index] = updated
        return updated_pins

    @cached_property
    def comparable_pins(self) -> dict[int, Settings]:
        """Those of the `updated_pins` that have the current target, and suit the current family."""
        target = self.current_model.target
        accepts_exposure = self.experiment.data.family.predicts_counts
        return {
            index: pin
            for index, pin in self.updated_pins.items()
            if pin.target == target and (accepts_exposure or pin.exposure is None)
        }

    @cached_property
    def models(self) -> dict[str, Settings]:
        """By label, the `comparable_pins`, and the current model unless it is one of them."""
        models = {f"Model {index + 1}": pin for index, pin in self.comparable_pins.items()}
        if self.current_model not in models.values():
            models[CURRENT_MODEL_LABEL] = self.current_model
        return models

    @cached_property
    def result(self) -> ModelComparison:
        """The `models`, each fitted to the rows that all of them can use."""
        models = {label: model.subset(FinalSettings) for label, model in self.models.items()}
        return self.experiment.explanation.compare_models(models)

    @property
    def rows_note(self) -> Note | None:
        """A warning if some model could use more rows than the models have in common."""
        shared_count = self.result.cases.row_count
        larger = [
            f"{label} has {compared.rows_available:,}"
            for label, compared in self.result.models.items()
            if compared.rows_available > shared_count
        ]
        if not larger:
            return None
        note = Note(
            "Missing values give these models different rows, so each is fitted again to the "
            "{rows:# row|# rows} that all can use. Alone, {sizes}.",
            rows=Count(shared_count),
            sizes=Listing(larger),
        )
        classes = self.experiment.data.dataset.target.classes
        lost = [label for label in classes if label not in self.result.target.classes]
        if lost and len(classes) > 2:
            return Note.join(note, Note("No row of {lost} is left.", lost=Listing.quoted(lost)))
        return note

    def tables(self) -> dict[str, TitledTable]:
        """Return the tab's tables, by the name of their download."""
        tables = {"models": TitledTable("Fit", self._fit_table(), self._fit_caption)}
        if self.result.nested_tests:
            tables["model-tests"] = self._nested_test_table()
        tables["model-effects"] = TitledTable("Effects", self._effect_table(), self._effect_caption)
        return tables

    def _fit_table(self) -> pd.DataFrame:
        """Return a column for each model: how it differs from the others, and how well it fits."""
        features = {label: _feature_labels(model) for label, model in self.models.items()}
        shared_features = set.intersection(*map(set, features.values()))
        differing_settings = [
            name
            for name in LISTED_SETTINGS
            if len({getattr(model, name) for model in self.models.values()}) > 1
        ]
        target = self.result.target
        loss_header = _cross_validated_header(METRIC_LABELS[target.family.comparison_metric])
        columns = {}
        for label, compared in self.result.models.items():
            extra = (feature for feature in features[label] if feature not in shared_features)
            dispersion = compared.dispersion
            columns[label] = {
                "Features beyond those shared": str(Listing(extra, MAX_FEATURES_LISTED)),
                **_setting_cells(self.models[label], differing_settings),
                "Method": method_label(compared.method_used, target.family),
                "Terms": f"{len(compared.model.encoding.terms):,}",
                "Log-likelihood": format_number(compared.statistics.log_likelihood, 6),
                "AIC": format_number(compared.statistics.aic, 6),
                "Dispersion": "" if math.isnan(dispersion) else format_number(dispersion),
                loss_header: format_number(compared.cross_validated_loss, 4),
            }
        table = pd.DataFrame(columns)
        has_content = (table != "").any(axis=1)
        return table[has_content].replace("", "–").reset_index(names="")

    @property
    def _fit_caption(self) -> str:
        cases = self.result.cases
        folds = self.experiment.settings.folds
        sentences: list[Note | str] = [
            f"All on the same {cases.describe_size()}, and the same {folds} folds.",
            "A lower AIC or cross-validated loss is better.",
        ]
        if cases.clusters:
            sentences.append("AIC takes every case as independent, which these are not.")
        if self._is_overdispersed:
            sentences.append(AIC_IGNORES_OVERDISPERSION)
        if len({compared.method_used for compared in self.result.models.values()}) > 1:
            sentences.append("The methods differ, so trust the cross-validated loss over AIC.")
        if not self.result.nested_tests:
            sentences.append(
                "There is no test, which needs one model nested in another, and no penalty."
            )
        return join_sentences(sentences)

    @property
    def _is_overdispersed(self) -> bool:
        return any(compared.dispersion > 1 for compared in self.result.models.values())

    def _nested_test_table(self) -> TitledTable:
        """Return a test of each pair of models in which one is a special case of the other."""
        tests = self.result.nested_tests
        labelled_tests = [
            ([f"{larger} against {smaller}", _nested_test_label(kind, test)], test)
            for (smaller, larger), (kind, test) in tests.items()
        ]
        sentences = [
            "The second is nested in the first: it is a special case of it.",
            "A small p means that the first fits clearly better.",
        ]
        if any(kind is NestedTestKind.PENALISED_LIKELIHOOD_RATIO for kind, _test in tests.values()):
            sentences.append(
                "A penalised test is of Firth's likelihood, so it does not follow from the plain "
                "log-likelihoods above."
            )
        if self._is_overdispersed and any(test.is_f_test for _kind, test in tests.values()):
            sentences.append("An F test allows for the first model's overdispersion.")
        table = hypothesis_test_table(["Tested", "Test"], labelled_tests)
        return TitledTable("Nested models", table, join_sentences(sentences))

    def _effect_table(self) -> pd.DataFrame:
        """Return a column of effects for each model, with each feature's rows kept together."""
        ambiguous_names = self._names_with_several_definitions()
        # The rows are grouped by class and by the names of their features, and then by label.
        groups: dict[tuple[int, frozenset[str]], dict[str, dict[str, str]]] = defaultdict(dict)
        for model_label, compared in self.result.models.items():
            features = compared.model.encoding.features
            for effect in compared.effects:
                statement = make_statement(effect, compared.model)
                names = frozenset(features[index].name for index in statement.features)
                label = _effect_label(statement, compared.model)
                for name in sorted(names & ambiguous_names):
                    label += f" [{describe_derivation(self.models[model_label], name) or name}]"
                empty_row = {"Effect": label} | dict.fromkeys(self.result.models, "–")
                row = groups[statement.outcome, names].setdefault(label, empty_row)
                row[model_label] = statement.value_with_interval
        keys_by_class = sorted(groups, key=lambda key: key[0])
        return pd.DataFrame([row for key in keys_by_class for row in groups[key].values()])

    def _names_with_several_definitions(self) -> set[str]:
        """Return the names of the features that have different formulas in different models."""
        definitions = defaultdict(set)
        for model in self.models.values():
            for name in model.features or ():
                definitions[name].add(describe_derivation(model, name))
        return {name for name, formulas in definitions.items() if len(formulas) > 1}

    @property
    def _effect_caption(self) -> str:
        target = self.result.target
        compared_models = self.result.models.values()
        effect = target.family.wording.effect
        if target.family.is_binary:
            effect += f" for {target.event_label}"
        dropped_terms = (
            dropped_terms_note(compared.model.encoding) for compared in compared_models
        )
        sentences: list[Note | str | None] = [
            f"Each is the {effect}, with its 95% interval unless the fit is penalised.",
            explain_ratios(target),
            *dict.fromkeys(dropped_terms),
        ]
        if self._is_overdispersed:
            sentences.append("Each model's intervals allow for its own overdispersion.")
        effects = (effect for compared in compared_models for effect in compared.effects)
        if any(effect.is_approximate for effect in effects):
            sentences.append("† Only Wald's interval, where a profile was needed.")
        return join_sentences(sentences)


def _cross_validated_header(metric_label: str) -> str:
    """Return a heading such as "Cross-validated log loss" or "Cross-validated RMSE"."""
    if not metric_label.isupper():
        metric_label = metric_label[0].lower() + metric_label[1:]
    return f"Cross-validated {metric_label}"


def _nested_test_label(kind: NestedTestKind, test: HypothesisTest) -> str:
    if kind is NestedTestKind.WALD:
        return "Wald"
    if kind is NestedTestKind.PENALISED_LIKELIHOOD_RATIO:
        return "Likelihood-ratio, penalised"
    return likelihood_test_label(test.is_f_test)


def _feature_labels(model: Settings) -> list[str]:
    """Return the name of each of the model's features, with its formula if it has one."""
    labels = []
    for name in model.features or ():
        derivation = describe_derivation(model, name)
        labels.append(f"{name} = {derivation}" if derivation else name)
    return labels


def _setting_cells(model: Settings, names: list[str]) -> dict[str, str]:
    """Return the text of each named setting by its label, or "" if the setting has no value."""
    cells = dict.fromkeys((SPECS[name].label for name in names), "")
    for name in names:
        value = getattr(model, name)
        if value not in (None, ()):
            cells[SPECS[name].label] = format_setting(name, value)
    return cells


def _effect_label(statement: EffectStatement, model: Model) -> str:
    """Return an effect's label with its class and its reference level, as those vary by model."""
    first_index = statement.features[0]
    levels = model.encoding.features[first_index].levels
    # If one of its levels was dropped as collinear, the category has no single reference.
    has_dropped_level = any(
        factor.feature_index == first_index for factor in model.encoding.collinear_factors
    )
    label = statement.label
    if statement.change and levels and not has_dropped_level:
        label = f"{statement.name} against {levels[0]}{statement.condition}"
    if model.target.outputs > 1:
        return f"{model.target.classes[statement.outcome]}: {label}"
    return label
