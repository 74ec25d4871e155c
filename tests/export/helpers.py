"""These helpers serve the tests that run exported code."""

import os
import shutil

import pytest

from tests.tables import RATING_LEVELS, accidents, customers, ratings

# These names and levels have characters that are special in SQL, formulas, Python or R.
AGE = "a\"g'e {0}"
TOWN = "=to`wn]; --"
PAY = "päy\\"
LEVELS = {"Lyon": "O'Hare {x}", "Oslo": '=SUM("Ö")*?', "Rome": "a\\  b,c"}
YEARS = "y'ea\"rs {1}"
# From the lowest to the highest, which is not their alphabetical order.
GRADES = ("z'low {0}", '=1+"é"', "m\\id, so-so", "<b>top</b>")
POISSON_SETTINGS = {"target": "crashes", "task": "poisson", "exposure": YEARS}
POISSON_SETTINGS |= {"features": [AGE, TOWN]}
ORDINAL_SETTINGS = {"target": "rating", "task": "ordinal", "order": GRADES}
ORDINAL_SETTINGS |= {"features": [AGE, PAY, TOWN]}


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


def awkward_counts():
    """Return the accidents with names and levels that need escaping, a count and a group."""
    table = accidents()
    table["road"] = table.road.map(dict(zip(sorted(set(table.road)), LEVELS.values(), strict=True)))
    return _with_count_and_group(table.rename(columns={"speed": AGE, "road": TOWN, "years": YEARS}))


def awkward_ratings():
    """Return the ratings likewise. One feature is in the thousands, which strains optimisers."""
    table = ratings()
    venues = dict(zip(sorted(set(table.venue)), LEVELS.values(), strict=True))
    table["venue"] = table.venue.map(venues)
    table["rating"] = table.rating.map(dict(zip(RATING_LEVELS, GRADES, strict=True)))
    table["price"] = 20_000 + 100 * table.price
    return _with_count_and_group(table.rename(columns={"wait": AGE, "price": PAY, "venue": TOWN}))


def _with_count_and_group(table):
    return table.assign(w=table.index % 5 + 1, site=table.index // 6)
