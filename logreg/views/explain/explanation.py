"""The final fit, explained: its tables and sentences, each worked out when first asked for."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from itertools import compress

import numpy as np
import pandas as pd

from logreg.analysis import diagnostics, effects, inference
from logreg.analysis.effect_units import EffectUnits, choose_effect_units
from logreg.analysis.effects import estimate_effects
from logreg.analysis.importance import feature_importances
from logreg.analysis.inference import PROFILE, ROUGH, Estimates
from logreg.charts.effects import forest_figure, importance_figure
from logreg.charts.figure import Figure
from logreg.common.cache import cached_property
from logreg.common.formatting import counted, quoted
from logreg.common.notes import Action, Note
from logreg.core import Array
from logreg.data.dataset import Dataset
from logreg.data.stats import distinct_values_if_few
from logreg.experiment import Experiment
from logreg.model.fitted import FinalFit
from logreg.model.inputs import ModelInput
from logreg.reading.labels import label_to_number
from logreg.views.explain.equation import format_equation
from logreg.views.explain.standard_error_warnings import standard_error_warnings
from logreg.views.explain.statements import (
    EffectStatement,
    dropped_terms_note,
    make_statement,
    reference_class_caption,
)

MAX_EFFECTS_PLOTTED = 40
MAX_IMPORTANCE_BARS = 15
MAX_UNFOLDED_LEVELS = 8
MAX_CATEGORY_CODES = 10


@dataclass(frozen=True)
class ExplanationView:
    experiment: Experiment

    @property
    def fit(self) -> FinalFit:
        return self.experiment.final_model.fit

    @property
    def has_intervals(self) -> bool:
        return self.fit.method != "penalised"

    @property
    def description(self) -> str:
        rows = self.experiment.data.dataset.cases.describe_size("usable")
        return f"Final fit: {self.fit.method_label}, on all {rows}"

    @property
    def warnings(self) -> list[str]:
        found = list(self.fit.method_notes)
        if not self.has_intervals:
            found.append(
                "A penalty shrinks the coefficients toward zero on purpose, so they have no "
                "standard errors, intervals or p-values."
                + " For those, set λ and the L1 penalty to 0."
                * (not self.fit.is_separated and not self.fit.has_more_terms_than_rows)
            )
        elif self.fit.model.target.classes and (each := diagnostics.events_per_term(self.fit)) < 10:
            found.append(
                f"There are only {each:.1f} events per term, so the estimates are unstable."
            )
        encoding = self.fit.model.encoding
        if repeats := dropped_terms_note(encoding):
            found.append(repeats.strip())
        if loose := encoding.dependent_features.features_sharing_a_source:
            names = {each.name for each in encoding.features}
            lacking = quoted(n for n in encoding.formulas.source_columns(loose) if n not in names)
            found.append(
                f"{quoted(loose)} share a source, so one may not be able to change alone, as its "
                f"effect and its curve suppose. With {lacking} among the features, they would move "
                "together."
            )
        for at, values in self.moves.compared_values.items():
            if (
                (own := ModelInput.from_encoding(encoding, at))
                .is_far_outside(np.array(values))
                .any()
            ):
                found.append(f"Among the values compared, {own.range_note}")
        if self.passes_through_centre:
            found.append(
                "With no intercept, this fit passes through the centre of the scaled terms, and "
                "not through zero. Its constant only follows from that, and is not estimated."
            )
        elif not self.fit.problem.has_intercept and self.has_categories:
            found.append(
                "The score is 0 where every number is 0 and every category at its reference. R's "
                "“0 +” would instead fit the first category's reference, much as an intercept."
            )
        return found

    @property
    def has_categories(self) -> bool:
        return any(feature.levels for feature in self.fit.model.encoding.features)

    @property
    def passes_through_centre(self) -> bool:
        return not self.fit.problem.has_intercept and self.experiment.settings.scaling != "none"

    @property
    def interval_warnings(self) -> list[str]:
        """Apart from `warnings`, because only profiling can show some of these."""
        estimates, found = self.coefficients, self.standard_error_warnings
        beaten = (estimates.statistic[:, 0] == 0) & (abs(estimates.value[:, 0]) > 1e-9)
        if (beaten & np.equal(estimates.interval_methods, PROFILE)).any():
            found.append(
                "Firth's likelihood has a higher peak than the one that was found, so these rows "
                "do not settle the coefficients. Do not report them: use fewer features, or a λ "
                "above 0."
            )
        if rough := estimates.interval_methods.count(ROUGH):
            found.append(
                f"This fit is too large to profile every term that needs it. The interval is only "
                f"Wald's, and may be much too narrow, for {counted(rough, 'term')} marked “rough” "
                "among the coefficients. Use fewer features, or merge rare levels."
            )
        return found

    @property
    def standard_error_warnings(self) -> list[str]:
        """Where the rows cannot bear out the standard errors."""
        dataset, roles = self.experiment.data.dataset, self.experiment.data.roles.row_roles
        return list(self.experiment.work(standard_error_warnings, self.fit, dataset, roles))

    @property
    def standard_error_caption(self) -> str:
        """Where standard errors are not the plain ones."""
        dataset, clusters = self.experiment.data.dataset, self.fit.problem.clusters
        if clusters is None or not self.has_intervals:
            return ""
        if dataset.cases.groups is None:
            return " Standard errors are the sandwich's, which allow for the weights."
        by = self.experiment.data.roles.row_roles.get("group")
        groups = f"groups of “{by}”" if by else "sets of copies"
        return f" Standard errors are clustered, in {clusters.count:,} {groups}."

    @property
    def coefficient_caption(self) -> str:
        target, encoding = self.fit.model.target, self.fit.model.encoding
        text = target.family.coefficient_help_template.format(target=target.name)
        text += " The interval is the odds ratio's." * (
            target.family.has_classes and self.has_intervals
        )
        text += reference_class_caption(target) + self.profile_caption + self.standard_error_caption
        if encoding.degree > 1 or encoding.dependent_features.inputs:
            text += " A term that is also in a product or a formula cannot be read alone."
        if encoding.splines:
            text += " A spline's terms, marked with ', only make sense together: see Curves."
        return text

    @property
    def has_mixed_interval_methods(self) -> bool:
        """Whether a fit by Firth's method has any of Wald's."""
        kinds = compress(
            self.coefficients.interval_methods, self.coefficients.standard_error[:, 0] > 0
        )
        return self.fit.has_profile_intervals and set(kinds) != {PROFILE}

    @property
    def profile_caption(self) -> str:
        if not self.fit.has_profile_intervals:
            return ""
        text = " Intervals, z and p come from the profile penalised likelihood"
        if self.has_mixed_interval_methods:
            return f"{text} where the table of coefficients says so, and are otherwise Wald's."
        return f"{text}."

    @property
    def equation(self) -> str:
        return self.experiment.work(format_equation, self.fit, self.experiment.data.dataset)

    @cached_property
    def covariance(self) -> Array:
        return self.experiment.work(inference.covariance_matrix, self.fit)

    @property
    def standard_errors(self) -> Array:
        return inference.standard_errors(self.fit, self.covariance)

    @cached_property
    def coefficients(self) -> Estimates:
        return self.experiment.work(
            inference.estimate_coefficients,
            self.fit,
            self.covariance,
            doing="Working out intervals",
        )

    @cached_property
    def moves(self) -> EffectUnits:
        experiment, settings = self.experiment, self.experiment.settings
        return experiment.work(
            choose_effect_units, experiment.data.dataset, self.fit.model.encoding, settings.odds_steps,
            settings.compared,
        )  # fmt: skip

    @cached_property
    def strata(self) -> effects.Strata:
        dataset, pairs = self.experiment.data.dataset, self.experiment.settings.interactions
        return self.experiment.work(effects.find_strata, self.fit, dataset, pairs)

    @cached_property
    def statements(self) -> list[EffectStatement]:
        """Each feature's effect with the others held fixed."""
        found = self.experiment.work(
            estimate_effects, self.fit, self.covariance, self.coefficients, self.moves, self.strata,
            doing="Working out intervals",
        )  # fmt: skip
        return [make_statement(each, self.fit.model) for each in found]

    @cached_property
    def importances(self) -> Array:
        return self.experiment.work(feature_importances, self.fit)

    @property
    def features_by_importance(self) -> list[int]:
        """The features that the model uses, those that matter most first."""
        used, importances = self.fit.model.encoding.used_features, self.importances
        return sorted(used, key=lambda at: -importances[at])

    def importance_chart(self) -> tuple[Figure, str, int]:
        """With how to read it, and its bars."""
        target, shown = self.fit.model.target, self.features_by_importance[:MAX_IMPORTANCE_BARS]
        names = [self.fit.model.encoding.features[at].name for at in shown]
        scale = "the log-odds" if target.classes else target.name
        figure = importance_figure(names, self.importances[shown], f"Typical push on {scale}")
        reading = (
            "Which features matter most: how far each typically moves a row's score in this model. "
            "Features that say the same can share or exaggerate a push."
        )
        if rest := len(self.features_by_importance) - len(shown):
            reading += f" Not shown: {counted(rest, 'weaker feature')}."
        return figure, reading, len(shown)

    @property
    def folded_features(self) -> list[int]:
        """Those whose levels would crowd out all else, unless there is nothing else."""
        features = self.fit.model.encoding.features
        found = [
            at
            for at in self.features_by_importance
            if len(features[at].levels) > MAX_UNFOLDED_LEVELS
        ]
        return found if len(found) < len(self.features_by_importance) else found[1:]

    @property
    def leading_statements(self) -> list[EffectStatement]:
        """As many as a forest plot can hold, from the features that matter most."""
        folded, rank = (
            set(self.folded_features),
            {at: i for i, at in enumerate(self.features_by_importance)},
        )
        findings = [each for each in self.statements if folded.isdisjoint(each.features)]
        findings.sort(key=lambda each: max(rank[at] for at in each.features))
        outcomes = sorted({each.outcome for each in findings})
        by_outcome = ([each for each in findings if each.outcome == one] for one in outcomes)
        return [each for own in by_outcome for each in own[:MAX_EFFECTS_PLOTTED]]

    def split_off_folded_features(
        self, whole: pd.DataFrame
    ) -> tuple[pd.DataFrame, dict[int, pd.DataFrame]]:
        """The `coefficient_table` apart from long categories, and each of those by itself."""
        rest, parts = whole, {}
        for at in self.folded_features:
            is_own = np.array([at in features for features in rest.index], dtype=bool)
            parts[at], rest = rest[is_own], rest[~is_own]
        return rest, parts

    def coefficient_table(self, with_ratios: bool = True) -> pd.DataFrame:
        """A row per term, and one for each reference level. The index holds a row's features."""
        model, estimates = self.fit.model, self.coefficients
        encoding, task, marks = model.encoding, model.target.family, self.has_mixed_interval_methods
        steps = [
            encoding.term_increment(term, self.moves.increments) for term in encoding.unscaled_terms
        ]
        rows: list[Mapping[str, object]] = []
        owners: list[frozenset[int]] = []
        for column in range(estimates.value.shape[1]):
            label = {"Class": model.target.classes[column + 1]} if model.target.outputs > 1 else {}
            introduced = set()
            for at, (term, name) in enumerate(
                zip(encoding.unscaled_terms, encoding.term_names, strict=True)
            ):
                feature = (
                    encoding.features[min(term.feature_indices)]
                    if at and not term.is_product
                    else None
                )
                if with_ratios and feature and feature.levels and feature not in introduced:
                    introduced.add(feature)
                    rows.append(label | {"Term": f"{feature.name}={feature.levels[0]} (reference)"})
                value, error, statistic, p, low, high = estimates.entry(at, column)
                row = {"Term": name, "Coefficient": value, "Std. error": error}
                row |= {task.wald_statistic_symbol: statistic, "p": p}
                if with_ratios and task.has_classes:
                    with np.errstate(over="ignore"):
                        ratio, low, high = np.exp(steps[at] * np.array([value, low, high]))
                    row |= {"Step": steps[at], "Odds ratio": ratio}
                row |= {"95% low": low, "95% high": high}
                mark = {"Interval": estimates.interval_methods[at]} if marks else {}
                rows.append(label | row | mark)
                owners += [term.feature_indices] * (len(rows) - len(owners))
        return pd.DataFrame(rows, owners).fillna({"Interval": ""}).dropna(axis=1, how="all")

    @property
    def forest_figure(self) -> Figure:
        return forest_figure(self.fit.model.target, self.leading_statements)

    @property
    def forest_caption(self) -> str:
        text = "Each effect, with the other features held fixed."
        if self.has_intervals:
            text = "Where a 95% interval crosses the dotted line, the direction is not settled."
        return text + " The rest are below." * (len(self.leading_statements) < len(self.statements))

    @property
    def change_kind_actions(self) -> dict[int, Action]:
        """By feature: those of a few whole numbers, which may be codes, can change their kind."""
        experiment = self.experiment
        return experiment.work(
            _kind_offers, experiment.data.dataset, experiment.settings.categorical
        )


def _kind_offers(dataset: Dataset, categorical: tuple[str, ...]) -> dict[int, Action]:
    offers = {}
    for at, (name, kind, levels) in enumerate(map(astuple, dataset.features)):
        few = (
            distinct_values_if_few(dataset.row_values[:, at], MAX_CATEGORY_CODES)
            if kind == "number"
            else None
        )
        if few is not None and 2 < len(few) <= dataset.cases.case_count / 2 and not any(few % 1):
            offers[at] = Action(Note("treat as categories"), {"categorical": [name]}, column=name)
        elif name in categorical and None not in map(label_to_number, levels[:2]):
            offers[at] = Action(Note("treat as a number"), {"numeric": [name]}, column=name)
    return offers
