"""From a file to a run and to the final fit, as pure functions. `Experiment` joins them up."""

from logreg.common import progress
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.reading.reader import read_table
from logreg.reading.table import Table
from logreg.settings import ReadSettings


def read_source(source: Source, settings: ReadSettings, limits: Limits) -> Table:
    with source.open() as stream:
        return read_table(stream, settings, limits, progress.report_fraction)
