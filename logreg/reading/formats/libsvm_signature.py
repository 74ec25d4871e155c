"""This module recognises the LIBSVM format, which has no fixed first bytes, by its first lines."""

import codecs
import re
from itertools import islice

LINES_CHECKED = 200

# A label, or several for a multi-label problem, then an optional query and the index:value pairs.
_LINE = re.compile(rb"[-+]?[\d.][-+\d.,eE]*+(\s++qid:\d++)?(\s++\d++:[-+.\w]++)*+")
_PAIR = re.compile(rb"(\w++):(\S++)")
# A time or a duration, such as 9:30 or 12:05.3.
_TIME = re.compile(rb"\d{1,3}:[0-5]\d(\.\d+|[ap]m)?", re.IGNORECASE)


def looks_like_libsvm(start: bytes) -> bool:
    """Return whether a file that begins with these bytes is in the LIBSVM format."""
    all_lines = start.removeprefix(codecs.BOM_UTF8).splitlines()
    uncommented = (line.partition(b"#")[0].strip() for line in all_lines)
    lines = list(islice(filter(None, uncommented), LINES_CHECKED))
    if not lines or not _LINE.fullmatch(lines[0]):
        return False
    # A few bad lines must not turn the file into delimited text. The reader reports them.
    valid_lines = list(filter(_LINE.fullmatch, lines))
    lines_with_pairs = [line for line in valid_lines if b":" in line]
    if 2 * len(valid_lines) < len(lines) or not lines_with_pairs:
        return False
    return not _holds_times(lines_with_pairs)


def _holds_times(lines: list[bytes]) -> bool:
    """Return whether the pairs on these lines are better read as times, as in "17 9:30"."""
    pairs_by_line = [list(_PAIR.finditer(line)) for line in lines]
    if not all(_TIME.fullmatch(pair[0]) for pairs in pairs_by_line for pair in pairs):
        return False
    if all(line.startswith((b"+1", b"-1")) for line in lines):
        return False
    # Values from 10 to 59, such as ages, look like minutes, but their "hours" count up from 1.
    for pairs in pairs_by_line:
        indices = [int(pair[1]) for pair in pairs]
        has_leading_zero = any(pair[2].startswith(b"0") for pair in pairs)
        if has_leading_zero or indices != list(range(1, len(indices) + 1)):
            return True
    return False
