"""Sets how much input is accepted: a lot on the user's computer, and less on a shared server."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class Limits:
    """The largest input, and the most time and memory, that are allowed.

    Attributes:
        file_bytes: The size of one file.
        unpacked_bytes: The size of a workbook, archive or other compressed file, once unpacked.
        rows: The rows of a table.
        columns: The columns of a table.
        cells: Rows × columns of a table, and also rows × stored terms of a design matrix.
        terms: The terms of a model, counted once for each class beyond the first.
        seconds: The time for all the work that one change starts, or None for no limit.
        cache_bytes: The cached results of all sessions together.
        stored_file_bytes: The files of all sessions together. Past this, large files are refused.
        large_file_bytes: Past this size, a session's files count as large and its work is queued.
    """

    file_bytes: int
    unpacked_bytes: int
    rows: int
    columns: int
    cells: int
    terms: int
    seconds: float | None
    cache_bytes: int
    stored_file_bytes: int
    large_file_bytes: int


LOCAL = Limits(
    file_bytes=2_000 * MB,
    unpacked_bytes=2_000 * MB,
    rows=10_000_000,
    columns=5_000,
    cells=250_000_000,
    terms=5_000,
    seconds=None,
    cache_bytes=4_000 * MB,
    stored_file_bytes=100_000 * MB,
    large_file_bytes=100_000 * MB,
)

HOSTED = Limits(
    file_bytes=10 * MB,
    unpacked_bytes=40 * MB,
    rows=100_000,
    columns=200,
    cells=2_000_000,
    terms=300,
    seconds=60,
    cache_bytes=120 * MB,
    stored_file_bytes=280 * MB,
    large_file_bytes=MB // 2,
)
