"""The scatter plot on the Train page, which shows the rows and the model together.

It is built once for the data, and then patched for any weights. Its axes are the features if these
are few enough, and otherwise come from the model's scores. Either way, every point lies on the side
of the boundary where the model puts it. The exception is a slice, which the user can ask for: it
has some features on the axes and holds the others fixed.
"""

from dataclasses import dataclass

import numpy as np

from logreg.charts.figure import (
    BLUE,
    INK,
    RED,
    Figure,
    Patch,
    Trace,
    class_colours,
    line_trace,
    make_axis,
    make_figure,
    marker_trace,
    outcome_title,
    probability_title,
)
from logreg.charts.model_layers import (
    CURVED_GRID_SIZE,
    STRAIGHT_GRID_SIZE,
    DecisionRegions,
    DrawnModel,
    ModelLayer,
    Positions,
    PredictedAgainstActual,
    ProbabilityCurves,
    RegressionCurve,
    ScorePlane,
)
from logreg.charts.points import ScatterPoints, axis_range
from logreg.charts.regions import ScoreGrid, shading_traces
from logreg.core import Array
from logreg.data.target import Target
from logreg.encoding.encoding import Encoding
from logreg.fitting.design_matrix import DesignMatrix

CURVE_POINTS = 161
CLASS_STRIP_HEIGHT = 0.07  # on an axis of probability


@dataclass(frozen=True, eq=False)
class ScatterPlot:
    """A scatter plot that is ready to show any weights."""

    base: Figure  # the figure that `patch_for` patches; its traces for the model are empty
    caption: str
    layer: ModelLayer
    points: ScatterPoints
    X: DesignMatrix  # for the points

    @np.errstate(all="ignore")  # the rates of a diverged run overflow
    def patch_for(
        self, ours: DrawnModel, baseline: DrawnModel | None, total_loss: float | None = None
    ) -> Patch:
        """Return the patch that draws our model, its errors, and scikit-learn's model.

        If the training rows' `total_loss` is given, each of them also shows its share of it.
        """
        points, family = self.points, ours.family
        z = ours.scores(self.X)
        positions = self.layer.locate_points(z)
        patch = self.layer.draw(ours, baseline, positions)
        for uid, model in (("ours", ours), ("theirs", baseline)):
            if model and uid in patch:
                patch[uid]["name"] = model.label
        if points.exposures is not None:  # the losses are those of counts, not of rates
            z = z + np.log(points.exposures)[:, None]
        predictions = family.predict(z)
        if family.has_classes:
            is_misclassified = family.predict_labels(predictions, ours.threshold) != points.y
            patch |= points.misclassified_patch(is_misclassified, *positions)
        if total_loss:
            y = family.labels_to_y(points.y, len(points.target.classes))
            losses = family.value(z, predictions, y)[:, 0] * points.weights
            shares = np.maximum(losses, 0) / total_loss
            for uid, attributes in points.loss_shares_patch(shares, *positions).items():
                patch[uid] = patch.get(uid, {}) | attributes
        return patch


def make_scatter_plot(
    points: ScatterPoints, encoding: Encoding, shown: tuple[int, ...]
) -> ScatterPlot:
    """Build the plot with the features `shown` on its axes, or the model's scores if none are."""
    X = encoding.design_matrix(points.values)
    if shown:
        return _plot_on_features(points, X, encoding, shown)
    if points.target.classes:
        return _plot_on_scores(points, X)
    return _plot_predicted_against_actual(points, X)


def points_only_figure(points: ScatterPoints, shown: tuple[int, ...]) -> tuple[Figure, Positions]:
    """Draw the points along one or two features, with no model. Also return their positions."""
    target = points.target
    is_slice = len(shown) < len(points.features)
    x, x_axis = points.positions_and_axis(shown[0], jitter_integers=is_slice)
    if len(shown) == 2:
        y, y_axis = points.positions_and_axis(shown[1], jitter_integers=is_slice)
    elif target.classes:
        if target.family.is_binary:
            class_heights = np.array([0.0, 1.0])
        else:  # each class gets a strip below the probability curves
            class_heights = -CLASS_STRIP_HEIGHT * np.arange(1, len(target.classes) + 1)
        y = np.asarray(class_heights[points.y.astype(np.intp)], np.float64)
        y_axis = make_axis(
            probability_title(target),
            range=axis_range(np.r_[class_heights, 1]),
            tickvals=[0, 0.25, 0.5, 0.75, 1],
        )
    else:
        y = points.rates
        y_range = axis_range(points.axis_anchors[:, -1], y)
        y_axis = make_axis(outcome_title(target), range=y_range, automargin=True)
    return make_figure(points.traces(x, y), x_axis, y_axis, showlegend=True), (x, y)


def is_score_linear(points: ScatterPoints, encoding: Encoding, shown: tuple[int, ...]) -> bool:
    """Return whether the model has one score θ·x, which is linear in the features `shown`."""
    return (
        points.target.outputs == 1
        and encoding.degree == 1
        and all(encoding.bases[feature].is_identity for feature in shown)
        and not encoding.dependent_features.dependents_of(shown)
    )


