"""The whole experiment as one HTML page that needs nothing else."""

import json
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from plotly.offline import get_plotlyjs

from logreg.charts.figure import Figure
from logreg.common.errors import Cancelled, UserError
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import SPECS, ShapeSettings, ViewSettings, setting_names
from logreg.views import markup
from logreg.views.data.columns import rows_used_label
from logreg.views.evaluate.evaluation import CHART_CAPTIONS, EvaluationView
from logreg.views.explain.checks import ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.setting_labels import format_setting
from logreg.views.train.run_notes import all_notes
from logreg.views.train.training import TrainingView

TEMPLATE = Path(__file__).with_name("report.html")
# These charts have a point, or a step, for each row.
SHOW_ROWS = {"scatter", "residuals", "quantiles"}


class ReportDraft(NamedTuple):
    """A report without Plotly's own code, which is most of its size."""

    title: str
    body: str
    figures: str

    def to_html(self) -> str:
        template = Template(TEMPLATE.read_text(encoding="utf-8"))
        return template.substitute(self._asdict(), style=markup.stylesheet(), plotly=get_plotlyjs())


def draft_reports(experiment: Experiment) -> list[ReportDraft]:
    """With rows of the data, and without."""
    return [draft_report(experiment, with_rows) for with_rows in (True, False)]


def draft_report(experiment: Experiment, with_rows: bool) -> ReportDraft:
    """Without rows, it leaves out every chart and table that shows single rows of the data."""
    figures: list[Figure] = []

    def charts(named: dict[str, Figure], captions: dict[str, str], height: int = 360) -> str:
        html = ""
        for name, figure in named.items():
            if with_rows or name not in SHOW_ROWS:
                figures.append(figure)
                html += f'<figure><div class="chart" style="height:{height}px"></div>'
                html += f"{markup.caption(captions[name])}</figure>"
        return f'<div class="charts">{html}</div>'

    def run() -> Iterator[str]:
        view = TrainingView(experiment)
        scene = view.scene(experiment.training.run)
        yield markup.heading(
            f"The run, on {experiment.data.split[0].cases.describe_size('training')}"
        )
        yield view.status_banner(experiment.training.run, with_button=False)
        yield charts(scene.figures, {"scatter": view.caption, "cost": "The cost at each step."})
        yield scene.readouts["contest"]

    def evaluation() -> Iterator[str]:
        judged = EvaluationView(experiment)
        yield markup.heading(judged.description)
        yield from (markup.banner(warning, "warning") for warning in judged.warnings)
        yield markup.dataframe_table(judged.metric_table())
        if experiment.data.family.is_binary:
            yield markup.caption(
                f"At a threshold of {experiment.evaluation.run_score.threshold:.4g}:"
            )
            yield markup.dataframe_table(judged.confusion_table())
        yield charts(
            judged.scene().figures if experiment.data.family.is_binary else judged.figures(),
            CHART_CAPTIONS,
        )

    def cross_validation() -> Iterator[str]:
        yield markup.heading("The figures to report: the final fit, cross-validated")
        table, method = EvaluationView(experiment).cross_validation()
        yield markup.dataframe_table(table) + markup.caption(method)

    def final_fit() -> Iterator[str]:
        explanation = ExplanationView(experiment)
        yield markup.heading(explanation.description)
        yield from (
            markup.banner(warning, "warning")
            for warning in [*explanation.warnings, *explanation.interval_warnings]
        )
        figure, about, bars = explanation.importance_chart()
        yield charts({"importance": figure}, {"importance": about}, 110 + 26 * bars)
        findings = explanation.leading_statements
        reading = {"forest": explanation.forest_caption}
        yield charts({"forest": explanation.forest_figure}, reading, 130 + 26 * len(findings))
        yield markup.bullet_list(finding.sentence for finding in findings)
        for at in explanation.fit.model.encoding.splines:
            figure, about = NonlinearityView(explanation).curve_chart(at)
            yield charts({"curve": figure}, {"curve": about})
        yield markup.dataframe_table(explanation.coefficient_table())
        yield markup.caption(explanation.coefficient_caption)
        yield markup.formula(explanation.equation)
        tables = PaperView(explanation).tables() | ChecksView(experiment).tables()
        for name, (title, table, how) in tables.items():
            if with_rows or name != "influence":
                yield markup.heading(title) + markup.dataframe_table(table) + markup.caption(how)

    body = [
        f"<h1>{escape(experiment.source.name)}</h1>",
        markup.paragraph(experiment.data.dataset.target.description),
        markup.caption(f"{rows_used_label(experiment.data.dataset)}."),
        markup.heading("Settings") + _settings(experiment),
    ]
    if notes := all_notes(experiment):
        body.append(markup.heading("Notes") + markup.bullet_list(notes))
    for section in (run, evaluation, cross_validation, final_fit):
        try:
            for html in section():
                body.append(html)
        except Cancelled:
            raise
        except UserError as error:
            body.append(markup.banner(str(error), "warning"))
    packed = json.dumps(figures).replace("<", "\\u003c")
    return ReportDraft(escape(experiment.source.name), "\n".join(body), packed)


def _settings(experiment: Experiment) -> str:
    settings, is_binary = experiment.resolved_settings, experiment.data.family.is_binary
    unused = {
        "batch_size": not SOLVERS[settings.solver].uses_batches,
        "firth": not settings.firth,  # the notes say where separation has called for it
        "independent": not settings.independent,
        "group_copies": not settings.group_copies,
        "by_hand": not settings.by_hand,
        **dict.fromkeys(setting_names(ShapeSettings), not experiment.data.is_synthetic),
        "test_size": experiment.test_source is not None,
        "threshold": not is_binary or settings.threshold_rule != "typed",
        "threshold_rule": not is_binary,
        **dict.fromkeys(
            ("false_positive_cost", "false_negative_cost"), settings.threshold_rule != "cost"
        ),
    }
    rows = [
        f"{SPECS[name].label}: {format_setting(name, value, limit=200)}"
        for name, value in vars(settings).items()
        if name not in setting_names(ViewSettings)
        and value not in (None, ())
        and not unused.get(name)
    ]
    if experiment.test_source:
        rows.append(f"Test file: {experiment.test_source.name}")
    return f'<div class="settings">{markup.bullet_list(rows)}</div>'
