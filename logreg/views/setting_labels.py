from typing import Any

from logreg.common.formatting import counted, listed
from logreg.settings import SPECS, Settings


def describe_ignored_settings(chosen: Settings, used: Settings, target: str) -> str:
    """A sentence that names the choices which do not fit the columns, if there are any."""
    parts = []
    for name, value in chosen.differences_from(used).items():
        if isinstance(value, tuple):
            # It goes without saying that the target is no feature.
            fine = (*(getattr(used, name) or ()), *[target] * (name == "features"))
            value = tuple(item for item in value if item not in fine)
        if value:
            spelled = format_setting(name, value, 6)
            parts.append(f"{SPECS[name].label.lower()} “{spelled}”")
    return f"Set aside, as they do not fit these columns: {listed(parts)}." * bool(parts)


def format_setting(name: str, value: Any, limit: int = 3) -> str:
    choices = SPECS[name].choices
    if name == "edits":
        return counted(len({line for line, _, _ in value}), "point")
    if name == "start":
        return ", ".join([f"{each:.6g}" for each in value[:limit]] + ["…"] * (len(value) > limit))
    if isinstance(value, tuple):
        joint = " × " if name == "interactions" else " = "
        if SPECS[name].arity == 3:
            return listed((f"{cell} = {meant} in {column}" for column, cell, meant in value), limit)
        return listed(
            (item if isinstance(item, str) else joint.join(item) for item in value), limit
        )
    if isinstance(value, bool):
        return "yes" if value else "no"
    return choices[value] if choices else f"{value:g}" if isinstance(value, float) else str(value)
