"""Random formulas, each with a plain Python function that computes its value for one row.

Those functions are an independent reference for `logreg.formulas`. They use None for missing.
"""

import math
import operator
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

MISSING_SHARE = 0.12
TOWNS = ["Lyon", "O'Hare", 'say "hi"', "Öre*?"]
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
FUNCTIONS = {"log": math.log, "log2": math.log2, "log10": math.log10, "sqrt": math.sqrt, "abs": abs}


class Formula(NamedTuple):
    """A formula's text, and a function from a row to the formula's value or None."""

    text: str
    compute: Callable


def random_table(size=60, seed=0):
    """Return a table with the columns that the formulas use. All but y have missing values."""
    random = np.random.default_rng(seed)

    def with_missing(values):
        return [None if random.random() < MISSING_SHARE else value for value in values]

    def random_dates():
        offsets = random.integers(0, 22000, size)
        return with_missing(date(1965, 1, 1) + timedelta(int(days)) for days in offsets)

    table = {
        "a": with_missing(random.integers(-3, 4, size).tolist()),
        "b c": with_missing((random.integers(-20, 40, size) / 8).tolist()),
        "town": with_missing(random.choice(TOWNS, size).tolist()),
        "home": with_missing(random.choice(TOWNS, size).tolist()),
        "start": random_dates(),
        "end": random_dates(),
        "y": random.normal(size=size).round(3).tolist(),
    }
    return pd.DataFrame(table, dtype=object)


def random_numeric_formula(random, depth):
    """Return a random `Formula` whose value is a number, nested at most `depth` deep."""
    if not depth:
        name = random.choice(["a", "b c"])
        return Formula(f"`{name}`", operator.itemgetter(name))
    left = random_numeric_formula(random, depth - 1)
    right = random_numeric_formula(random, random.randrange(depth))
    match random.randrange(9):
        case 0 | 1:
            sign = random.choice(list(ARITHMETIC))
            return _apply(f"({left.text} {sign} {right.text})", ARITHMETIC[sign], left, right)
        case 2:
            name = random.choice(list(FUNCTIONS))
            return _apply(f"{name}({left.text})", FUNCTIONS[name], left)
        case 3:
            extreme = random.choice([min, max])
            text = f"{extreme.__name__}({left.text}, {right.text}, -0.5)"
            return _apply(text, lambda a, b: extreme(a, b, -0.5), left, right)
        case 4:
            return _when(_random_condition(random, depth - 1), left, right)
        case 5:
            power = random.choice([2, -1, 0.5])
            return _apply(f"(-{left.text} ** {power})", lambda x: -math.pow(x, power), left)
        case 6:
            name = random.choice(["year", "month", "weekday"])
            date_part = date.weekday if name == "weekday" else operator.attrgetter(name)
            return _apply(f"({name}(start) + 0)", date_part, _column("start"))
        case 7:
            return _apply(
                "exp((end - start) / 8192)",
                lambda end, start: math.exp((end - start).days / 8192),
                _column("end"),
                _column("start"),
            )
    return _random_condition(random, depth - 1)


def _random_label(random, depth):
    """Return a random `Formula` whose value is one of `TOWNS`."""
    if not depth:
        return _column(random.choice(["town", "home"]))
    condition = _random_condition(random, depth - 1)
    return _when(condition, Formula('"Lyon"', lambda _: "Lyon"), _random_label(random, depth - 1))


def _random_condition(random, depth):
    """Return a random `Formula` whose value is true or false."""
    amount = random_numeric_formula(random, depth)
    town = _random_label(random, depth)
    match random.randrange(9 if depth else 7):
        case 0:
            sign = random.choice(list(COMPARISONS))
            return _apply(f"({amount.text} {sign} 1)", lambda x: COMPARISONS[sign](x, 1), amount)
        case 1:
            return _apply(f"(-1 < {amount.text} <= 2)", lambda x: -1 < x <= 2, amount)
        case 2:
            tested = random.choice([amount, town])
            return Formula(f"is_missing({tested.text})", lambda row: tested.compute(row) is None)
        case 3:
            listed = random.sample(TOWNS, 2)
            text = f"({town.text} not in ({', '.join(map(_quote, listed))}))"
            return _apply(text, lambda label: label not in listed, town)
        case 4:
            return _apply(f"({amount.text} in (-1, 2))", lambda x: x in (-1, 2), amount)
        case 5:
            return _apply(f"({town.text} == home)", operator.eq, town, _column("home"))
        case 6:
            text = '(not end < "1990-06-01")'
            return _apply(text, lambda end: end >= date(1990, 6, 1), _column("end"))
    left = _random_condition(random, depth - 1)
    right = _random_condition(random, depth - 1)
    return _combine(random.choice(["and", "or"]), left, right)


def _column(name):
    return Formula(name, operator.itemgetter(name))


def _quote(label):
    return '"' + label.replace('"', '\\"') + '"'


def _apply(text, function, *operands):
    """Return a formula that applies `function`. It is missing if an operand is, or if undefined."""

    def compute(row):
        values = [operand.compute(row) for operand in operands]
        try:
            return None if None in values else function(*values)
        except (ArithmeticError, ValueError):
            return None

    return Formula(text, compute)


def _when(condition, if_true, if_false):
    """Return the formula `when(condition, if_true, if_false)`."""

    def compute(row):
        holds = condition.compute(row)
        if holds is None:
            return None
        return if_true.compute(row) if holds else if_false.compute(row)

    return Formula(f"when({condition.text}, {if_true.text}, {if_false.text})", compute)


def _combine(keyword, left, right):
    """Return `left and right` or `left or right`, in the three-valued logic of R and SQL."""
    decisive = keyword == "or"  # the value of one side that settles the result

    def compute(row):
        values = (left.compute(row), right.compute(row))
        if decisive in values:
            return decisive
        return None if None in values else not decisive

    return Formula(f"({left.text} {keyword} {right.text})", compute)
