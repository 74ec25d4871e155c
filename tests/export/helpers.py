"""These helpers serve the tests that run exported code."""

import os
import shutil

import pytest

from tests.tables import customers

# These names and levels have characters that are special in SQL, formulas, Python or R.
AGE = "a\"g'e {0}"
TOWN = "=to`wn]; --"
PAY = "päy\\"
LEVELS = {"Lyon": "O'Hare {x}", "Oslo": '=SUM("Ö")*?', "Rome": "a\\  b,c"}


def needs_program(program):
    """Return a mark that skips a test if the program is not installed, except in CI."""
    is_absent = not shutil.which(program) and not os.environ.get("CI")
    return pytest.mark.skipif(is_absent, reason=f"{program} is not installed")


def awkward_table(has_missing_values=False):
    """Return the customers with names and levels that need escaping."""
    table = customers().assign(city=lambda table: table.city.map(LEVELS)).astype(object)
    if has_missing_values:
        table.loc[table.index % 9 == 0, "age"] = None
        table.loc[table.index % 9 == 1, "city"] = None
        table.loc[table.index % 9 == 2, "income"] = -999
    return table.rename(columns={"age": AGE, "city": TOWN, "income": PAY})
