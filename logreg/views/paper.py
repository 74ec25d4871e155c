"""The table for a paper: n, events, and each effect alone (crude) and beside the others."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from logreg import stages
from logreg.analysis import inference
from logreg.analysis.effects import Change
from logreg.analysis.findings import Finding, find
from logreg.core import Array
from logreg.data.hints import few_values
from logreg.fitting import progress
from logreg.reading.labels import number_label
from logreg.views.explanation import Explanation
from logreg.wording import p_value, quoted

# Findings by feature, level and outcome; and features by the method that they needed.
Crude = tuple[dict[tuple[int, int | None, int], Finding], Mapping[str, list[str]]]


@dataclass(frozen=True)
class Paper:
    explanation: Explanation

    def table(self) -> pd.DataFrame:
        dataset, encoding = self.explanation.experiment.dataset, self.explanation.fit.model.encoding
        target, sizes, (crude, _) = dataset.target, dataset.cases.sizes, self._crude
        effect, values = target.task.effect, encoding.values_of(dataset)
        names = [f"Crude {effect} (95% CI)", "Crude p", f"Adjusted {effect} (95% CI)", "Adjusted p"]
        rows = []

        def add(label: str, outcome: int, among: np.ndarray, cells: list[str]) -> None:
            row: dict[str, object] = (
                {"Class": target.classes[outcome]} if target.outputs > 1 else {}
            )
            row |= {"Feature": label, "n": round(sizes[among].sum())}
            if target.classes:
                row["Events"] = round(sizes[among & (dataset.y == outcome)].sum())
            rows.append(row | dict(zip(names, cells, strict=True)))

        introduced = set()
        for finding in self.explanation.findings:
            change, outcome, label = finding.change, finding.outcome, finding.label
            among, cells = np.ones(len(sizes), dtype=bool), []
            alone = change and crude.get((change.feature, change.level, outcome))
            for each in (alone, finding):
                cells += [each.with_interval, p_value(each.p)] if each else ["–", "–"]
            if change is not None:
                feature, column = encoding.features[change.feature], values[:, change.feature]
                column = np.nan_to_num(column, nan=encoding.typical[change.feature])
                if (ends := _ends(change, column)) is not None:
                    first, own = (
                        f"{feature.name}="
                        + (feature.levels[int(end)] if feature.levels else number_label(end))
                        for end in ends
                    )
                    if (feature, outcome) not in introduced:
                        introduced.add((feature, outcome))
                        add(first, outcome, column == ends[0], ["reference", "", "reference", ""])
                    label, among = own + finding.held, column == ends[1]
            add(label, outcome, among, cells)
        return pd.DataFrame(rows)

    @property
    def reading(self) -> str:
        (crude, separating), fit = self._crude, self.explanation.fit
        cases = self.explanation.experiment.dataset.cases
        text = "Crude is each feature alone; adjusted is beside all the others, on the same rows."
        text += " n and events are not weighted." * (cases.sampling_weights is not None)
        for method, names in separating.items():
            verb = "is" if len(names) == 1 else "are"
            text += f" Alone, {quoted(names)} {verb} fitted with {method}."
        if any(each.is_rough for each in (*crude.values(), *self.explanation.findings)):
            text += (
                " † Only Wald's interval, where a profile was needed: it may be much too narrow."
            )
        if "Firth's method" in (fit.method_name, *separating) and not cases.clusters:
            text += " Firth's intervals are profiled where needed or cheap; all others are Wald's."
        return text + self.explanation.error_reading

    @property
    def _crude(self) -> Crude:
        steps = self.explanation.steps
        return self.explanation.experiment.of_final(
            "crude", self._fit_each_alone, *steps, doing="Fitting each feature alone"
        )

    def _fit_each_alone(self) -> Crude:
        experiment, encoding = self.explanation.experiment, self.explanation.fit.model.encoding
        dataset, recipe = experiment.dataset, experiment.settings.only("columns", "final")
        found, separating = {}, defaultdict(list)
        for at, feature in enumerate(progress.each(dataset.features)):
            if encoding.lows[at] == encoding.highs[at]:
                continue
            alone = replace(dataset, features=(feature,), stored=dataset.stored[:, [at]])
            fit = stages.final_fit(alone, recipe, experiment.limits)
            if fit.method != "mle":
                separating[fit.method_name].append(feature.name)
            covariance = inference.covariance(fit)
            estimates = inference.estimate(fit, covariance, fit.model.encoding.to_file_units)
            for each in find(fit, covariance, estimates, [self.explanation.steps[at]]):
                found[at, each.change.level if each.change else None, each.outcome] = each
        return found, separating


def _ends(change: Change, column: Array) -> tuple[float, float] | None:
    """The two values that it compares, if it is a level's or steps between a number's only two."""
    if change.level is not None:
        return 0, change.level
    two = few_values(column, 2)
    is_pair = (
        two is not None and np.ptp(two) == change.step and change.feature not in change.depends_on
    )
    return (two[0], two[1]) if two is not None and is_pair else None
