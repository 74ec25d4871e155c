"""Read a table from a `Source`, and report the progress to the current job."""

from logreg.common import progress
from logreg.common.limits import Limits
from logreg.common.source import Source
from logreg.reading.reader import read_table
from logreg.reading.table import Table
from logreg.settings import ReadSettings


def read_source(source: Source, settings: ReadSettings, limits: Limits) -> Table:
    """Open a file and read it as a table, guessing whatever `settings` leaves open."""
    with source.open() as stream:
        return read_table(stream, settings, limits, progress.report_fraction)
