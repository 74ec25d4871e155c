"""Random formulas, each beside its values as worked out row by row in plain Python."""

import math
import operator
from datetime import date, timedelta

import numpy as np
import pandas as pd

TOWNS = ["Lyon", "O'Hare", 'say "hi"', "Öre*?"]
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ORDER |= {"==": operator.eq, "!=": operator.ne}
FUNCTIONS = {name: getattr(math, name) for name in ("log", "log2", "log10", "sqrt")} | {"abs": abs}


def rows(size=60, seed=0):
    """With gaps in every column but y."""
    random = np.random.default_rng(seed)

    def with_gaps(values):
        return [None if random.random() < 0.12 else each for each in values]

    def days():
        return with_gaps(
            date(1965, 1, 1) + timedelta(int(n)) for n in random.integers(0, 22000, size)
        )

    table = {
        "a": with_gaps(random.integers(-3, 4, size).tolist()),
        "b c": with_gaps((random.integers(-20, 40, size) / 8).tolist()),
        "town": with_gaps(random.choice(TOWNS, size).tolist()),
        "home": with_gaps(random.choice(TOWNS, size).tolist()),
        "start": days(),
        "end": days(),
        "y": random.normal(size=size).round(3).tolist(),
    }
    return pd.DataFrame(table, dtype=object)


def strictly(function, *parts):
    def value(row):
        values = [part(row) for part in parts]
        try:
            return None if None in values else function(*values)
        except (ArithmeticError, ValueError):
            return None

    return value


def quote(text):
    return '"' + text.replace('"', '\\"') + '"'


def chosen(test, a, b):
    return lambda row: None if test(row) is None else a(row) if test(row) else b(row)


def number(random, depth):
    """A formula's text, and a function from a row to its value or None."""
    if not depth:
        name = random.choice(["a", "b c"])
        return f"`{name}`", operator.itemgetter(name)
    (x, f), (z, g) = number(random, depth - 1), number(random, random.randrange(depth))
    match random.randrange(9):
        case 0 | 1:
            sign = random.choice(list(ARITHMETIC))
            return f"({x} {sign} {z})", strictly(ARITHMETIC[sign], f, g)
        case 2:
            name = random.choice(list(FUNCTIONS))
            return f"{name}({x})", strictly(FUNCTIONS[name], f)
        case 3:
            pick = random.choice([min, max])
            return f"{pick.__name__}({x}, {z}, -0.5)", strictly(pick, f, g, lambda _: -0.5)
        case 4:
            text, test = condition(random, depth - 1)
            return f"when({text}, {x}, {z})", chosen(test, f, g)
        case 5:
            power = random.choice([2, -1, 0.5])
            return f"(-{x} ** {power})", strictly(lambda v: -math.pow(v, power), f)
        case 6:
            name = random.choice(["year", "month", "weekday"])
            part = date.weekday if name == "weekday" else operator.attrgetter(name)
            return f"({name}(start) + 0)", strictly(part, operator.itemgetter("start"))
        case 7:
            ends = map(operator.itemgetter, ("end", "start"))
            return "exp((end - start) / 8192)", strictly(
                lambda e, s: math.exp((e - s).days / 8192), *ends
            )
    return condition(random, depth - 1)


def label(random, depth):
    if not depth:
        name = random.choice(["town", "home"])
        return name, operator.itemgetter(name)
    (text, test), (x, f) = condition(random, depth - 1), label(random, depth - 1)
    return f'when({text}, "Lyon", {x})', chosen(test, lambda _: "Lyon", f)


def condition(random, depth):
    (x, f), (town, own) = number(random, depth), label(random, depth)
    match random.randrange(9 if depth else 7):
        case 0:
            sign = random.choice(list(ORDER))
            return f"({x} {sign} 1)", strictly(ORDER[sign], f, lambda _: 1)
        case 1:
            return f"(-1 < {x} <= 2)", strictly(lambda v: -1 < v <= 2, f)
        case 2:
            text, value = random.choice([(x, f), (town, own)])
            return f"is_missing({text})", lambda row: value(row) is None
        case 3:
            some = random.sample(TOWNS, 2)
            return f"({town} not in ({', '.join(map(quote, some))}))", strictly(
                lambda v: v not in some, own
            )
        case 4:
            return f"({x} in (-1, 2))", strictly(lambda v: v in (-1, 2), f)
        case 5:
            return f"({town} == home)", strictly(operator.eq, own, operator.itemgetter("home"))
        case 6:
            return '(not end < "1990-06-01")', strictly(
                lambda d: d >= date(1990, 6, 1), operator.itemgetter("end")
            )
    (p, first), (q, second) = condition(random, depth - 1), condition(random, depth - 1)
    word, settles = random.choice([("and", False), ("or", True)])

    def value(row):
        both = first(row), second(row)
        return settles if settles in both else None if None in both else not settles

    return f"({p} {word} {q})", value
