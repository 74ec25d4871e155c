"""Which cells stand for a missing value."""

import contextlib

import numpy as np
import pyarrow.compute as pc

from logreg.data.labels import label_key
from logreg.data.reading.arrays import Floats, Mask, Texts, among
from logreg.data.table import Format

MISSING_MARKERS = (
    *(
        "NA",
        "N/A",
        "n.a.",
        "NaN",
        "null",
        "<NA>",
        "NaT",
        "\\N",
        "?",
        ".",
        "..",
        "-",
        "--",
        "–",
        "—",
    ),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
)

# Excel translates its errors, and fills a column that is too narrow with number signs.
_TRANSLATED_ERRORS = (
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!"),
    *("#¿NOMBRE?", "#VALEUR!", "#NOM?", "#NOMBRE!", "#VALOR!", "#NOME?", "#NÚM!", "#VALORE!"),
    *("#RIF!", "#N/B", "#DEEL/0!", "#WAARDE!", "#VERW!", "#NAAM?", "#GETAL!", "#Н/Д", "#ДЕЛ/0!"),
    *("#ЗНАЧ!", "#ССЫЛКА!", "#ИМЯ?", "#ЧИСЛО!", "#ERROR!"),
    *("#" * width for width in range(4, 20)),
)
_MINUS_SIGNS = ("-", "--", "–")


class Markers:
    """The usual markers, with the user's own added and the user's exceptions taken out."""

    def __init__(self, format: Format) -> None:
        kept = {label_key(marker) for marker in format.not_missing}
        usual = [m for m in (*MISSING_MARKERS, *_TRANSLATED_ERRORS) if m.lower() not in kept]
        self.usual = {marker.lower() for marker in usual}
        self.own = {label_key(marker) for marker in format.missing}
        self.spellings = ["", *usual, *self.usual, *format.missing]
        self._numbers: list[float] = []
        for key in self.own:
            with contextlib.suppress(ValueError):
                self._numbers.append(float(key))

    def __contains__(self, cell: str) -> bool:
        return not cell or cell.lower() in self.usual or label_key(cell) in self.own

    def find(self, labels: Texts) -> Mask:
        usual = self.usual
        if among(labels, ["+", "++"]).any():  # a test's result: minus is then a result too
            usual = usual.difference(_MINUS_SIGNS)
        return among(pc.utf8_lower(labels), ["", *usual, *self.own])

    def blank_out(self, values: Floats) -> None:
        """Markers that are numbers match by value: -999 is also -999.0."""
        if self._numbers:
            values[np.isin(values, self._numbers)] = np.nan
