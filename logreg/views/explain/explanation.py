"""Show the final fit's coefficients and effects as tables, charts and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from logreg.analysis import inference
from logreg.analysis.inference import Estimates, IntervalMethod
from logreg.charts.effects import forest_figure, importance_figure
from logreg.charts.figure import Figure
from logreg.common.cache import cached_property
from logreg.common.notes import Action, Count, Note
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.experiment import Experiment
from logreg.model.fitted import FinalFit, FitMethod
from logreg.reading.labels import label_to_number
from logreg.views import markup
from logreg.views.explain import fit_warnings
from logreg.views.explain.dispersion import describe_dispersion
from logreg.views.explain.equation import format_equation
from logreg.views.explain.proportional_odds import ProportionalOddsView
from logreg.views.explain.standard_error_warnings import standard_error_warnings
from logreg.views.explain.statements import EffectStatement, explain_ratios, make_statement
from logreg.views.labels import P_VALUE_HEADER, method_label
from logreg.views.parts import TitledTable, join_sentences

MAX_EFFECTS_PLOTTED = 40  # for each class
MAX_IMPORTANCE_BARS = 15
MAX_UNFOLDED_LEVELS = 8
MAX_CATEGORY_CODES = 10
INTERVAL_HEADER = "Interval"
INTERVAL_METHOD_LABELS = {
    IntervalMethod.WALD: "Wald",
    IntervalMethod.PROFILE: "profile",
    IntervalMethod.WALD_FALLBACK: "rough",
}

Cells = dict[str, object]  # one row of a table, by the column's heading


class ImportanceChart(NamedTuple):
    figure: Figure
    caption: str
    bar_count: int


@dataclass(frozen=True)
class ExplanationView:
    """The Effects tab, and what the other tabs of the Explain page share with it.

    A feature is identified by its index in the final fit's encoding.
    """

    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        return self.experiment.final_model.fit

    @property
    def has_intervals(self) -> bool:
        return self.fit.method is not FitMethod.PENALISED

    @property
    def has_categories(self) -> bool:
        return any(feature.levels for feature in self.fit.model.encoding.features)

    @property
    def passes_through_centre(self) -> bool:
        """Whether the fit has no intercept for scaled terms, and so misses the file's zero."""
        return fit_warnings.passes_through_centre(self.experiment)

    @property
    def description(self) -> str:
        """A heading such as "Final fit: least squares, on all 235 usable rows"."""
        rows = self.experiment.data.dataset.cases.describe_size("usable")
        method = method_label(self.fit.method_used, self.fit.model.target.family)
        return f"Final fit: {method}, on all {rows}"

    @property
    def warnings(self) -> list[Note]:
        """The `fit_warnings`, and any from the test of proportional odds, which needs refits."""
        assumption_warning = ProportionalOddsView(self.experiment).warning
        return [*self.fit_warnings, *filter(None, [assumption_warning])]

    @property
    def fit_warnings(self) -> list[Note]:
        """The warnings about the fit as a whole that need no intervals, which may be slow."""
        return fit_warnings.fit_warnings(self.experiment)

    @property
    def standard_error_warnings(self) -> list[Note]:
        return list(self.experiment.rendering.standard_error_warnings(standard_error_warnings))

    @property
    def interval_warnings(self) -> list[Note]:
        """The warnings about the standard errors, and those that only profiling reveals."""
        return [*self.standard_error_warnings, *fit_warnings.profile_warnings(self.coefficients)]

    @property
    def coefficients(self) -> Estimates:
        return self.experiment.explanation.coefficients

    @property
    def covariance(self) -> Array:
        return self.experiment.explanation.covariance

    @property
    def standard_errors(self) -> Array:
        """The coefficients' standard errors alone, which need no profiling."""
        return inference.standard_errors(self.fit, self.covariance)

    @property
    def equation(self) -> str:
        """The model as an equation in the file's units."""
        return self.experiment.rendering.equation(format_equation)

    @property
    def importances(self) -> Array:
        """By feature, the standard deviation of its contribution to the score."""
        return self.experiment.explanation.importances

    @property
    def features_by_importance(self) -> list[int]:
        """The features that the model uses, from the most important to the least."""
        importances = self.importances
        return sorted(self.fit.model.encoding.used_features, key=lambda index: -importances[index])

    def importance_chart(self) -> ImportanceChart:
        """Return a bar chart of the most important features."""
        target = self.fit.model.target
        ranked = self.features_by_importance
        shown = ranked[:MAX_IMPORTANCE_BARS]
        names = [self.fit.model.encoding.features[index].name for index in shown]
        family = target.family
        scale = target.name if family.has_identity_link else f"the {family.wording.score_scale}"
        figure = importance_figure(names, self.importances[shown], f"Typical push on {scale}")
        sentences = [
            "Which features matter most: how far each typically moves a row's score in this model.",
            "Features that say the same can share or exaggerate a push.",
        ]
        if len(ranked) > len(shown):
            hidden = Count(len(ranked) - len(shown))
            sentences.append(f"Not shown: {hidden:# weaker feature|# weaker features}.")
        return ImportanceChart(figure, join_sentences(sentences), bar_count=len(shown))

    @cached_property
    def statements(self) -> list[EffectStatement]:
        """Each feature's effect in words, with the other features held fixed."""
        effects = self.experiment.explanation.adjusted_effects
        return [make_statement(effect, self.fit.model) for effect in effects]

    @property
    def folded_features(self) -> list[int]:
        """The categories with so many levels that the page folds them away.

        If that is true of every feature, the most important one is not folded.
        """
        features = self.fit.model.encoding.features
        ranked = self.features_by_importance
        folded = [index for index in ranked if len(features[index].levels) > MAX_UNFOLDED_LEVELS]
        return folded if len(folded) < len(ranked) else folded[1:]

    @property
    def leading_statements(self) -> list[EffectStatement]:
        """The effects in the forest plot: by class, those of the most important features."""
        folded = set(self.folded_features)
        rank_of = {index: rank for rank, index in enumerate(self.features_by_importance)}
        statements = [
            statement for statement in self.statements if folded.isdisjoint(statement.features)
        ]
        statements.sort(key=lambda statement: max(rank_of[index] for index in statement.features))
        leading = []
        for outcome in sorted({statement.outcome for statement in statements}):
            of_outcome = [statement for statement in statements if statement.outcome == outcome]
            leading += of_outcome[:MAX_EFFECTS_PLOTTED]
        return leading

    @property
    def forest_figure(self) -> Figure:
        return forest_figure(self.fit.model.target, self.leading_statements)

    @property
    def forest_caption(self) -> str:
        if self.has_intervals:
            caption = "Where a 95% interval crosses the dotted line, the direction is not settled."
        else:
            caption = "Each effect, with the other features held fixed."
        if len(self.leading_statements) < len(self.statements):
            return join_sentences([caption, "The rest are below."])
        return caption

    @property
    def statements_caption(self) -> str:
        caption = "Each holds the other features fixed. These are associations, not causes."
        return join_sentences([caption, explain_ratios(self.fit.model.target)])

    def coefficient_table(self, with_ratios: bool = True) -> pd.DataFrame:
        """Return a row for each term and class. A row's index is the set of its term's features.

        `with_ratios` adds a row for each reference level and any odds ratios or rate ratios. The
        interval is then that of the ratio.
        """
        target = self.fit.model.target
        rows = []
        index = []
        for output in range(self.coefficients.value.shape[1]):
            class_cell = {"Class": target.classes[output + 1]} if target.outputs > 1 else {}
            for feature_indices, cells in self._coefficient_rows(output, with_ratios):
                rows.append(class_cell | self._with_description(cells, feature_indices))
                index.append(feature_indices)
        table = pd.DataFrame(rows, index).fillna({INTERVAL_HEADER: ""}).dropna(axis=1, how="all")
        return markup.mark_p_value_column(table, P_VALUE_HEADER)

    def _with_description(self, cells: Cells, feature_indices: frozenset[int]) -> Cells:
        """Return a row with the file's description of its features after the name of its term."""
        if not self.experiment.data.dataset.descriptions:
            return cells
        descriptions = filter(None, map(self.feature_description, sorted(feature_indices)))
        return {"Term": cells["Term"], "Label": " × ".join(descriptions)} | cells

    def feature_description(self, feature_index: int) -> str:
        """Return the file's description of a feature, or "" if it has none."""
        name = self.fit.model.encoding.features[feature_index].name
        return self.experiment.data.dataset.descriptions.get(name, "")

    def _coefficient_rows(
        self, output: int, with_ratios: bool
    ) -> Iterator[tuple[frozenset[int], Cells]]:
        """Yield the features and the cells of each row, for one column of the coefficients."""
        encoding = self.fit.model.encoding
        shows_methods = self.has_mixed_interval_methods
        categories_seen = set()
        terms = list(enumerate(encoding.unscaled_terms))
        for term_index, term in terms[self.fit.model.reported_terms]:
            is_single_feature = term_index > 0 and not term.is_product  # term 0 is the intercept
            if with_ratios and is_single_feature:
                feature = encoding.features[min(term.feature_indices)]
                if feature.levels and feature not in categories_seen:
                    categories_seen.add(feature)
                    reference = f"{feature.name}={feature.levels[0]} (reference)"
                    yield term.feature_indices, {"Term": reference}
            cells = self._coefficient_cells(term_index, output, with_ratios)
            if shows_methods:
                method = self.coefficients.interval_methods[term_index]
                cells[INTERVAL_HEADER] = INTERVAL_METHOD_LABELS[method]
            yield term.feature_indices, cells

    def _coefficient_cells(self, term_index: int, output: int, with_ratios: bool) -> Cells:
        """Return one coefficient with its standard error, its test and its interval."""
        encoding = self.fit.model.encoding
        family = self.fit.model.target.family
        value, error, statistic, p_value, low, high = self.coefficients.entry(term_index, output)
        cells: Cells = {
            "Term": encoding.term_names[term_index],
            "Coefficient": value,
            "Std. error": error,
            "t" if inference.has_estimated_dispersion(self.fit) else "z": statistic,
            P_VALUE_HEADER: p_value,
        }
        if with_ratios and family.effects_are_ratios:
            increments = self.experiment.explanation.effect_units.increments
            increment = encoding.term_increment(encoding.unscaled_terms[term_index], increments)
            with np.errstate(over="ignore"):
                ratio, low, high = np.exp(increment * np.array([value, low, high]))
            cells |= {"Step": increment, family.wording.effect.capitalize(): ratio}
        return cells | {"95% low": low, "95% high": high}

    def cutpoint_table(self) -> TitledTable | None:
        """Return the cutpoints with their intervals, or None unless the classes are ordered."""
        target = self.fit.model.target
        if not target.family.has_ordered_classes:
            return None
        cutpoints = self.experiment.explanation.cutpoints
        columns = {
            "Cutpoint": target.cutpoint_names,
            "Estimate": cutpoints.value[:, 0],
            "Std. error": cutpoints.standard_error[:, 0],
            "95% low": cutpoints.low[:, 0],
            "95% high": cutpoints.high[:, 0],
        }
        caption = Note(
            "Cutpoints take the place of the intercept. As in R's polr, the log-odds of being at "
            "or below a level are its cutpoint minus the sum of coefficient × term."
        )
        table = pd.DataFrame(columns).dropna(axis=1, how="all")
        return TitledTable("Cutpoints", table, str(caption))

    def split_off_folded_features(
        self, coefficient_table: pd.DataFrame
    ) -> tuple[pd.DataFrame, dict[int, pd.DataFrame]]:
        """Return the table without the `folded_features`, and a table for each one of them."""
        remaining = coefficient_table
        table_by_feature = {}
        for index in self.folded_features:
            is_of_feature = np.array([index in features for features in remaining.index], bool)
            table_by_feature[index] = remaining[is_of_feature]
            remaining = remaining[~is_of_feature]
        return remaining, table_by_feature

    @property
    def coefficient_caption(self) -> str:
        target = self.fit.model.target
        encoding = self.fit.model.encoding
        family = target.family
        sentences: list[Note | str | None] = [family.describe_coefficients(target.name)]
        if family.effects_are_ratios and self.has_intervals:
            sentences.append(Note("The interval is the {effect}'s.", effect=family.wording.effect))
        sentences += [
            explain_ratios(target),
            self.profile_caption,
            self.standard_error_caption,
        ]
        if encoding.degree > 1 or encoding.dependent_features.inputs:
            sentences.append("A term that is also in a product or a formula cannot be read alone.")
        if encoding.splines:
            sentences.append(
                "A spline's terms, marked with ', only make sense together: see Curves."
            )
        return join_sentences(sentences)

    @property
    def standard_error_caption(self) -> str:
        """Sentences on how the standard errors allow for groups, weights and overdispersion."""
        return join_sentences([self._sandwich_caption, describe_dispersion(self.fit)])

    @property
    def _sandwich_caption(self) -> str:
        """A sentence on the standard errors, if they are sandwich or cluster-robust ones."""
        data = self.experiment.data
        clusters = self.fit.problem.clusters
        if clusters is None or not self.has_intervals:
            return ""
        if data.dataset.cases.groups is None:
            return "Standard errors are the sandwich's, which allow for the weights."
        if column := data.roles.row_roles.get("group"):
            return f"Standard errors are clustered, in {clusters.count:,} groups of “{column}”."
        return f"Standard errors are clustered, in {clusters.count:,} sets of copies."

    @property
    def profile_caption(self) -> str:
        """A sentence on the intervals, if any come from Firth's profile likelihood."""
        if not self.fit.has_profile_intervals:
            return ""
        if self.has_mixed_interval_methods:
            return (
                "Intervals, z and p come from the profile penalised likelihood where the table of "
                "coefficients says so, and are otherwise Wald's."
            )
        return "Intervals, z and p come from the profile penalised likelihood."

    @property
    def has_mixed_interval_methods(self) -> bool:
        """Whether some intervals are Wald's, in a fit whose intervals are normally profiled."""
        if not self.fit.has_profile_intervals:
            return False
        is_estimated = self.coefficients.standard_error[:, 0] > 0
        methods = set(compress(self.coefficients.interval_methods, is_estimated))
        return methods != {IntervalMethod.PROFILE}

    @property
    def change_kind_actions(self) -> dict[int, Action]:
        """By feature, a button that makes a number a category, or that changes it back."""
        return self.experiment.rendering.kind_actions(_make_change_kind_actions)


def _make_change_kind_actions(dataset: Dataset) -> dict[int, Action]:
    """Offer to treat likely codes as categories, and categories that are numbers as numbers."""
    actions = {}
    for index, feature in enumerate(dataset.features):
        name = feature.name
        if feature.kind == "number" and _may_be_category_codes(dataset, index):
            actions[index] = Action(Note("treat as categories"), {"categorical": [name]}, name)
        elif len(feature.levels) > 2 and None not in map(label_to_number, feature.levels[:3]):
            actions[index] = Action(Note("treat as a number"), {"numeric": [name]}, name)
    return actions


def _may_be_category_codes(dataset: Dataset, feature_index: int) -> bool:
    """Return whether a feature has a few whole numbers, more than two, that mostly repeat."""
    values = distinct_values_if_few(dataset.row_values[:, feature_index], MAX_CATEGORY_CODES)
    if values is None or any(values % 1):
        return False
    return 2 < len(values) <= dataset.cases.case_count / 2
