"""From a file's bytes to a table: text or workbook -> grid of cells -> rows -> typed columns."""

from logreg.data.reading.missing import MISSING_MARKERS
from logreg.data.reading.reader import read_new_rows, read_table

__all__ = ["MISSING_MARKERS", "read_new_rows", "read_table"]
