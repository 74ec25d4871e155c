"""A text file's encoding and separator, each as given or as one library call finds it."""

import codecs
import re
from dataclasses import dataclass
from itertools import islice

import chardet

from logreg.data.reading.wording import quoted
from logreg.errors import UserError

SEPARATORS = ("\t", ";", ",", "|", " ")  # the earlier wins a tie: "1,5;2,5" has two cells
BLOCK = 4_096
ENCODING_SAMPLE = 200_000
SEPARATOR_SAMPLE_LINES = 30
SEPARATOR_SAMPLE = 2_000
SEPARATOR_WINDOW = 100_000
LONGEST_SAMPLE_LINE = 6_000
LONGEST_PREAMBLE = 200

_QUOTED = re.compile(r'(?<![^,;\t| \n])"(?:[^"\\]++|"")*+"(?![^,;\t| \n])')
_IN_APOSTROPHES = re.compile(r"(?<![^,;\t| \n])'[^'\n]*'(?![^,;\t| \n])")
_NUMBER = r"[-($ ]{0,3}\d[\d. \xa0\u202f]{0,20},\d[\d,.]{0,20}[ \xa0]?[€%)]?"
_DECIMAL_COMMA = re.compile(rf"^{_NUMBER}(?=[;\t|])|(?<=[;\t|]){_NUMBER}(?![^;\t|])")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    escape: str | None


def find_encoding(data: bytes) -> str:
    found = chardet.detect(
        _encoding_sample(data), encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )
    if found["encoding"] is None:
        raise UserError(
            "This file is not a table. Use CSV, tab- or space-separated text, or an .xlsx "
            "workbook. If it is text after all, set the encoding (--encoding)."
        )
    return found["encoding"]


def _encoding_sample(data: bytes) -> bytes:
    """Each word that is not ASCII, once: digits, repeats and plain words only mislead."""
    blocks = () if data.isascii() else range(0, len(data), BLOCK)
    start = next((at for at in blocks if not data[at : at + BLOCK].isascii()), None)
    # UTF-16 cannot be cut at single bytes, and other kinds of file are known by their start.
    if start is None or b"\0" in data[:BLOCK] or data.startswith(b"%PDF"):
        return data
    *cells, last = re.split(rb"[\r\n,;\t]", data[start : start + ENCODING_SAMPLE])
    if start + ENCODING_SAMPLE >= len(data):
        cells.append(last)
    words = (cell.translate(None, b'0123456789."') for cell in cells if not cell.isascii())
    return b"\n".join(dict.fromkeys(words))


def as_utf8(data: bytes, encoding: str) -> bytes:
    """The text in UTF-8, with \\n for every line end and no padding characters."""
    try:
        plain = codecs.lookup(encoding).name in ("utf-8", "ascii") and data.isascii()
        text = data if plain else data.decode(encoding).encode()
    except UnicodeError:
        raise UserError(
            f"The file is not all {quoted(encoding)} text. Set the encoding (--encoding)."
        ) from None
    except (LookupError, ValueError):
        raise UserError(
            f"There is no encoding {quoted(encoding)}. Set the encoding (--encoding) to one "
            "such as utf-8 or cp1252."
        ) from None
    text = text.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a")
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def find_dialect(text: bytes, separator: str | None) -> Dialect:
    import clevercsv  # slow to import, and workbooks do without it

    if separator is not None and (len(separator) != 1 or separator in '"\r\n\0'):
        raise UserError(
            f"The separator (--separator) must be one character, such as a comma, not "
            f"“{separator}”."
        )
    candidates = SEPARATORS if separator is None else (separator,)
    sample = _separator_sample(text)
    found = clevercsv.Detector().detect(sample, delimiters=candidates)
    # Apostrophes and backslashes are far more often part of the text.
    apostrophes = found and found.quotechar == "'" and _IN_APOSTROPHES.search(sample)
    backslashes = found and found.escapechar == "\\" and '\\"' in sample
    return Dialect(
        separator=separator or (found and found.delimiter) or ",",
        quote="'" if apostrophes and b'"' not in text else '"',
        escape="\\" if backslashes else None,
    )


def _separator_sample(text: bytes) -> str:
    """Lines from below any long preamble, without comments, padding and the marks within cells."""
    head = _QUOTED.sub('"a"', text[:SEPARATOR_WINDOW].decode(errors="ignore"))
    lines = (line[:LONGEST_SAMPLE_LINE].strip(" ").rstrip(",;\t") for line in head.split("\n"))
    worth_a_look = (line for line in lines if line and not line.startswith(("# ", "@", "% ")))
    kept = list(islice(worth_a_look, LONGEST_PREAMBLE))
    count = max(SEPARATOR_SAMPLE // max(map(len, kept), default=1), 6)
    sample = kept[:2] + kept[2:][-min(count, SEPARATOR_SAMPLE_LINES) :]
    return "\n".join(_DECIMAL_COMMA.sub("0", re.sub(" +", " ", line)) for line in sample)
