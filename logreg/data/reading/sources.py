"""The columns worth reading, each with its name and cells."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from logreg.data.reading.arrays import is_blank, matches
from logreg.data.reading.body import Body
from logreg.data.reading.columns import Source
from logreg.data.reading.names import name_columns, tidy_name
from logreg.data.reading.wording import quoted
from logreg.data.table import Kind
from logreg.errors import UserError
from logreg.wording import counted

PROBE = 100


def find_sources(
    body: Body, kinds: Mapping[str, Kind], notes: list[str]
) -> tuple[list[Source], list[str | None]]:
    """The columns that have a name or a value, and their names in the file, if it has a header."""
    cells = body.grid.columns[: body.width]
    stored = body.grid.stored
    if body.unreadable.any():
        cells = [pc.if_else(pa.array(body.unreadable), "", column) for column in cells]
    typed = [tidy_name(name) for name in body.names or [""] * body.width]
    # A spreadsheet that expects semicolons pads every line of a comma-separated file with them.
    if stored is None and matches(cells[-1][:PROBE], ";$").all():
        cells[-1], typed[-1] = pc.utf8_rtrim(cells[-1], ";"), typed[-1].rstrip("; ")

    positions = [
        at
        for at, column in enumerate(cells)
        if typed[at]
        or (body.names is None and f"x{at + 1}" in kinds)
        or not (is_blank(column[:PROBE]).all() and is_blank(column).all())
    ]
    if not positions:
        raise UserError("The file is empty: it has no rows with values.")
    if empty := body.width - len(positions):
        notes.append(f"Skipped {counted(empty, 'empty column')} with no name.")
    if body.names is None:
        names = [f"x{at + 1}" for at in positions]
    else:
        names, renamed = name_columns([typed[at] for at in positions], positions, kinds)
        notes += renamed
    sources = [
        Source(name, cells[at], None if stored is None else stored[:, at], kinds.get(name))
        for name, at in zip(names, positions, strict=True)
    ]
    return sources, [None if body.names is None else typed[at] for at in positions]


def check_separated(sources: list[Source], headerless: bool) -> None:
    """A wrong separator leaves lines whole, or cuts numbers at their decimal commas."""
    if len(sources) == 1:
        suspects, pattern = sources, r"[;\t|]|,.*,|\D,|,\D"
    else:
        suspects, pattern = sources[1:PROBE] * headerless, r"^\d+ ?[€%]?[;\t| ]-?\d+$"
    for source in suspects:
        joined = matches(source.cells[:PROBE], pattern)
        if joined.mean() > 0.5:
            raise UserError(
                f"Cells such as {quoted(source.cells[int(joined.argmax())].as_py())} seem to hold "
                "several values. Set the separator (--separator), and check that whole lines are "
                "not in quotation marks."
            )
