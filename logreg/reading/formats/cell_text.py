import datetime
import re
from functools import cache

from logreg.reading.labels import stored_label


def format_cell(value: object, format: str = "") -> str:
    """A value as its format shows it, where that bears on its meaning, but never rounded."""
    match value:
        case bool():
            return "TRUE" if value else "FALSE"
        case int() | float():
            scale, digits, decimals, pattern = _number_format(format)
            label = stored_label(
                value if scale == 1 and not decimals else float(f"{value * scale:.15g}"), decimals
            )
            return pattern.replace("#", label.zfill(digits if value % 1 == 0 else 0), 1)
        case datetime.datetime() if value.time() == datetime.time():
            return str(value.date())
        case datetime.time():
            since = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
            return format_cell(since, format)
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds()), 6), 60)
            clock = f"{'-' * (value.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}"
            exact = f"{'0' * (seconds < 10)}{seconds:g}"
            if format and "h" not in format.lower():
                return f"{'-' * (value.days < 0)}{minutes:.0f}:{exact}"
            return (
                clock
                if format and "s" not in format.lower() and not seconds
                else f"{clock}:{exact}"
            )
    return "" if value is None else str(value)


@cache
def _number_format(format: str) -> tuple[float, int, int, str]:
    """A number's factor, its least digits and decimals, and its unit around a #."""
    positive = format.partition(";")[0]
    bare = re.sub(r'"[^"]*"|\[[^]]*]|[\\_*].', "", positive)
    if "%" in bare:
        return 100, 0, 0, "#%"
    if not (digits := re.search(r"(?:[#0?,]*[#0?]|General)(?:\.(0*)[#?]*)?(,*)", bare)):
        return 1, 0, 0, "#"
    written = "".join(map("".join, re.findall(r'"([^"]*)"|\[\$([^]-]*)|\\(.)|([$€£¥])', positive)))
    unit = "".join(re.findall(r"[^\W\d]*[$€£¥%]|°?[^\W\d_][\w/]*", written)[:1])
    pattern = f"{unit}#" if unit in ("$", "£", "¥") else f"# {unit}".strip()
    return 1000 ** -len(digits[2]), len(bare) * (set(bare) == {"0"}), len(digits[1] or ""), pattern