def _plot_on_features(
    points: ScatterPoints, X: DesignMatrix, encoding: Encoding, shown: tuple[int, ...]
) -> ScatterPlot:
    """Build the plot whose axes are two features, or one feature and the prediction."""
    target = points.target
    figure, positions = points_only_figure(points, shown)
    x_range = figure["layout"]["xaxis"]["range"]
    y_range = figure["layout"]["yaxis"]["range"]
    traces = _add_model_traces(figure["data"], points)
    layer: ModelLayer
    if len(shown) == 2:
        # The margins between ordered classes are not linear in the score, so they need a fine grid.
        is_straight = target.family.is_binary and is_score_linear(points, encoding, shown)
        grid_size = STRAIGHT_GRID_SIZE if is_straight else CURVED_GRID_SIZE
        grid = ScoreGrid.covering(x_range, y_range, grid_size)
        layer = DecisionRegions(positions, grid, encoding.design_matrix_along(shown, grid.points))
        caption = "The deeper the shade, the surer the model is of that class."
        if target.family.has_ordered_classes:
            caption = (
                "Each level is shaded where it is the likeliest. The levels share one score, so "
                "our boundaries run side by side."
            )
    else:
        x = np.linspace(x_range[0], x_range[1], CURVE_POINTS)
        curve_X = encoding.design_matrix_along(shown, x[:, None])
        if target.classes:
            grid = ScoreGrid(x, np.array(y_range))
            layer = ProbabilityCurves(positions, grid, curve_X)
            traces += _probability_curve_traces(target)
            caption = "The curve is the probability; the class changes at the boundary."
            if target.family.has_ordered_classes:
                caption = "Each curve is a level's probability; the highest one is the prediction."
        else:
            layer = RegressionCurve(positions, x, curve_X)
            caption = "The line is the model's prediction."
            if target.exposure:
                caption = "The curve is the model's rate, and a point is a row's own rate."
            elif target.family.predicts_counts:
                caption = "The curve is the expected count."
    if len(shown) < len(points.features):
        caption = (
            "A slice: the other features are held at their median or commonest level, so a point "
            "may lie away from where the model puts it."
        )
        if any(points.has_few_integers(feature) for feature in shown):
            caption += " Whole numbers are spread apart."
    return ScatterPlot(figure | {"data": traces}, caption, layer, points, X)


def _plot_on_scores(points: ScatterPoints, X: DesignMatrix) -> ScatterPlot:
    """Build the plot for classes with too many features to show. See `ScorePlane` for its axes."""
    classes, outputs = points.target.classes, points.target.outputs
    if outputs <= 3:
        caption = (
            "Each row at the model's own score, so its side of the boundary is its prediction."
        )
    else:
        caption = "Rows right of the boundary are classed correctly. A slice shows the regions."
    if outputs == 3:
        x_title, y_title = (f"Log-odds of {name} against {classes[0]}" for name in classes[1:])
    else:
        if points.target.family.has_ordered_classes:
            x_title = f"Model's score (log-odds of a level above {classes[0]})"
        elif outputs == 1:
            x_title = "Model's score (log-odds)"
        else:
            x_title = "Lead of the row's own class (log-odds)"
        y_title = "Other differences"
        caption += " Height only spreads the rows out, with similar ones together."
    heights = _residual_principal_component(X, points.y)
    # These x positions are placeholders, which every patch replaces.
    traces = _add_model_traces(points.traces(heights, heights), points)
    x_axis, y_axis = make_axis(x_title, showgrid=False), make_axis(y_title, showgrid=False)
    layer = ScorePlane(points, X, heights)
    return ScatterPlot(make_figure(traces, x_axis, y_axis), caption, layer, points, X)


def _plot_predicted_against_actual(points: ScatterPoints, X: DesignMatrix) -> ScatterPlot:
    """Build the plot for a number or a rate with too many features to show."""
    actual = points.rates
    ends = axis_range(actual)
    name = outcome_title(points.target)
    traces = [*points.traces(actual, actual), line_trace("ideal", "Perfect", INK, ends, ends)]
    return ScatterPlot(
        base=make_figure(traces, make_axis(f"Actual {name}"), make_axis(f"Predicted {name}")),
        caption="The nearer a point is to the line, the better its prediction.",
        layer=PredictedAgainstActual(points),
        points=points,
        X=X,
    )


def _residual_principal_component(X: DesignMatrix, y: Array) -> Array:
    """Return the first principal component of the terms, after removing the part that predicts y.

    As a y axis, it spreads the points out and keeps similar rows together.
    """
    terms = X.to_dense()[:, 1:]
    terms = terms - terms.mean(axis=0)
    terms = terms / np.where(terms.std(axis=0) > 0, terms.std(axis=0), 1)
    trend = terms @ np.linalg.lstsq(terms, y - y.mean(), rcond=1e-6)[0]
    residuals = terms - np.outer(trend, trend @ terms / (trend @ trend or 1))
    U, singular_values, _ = np.linalg.svd(residuals, full_matrices=False)
    return np.asarray(U[:, 0] * singular_values[0])


def _add_model_traces(point_traces: list[Trace], points: ScatterPoints) -> list[Trace]:
    """Return the points' traces with empty ones for the model: shading below, and lines above."""
    no_hover = {"hoverinfo": "skip"}
    traces = [*shading_traces(class_colours(points.target)), *point_traces]
    if points.target.classes:
        crosses = marker_trace("mistakes", "Mistake", INK, **points.misclassified_marker)
        traces.append(crosses | no_hover)
    traces.append(line_trace("ours", "Ours", INK, width=2.2) | no_hover)
    traces.append(line_trace("theirs", "scikit-learn", RED, dash="6px,6px") | no_hover)
    return traces


def _probability_curve_traces(target: Target) -> list[Trace]:
    """Return an empty line for each predicted probability, which `ProbabilityCurves` fills."""
    colours = [BLUE] if target.family.is_binary else class_colours(target)
    return [
        line_trace(f"curve{label}", None, colour, width=3) for label, colour in enumerate(colours)
    ]
