"""Writes the whole experiment as one self-contained HTML page."""

import json
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from string import Template
from typing import NamedTuple

from plotly.offline import get_plotlyjs

from logreg.charts.figure import Figure
from logreg.common.errors import Cancelled, UserError
from logreg.experiment import Experiment
from logreg.fitting.solver_registry import SOLVERS
from logreg.settings import SPECS, Settings, ShapeSettings, ViewSettings, setting_names
from logreg.views import markup
from logreg.views.data.columns import rows_used_label
from logreg.views.evaluate.cross_validation import cross_validation_table
from logreg.views.evaluate.evaluation import EvaluationView
from logreg.views.evaluate.figures import CHART_CAPTIONS, SINGLE_ROW_CHARTS
from logreg.views.explain.checks import INFLUENCE_TABLE, ChecksView
from logreg.views.explain.explanation import ExplanationView
from logreg.views.explain.nonlinearity import NonlinearityView
from logreg.views.explain.paper import PaperView
from logreg.views.parts import CaptionedChart, TitledTable
from logreg.views.setting_labels import format_setting
from logreg.views.train.run_notes import all_notes
from logreg.views.train.training import TrainingView

TEMPLATE = Path(__file__).with_name("report.html")
CHARTS_OF_SINGLE_ROWS = {"scatter", *SINGLE_ROW_CHARTS}
CHART_HEIGHT = 360  # in pixels
BAR_HEIGHT = 26  # in pixels, for a chart that grows with its number of bars or effects
IMPORTANCE_CHART_MARGINS = 110  # in pixels, for all that is above and below the bars
FOREST_PLOT_MARGINS = 130
MAX_LISTED_ITEMS = 200  # in the value of one setting


class ReportDraft(NamedTuple):
    """A report without Plotly's JavaScript, which is most of its size and is not worth caching."""

    title: str  # escaped for HTML
    body: str
    figures: str  # a JSON list, in the order of the body's chart elements

    def to_html(self) -> str:
        """Return the complete page."""
        return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
            title=self.title,
            body=self.body,
            figures=self.figures,
            style=markup.stylesheet(),
            plotly=get_plotlyjs(),
        )


class ReportDrafts(NamedTuple):
    """The report with single rows of the data, and the version without them."""

    with_rows: ReportDraft
    without_rows: ReportDraft


def draft_reports(experiment: Experiment) -> ReportDrafts:
    """Write both versions of the report: with single rows of the data, and without."""
    return ReportDrafts(
        with_rows=draft_report(experiment, with_rows=True),
        without_rows=draft_report(experiment, with_rows=False),
    )


def draft_report(experiment: Experiment, with_rows: bool) -> ReportDraft:
    """Write the report. Unless `with_rows`, leave out charts and tables that show single rows."""
    writer = _ReportWriter(experiment, with_rows)
    body = writer.write_body()
    # The JSON goes inside a script element, which a "<" in the user's text could end.
    figures = json.dumps(writer.figures).replace("<", "\\u003c")
    return ReportDraft(escape(experiment.source.name), body, figures)


