"""How much input is accepted: generous on one's own computer, small on a shared host."""

from dataclasses import dataclass

MB = 1_000_000


@dataclass(frozen=True)
class Limits:
    file_bytes: int
    unpacked_bytes: int  # of a workbook, an archive or any other compressed file
    rows: int
    columns: int
    cells: int  # rows × columns of a table, and rows × stored terms of a design matrix
    terms: int  # after indicators and polynomial terms, times the classes beyond the first
    seconds: float | None  # for all the work that one change sets off
    cache_bytes: int  # of results kept for all visitors together
    stored_file_bytes: (
        int  # of files kept for all visitors together, past which large ones are refused
    )
    large_file_bytes: int  # past which a visitor's files count as large, and work on them queues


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
