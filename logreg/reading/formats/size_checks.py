"""These checks refuse a file that is over the size limits, before it can fill the memory."""

from collections.abc import Iterable, Iterator

from logreg.common.errors import UserError
from logreg.common.limits import MB, Limits
from logreg.reading.arrays import Mask
from logreg.reading.formats.grid import Grid

# Titles, the header and totals do not count towards the limits. They are recognised only after the
# file is read, so until then this many extra rows are allowed.
SPARE_ROWS = 500
# Empty rows do not count either, up to as many as Excel can leave below a table.
EXCEL_SHEET_ROWS = 1_048_576


def check_blocks(blocks: Iterable[Grid], limits: Limits) -> Iterator[tuple[Grid, Mask]]:
    """Yield each block with a mask of its non-empty rows, until they add up to over a limit.

    At that point, raise `UserError` without reading further.
    """
    filled_rows = all_rows = width = 0
    for block in blocks:
        has_content = block.has_content()
        filled_rows += int(has_content.sum())
        all_rows += len(block)
        width = max(width, len(block.columns))
        check_size(filled_rows - SPARE_ROWS, width, limits)
        check_size(all_rows - EXCEL_SHEET_ROWS, 0, limits)
        yield block, has_content


def check_size(rows: int, columns: int, limits: Limits) -> None:
    """Raise `UserError` if a table with this many rows and columns is over a limit."""
    if columns > limits.columns:
        raise UserError(
            "The file is over the limit of {limit:,} columns. Keep only the columns you need.",
            limit=limits.columns,
        )
    if rows > limits.rows:
        raise UserError(
            "The file is over the limit of {limit:,} rows. Use a sample of the rows.",
            limit=limits.rows,
        )
    if rows * columns > limits.cells:
        raise UserError(
            "The file is over the limit of {limit:,} cells (rows × columns). Use fewer rows or "
            "columns.",
            limit=limits.cells,
        )


def check_sheet_size(height: int, width: int, limits: Limits) -> None:
    """Raise `UserError` if a sheet whose cells reach this row and column is over a limit.

    The message gives the extent, because one forgotten cell far from the table can be the cause.
    """
    rows = height - SPARE_ROWS
    if width > limits.columns:
        raise UserError(
            "The sheet reaches row {height:,} and column {width:,}, and so is over the limit of "
            "{limit:,} columns. Keep only the columns you need.",
            height=height,
            width=width,
            limit=limits.columns,
        )
    if rows > limits.rows:
        raise UserError(
            "The sheet reaches row {height:,} and column {width:,}, and so is over the limit of "
            "{limit:,} rows. Use a sample of the rows.",
            height=height,
            width=width,
            limit=limits.rows,
        )
    if rows * width > limits.cells:
        raise UserError(
            "The sheet reaches row {height:,} and column {width:,}, and so is over the limit of "
            "{limit:,} cells (rows × columns). Use fewer rows or columns.",
            height=height,
            width=width,
            limit=limits.cells,
        )


def check_file_size(size: int, limits: Limits) -> None:
    """Raise `UserError` if a file of this many bytes is over the limit."""
    if size > limits.file_bytes:
        raise UserError(
            "The file is over the limit of {megabytes:,g} MB. Use fewer rows or columns.",
            megabytes=limits.file_bytes / MB,
        )


def check_unpacked_size(size: int, limits: Limits) -> None:
    """Raise `UserError` if a compressed file that unpacks to this many bytes is over the limit."""
    if size > limits.unpacked_bytes:
        raise UserError(
            "Unpacked, the file is over the limit of {megabytes:,g} MB. Use fewer rows or columns.",
            megabytes=limits.unpacked_bytes / MB,
        )