class _ReportWriter:
    """Writes the report's body, and collects the figures of its charts in `figures`."""

    def __init__(self, experiment: Experiment, with_rows: bool) -> None:
        self.experiment = experiment
        self.with_rows = with_rows
        self.figures: list[Figure] = []

    def write_body(self) -> str:
        """Return the body's HTML. A section that fails ends with its error, and the rest follow."""
        parts = list(self._introduction())
        for section in (
            self._run_section,
            self._evaluation_section,
            self._cross_validation_section,
            self._final_fit_section,
        ):
            try:
                for html in section():
                    parts.append(html)
            except Cancelled:
                raise
            except UserError as error:
                parts.append(markup.banner(error.message, "warning"))
        return "\n".join(parts)

    def _introduction(self) -> Iterator[str]:
        """Yield the HTML for the title, the data, the settings and the notes."""
        dataset = self.experiment.data.dataset
        yield f"<h1>{escape(self.experiment.source.name)}</h1>"
        yield markup.paragraph(dataset.target.description)
        yield markup.caption(f"{rows_used_label(dataset)}.")
        yield markup.heading("Settings") + _settings_list(self.experiment)
        if notes := all_notes(self.experiment):
            yield markup.heading("Notes") + markup.bullet_list(notes)

    def _run_section(self) -> Iterator[str]:
        """Yield the HTML for the solver's run, as on the Train page."""
        view = TrainingView(self.experiment)
        run = self.experiment.training.run
        scene = view.scene(run)
        training_size = self.experiment.data.split.train.cases.describe_size("training")
        yield markup.heading(f"The run, on {training_size}")
        yield view.status_banner(run, with_button=False)
        captions = {"scatter": view.caption, "cost": "The cost at each step."}
        yield self._named_charts(scene.figures, captions)
        yield scene.readouts["scores"]

    def _evaluation_section(self) -> Iterator[str]:
        """Yield the HTML for the run's metrics and charts on the evaluation set."""
        view = EvaluationView(self.experiment)
        yield markup.heading(view.description)
        for warning in view.warnings:
            yield markup.banner(warning, "warning")
        yield markup.dataframe_table(view.metric_table()) + markup.caption(view.metric_caption)
        if self.experiment.data.family.is_binary:
            threshold = self.experiment.evaluation.run_score.threshold
            yield markup.caption(f"At a threshold of {threshold:.4g}:")
            yield markup.dataframe_table(view.confusion_table())
            figures = view.scene().figures  # these have the threshold marked
        else:
            figures = view.figures()
        yield self._named_charts(figures, CHART_CAPTIONS)

    def _cross_validation_section(self) -> Iterator[str]:
        """Yield the HTML for the final model's cross-validated metrics."""
        yield markup.heading("The figures to report: the final fit, cross-validated")
        table = cross_validation_table(self.experiment)
        yield markup.dataframe_table(table.data) + markup.caption(table.caption)

    def _final_fit_section(self) -> Iterator[str]:
        """Yield the HTML for the final model's effects and checks, as on the Explain page."""
        view = ExplanationView(self.experiment)
        yield markup.heading(view.description)
        for warning in [*view.warnings, *view.interval_warnings]:
            yield markup.banner(warning, "warning")

        importance = view.importance_chart()
        bar_chart = CaptionedChart(importance.figure, importance.caption)
        height = IMPORTANCE_CHART_MARGINS + BAR_HEIGHT * importance.bar_count
        yield self._charts([bar_chart], height)
        statements = view.leading_statements
        forest_plot = CaptionedChart(view.forest_figure, view.forest_caption)
        height = FOREST_PLOT_MARGINS + BAR_HEIGHT * len(statements)
        yield self._charts([forest_plot], height)
        yield markup.bullet_list(statement.sentence for statement in statements)
        for feature_index in view.fit.model.encoding.splines:
            yield self._charts([NonlinearityView(view).curve_chart(feature_index)])

        yield markup.dataframe_table(view.coefficient_table())
        yield markup.caption(view.coefficient_caption)
        if cutpoints := view.cutpoint_table():
            yield _titled_table(cutpoints)
        yield markup.formula(view.equation)
        tables = PaperView(view).tables() | ChecksView(self.experiment).tables()
        for name, table in tables.items():
            if self.with_rows or name != INFLUENCE_TABLE:
                yield _titled_table(table)

    def _named_charts(self, figures: Mapping[str, Figure], captions: Mapping[str, str]) -> str:
        """Return the HTML for those of the charts, given by ID, that this report may include."""
        charts = [
            CaptionedChart(figure, captions[name])
            for name, figure in figures.items()
            if self.with_rows or name not in CHARTS_OF_SINGLE_ROWS
        ]
        return self._charts(charts)

    def _charts(self, charts: list[CaptionedChart], height: int = CHART_HEIGHT) -> str:
        """Return the HTML for a row of charts, and store their figures for the page's script."""
        self.figures += [chart.figure for chart in charts]
        placeholder = f'<div class="chart" style="height:{height}px"></div>'
        html = "".join(
            f"<figure>{placeholder}{markup.caption(chart.caption)}</figure>" for chart in charts
        )
        return f'<div class="charts">{html}</div>'


def _titled_table(table: TitledTable) -> str:
    """Return a table's HTML. If it has no rows, its caption alone says why."""
    rows = "" if table.data.empty else markup.dataframe_table(table.data)
    return markup.heading(table.title) + rows + markup.caption(table.caption)


def _settings_list(experiment: Experiment) -> str:
    """Return an HTML list of the settings that the results depend on."""
    settings = experiment.resolved_settings
    omitted = _settings_to_omit(experiment, settings)
    items = [
        f"{SPECS[name].label}: {format_setting(name, value, limit=MAX_LISTED_ITEMS)}"
        for name, value in vars(settings).items()
        if name not in omitted and value not in (None, ())
    ]
    if experiment.test_source:
        items.append(f"Test file: {experiment.test_source.name}")
    return f'<div class="settings">{markup.bullet_list(items)}</div>'


def _settings_to_omit(experiment: Experiment, settings: Settings) -> set[str]:
    """Return the names of the settings that have no effect here, or are not worth listing."""
    omitted = set(setting_names(ViewSettings))
    # These are listed only when on. "Firth: off" would also mislead where separation has made the
    # fit use Firth's method, which the notes report.
    for switch in ("firth", "independent", "group_copies", "by_hand", "alphabetical"):
        if not getattr(settings, switch):
            omitted.add(switch)
    if not SOLVERS[settings.solver].uses_batches:
        omitted.add("batch_size")
    if not experiment.data.is_synthetic:
        omitted.update(setting_names(ShapeSettings))
    if experiment.test_source is not None:
        omitted.add("test_size")
    if not experiment.data.family.is_binary:
        omitted.update(["threshold", "threshold_rule"])
    if settings.threshold_rule != "typed":
        omitted.add("threshold")
    if settings.threshold_rule != "cost":
        omitted.update(["false_positive_cost", "false_negative_cost"])
    return omitted
