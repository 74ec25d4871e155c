"""Reads the figures of the Train page's scenes."""

import numpy as np

from logreg.views.train.training import TrainingView
from tests.tables import decode_chart_array


def final_scene(experiment, side="cost"):
    """Return the scene at the end of the experiment's run."""
    return TrainingView(experiment).scene(experiment.training.run, side)


def traces_by_uid(figure):
    return {trace["uid"]: trace for trace in figure["data"]}


def points_of(trace):
    """Return a trace's points as an array of (x, y) rows."""
    return np.column_stack([decode_chart_array(trace["x"]), decode_chart_array(trace["y"])])


def is_inside(outline, points):
    """Return which points lie inside an outline of one or more rings, by the even-odd rule."""
    x, y = points.T[:, :, None]
    start, end = outline[:-1].T, outline[1:].T
    with np.errstate(all="ignore"):
        crossing = start[0] + (y - start[1]) * (end[0] - start[0]) / (end[1] - start[1])
    return np.sum(((start[1] > y) != (end[1] > y)) & (x < crossing), axis=1) % 2 == 1
