"""Made-up tables with planted effects, and experiments on them."""

import base64
import csv
import io
from itertools import product

import numpy as np
import pandas as pd

from logreg.common.limits import LOCAL
from logreg.common.source import Source
from logreg.experiment import Experiment
from logreg.export.predictions import PredictionTable
from logreg.model.scoring import FileScorer
from logreg.session.samples import find_samples
from logreg.settings import Settings

AWKWARD_NAMES = ["![x](y)", "<b>", "%{y}", "$a$", "intercept", "a'\"`</script>"]


def customers(rows=300, seed=0):
    """Two numbers and a category, with a two-class, a three-class and a number outcome."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, rows)
    income = random.normal(4000, 900, rows).round(2)
    city = random.choice(["Lyon", "Oslo", "Rome"], rows)
    score = 0.04 * (age - 50) - 0.0008 * (income - 4000) + 0.7 * (city == "Oslo")
    tiers = np.column_stack([0 * score, score, -score / 2]) + random.gumbel(size=(rows, 3))
    return pd.DataFrame(
        {
            "age": age,
            "income": income,
            "city": city,
            "churn": np.where(score + random.logistic(size=rows) > 0, "yes", "no"),
            "tier": np.array(["a", "b", "c"])[tiers.argmax(axis=1)],
            "spend": (50 + 9 * score + random.normal(0, 6, rows)).round(2),
        }
    )


def nonlinear_table(rows=500):
    """The young and the old are both at risk, and x acts in a straight line."""
    random = np.random.default_rng(3)
    age, x = random.integers(18, 80, rows), random.normal(size=rows).round(2)
    city = random.choice(["Lyon", "Oslo", "Rome"], rows)
    score = ((age - 45) / 20) ** 2 - 1 + 0.6 * x + 0.5 * (city == "Oslo")
    y = 1 * (score + random.logistic(size=rows) > 0)
    return pd.DataFrame({"age": age, "x": x, "city": city, "y": y})


def towns(rows, levels, separating=0):
    """A number and a category of many levels. The last few are rare, and never have an event."""
    random = np.random.default_rng(0)
    x, town = random.normal(size=rows).round(3), random.integers(0, levels - separating, rows)
    y = 1 * (x + random.normal(0, 0.5, levels)[town] + random.logistic(size=rows) > 0)
    town[: 4 * separating] = np.arange(levels - separating, levels).repeat(4)
    y[: 4 * separating] = 0
    return pd.DataFrame({"x": x, "town": [f"t{each:03}" for each in town], "y": y})


def villages():
    """Two large towns, and fifty villages of four rows."""
    random = np.random.default_rng(0)
    names = ["Capital", "Port"] * 200 + [f"v{at:02}" for at in range(50)] * 4
    x, town = random.normal(size=600).round(2), random.permutation(names)
    y = 1 * (x + (town == "Port") + random.logistic(size=600) > 0)
    return pd.DataFrame({"x": x, "town": town, "y": y})


def frequency_table():
    """Each combination of three categories once, with its cases."""
    table = pd.DataFrame(product("ab", "xyz", ["no", "yes"]), columns=["arm", "town", "ill"])
    return table.assign(Freq=[90, 12, 75, 30, 41, 9, 60, 45, 38, 52, 20, 17])


def doses():
    return pd.DataFrame(
        {
            "dose": [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4],
            "n": [40, 38, 41, 40, 36, 44, 40, 39],
            "hit": [0, 4, 9, 17, 22, 35, 37, 39],
        }
    )


def visits():
    """Sixty subjects, each seen four times."""
    random, subject = np.random.default_rng(0), np.arange(60).repeat(4)
    x = random.normal(size=240).round(3)
    amount = (x + random.normal(0, 2, 60)[subject] + random.logistic(size=240)).round(2)
    other = amount + random.normal(0, 9, 240).round(2)
    return pd.DataFrame({"id": subject, "x": x, "amount": other, "y": 1 * (amount > 0)})


def awkward_names_table():
    """Every column and level is something that Markdown, HTML or Plotly would act on."""
    table = customers(120)
    random = np.random.default_rng(1)
    numbers = {name: random.normal(size=120).round(3) for name in AWKWARD_NAMES}
    levels = table.city.map({"Lyon": "<i>a</i>", "Oslo": "=1+1", "Rome": "http://b.example"})
    outcome = table.churn.map({"no": "*no*", "yes": "<img src=x onerror=alert(1)>"})
    return pd.DataFrame(numbers | {":red[c]": levels, "**t**": outcome})


def experiment_on_bytes(data, **settings):
    return Experiment(Source("table.csv", data), Settings(**settings))


def experiment_on_table(table, **settings):
    return experiment_on_bytes(table.to_csv(index=False).encode(), **settings)


def experiment_on_customers(target="churn", **settings):
    return experiment_on_table(
        customers(), **{"features": ("age", "income", "city")} | settings, target=target
    )


def experiment_on_sample(name, **changes):
    sample = find_samples()[name]
    return Experiment(sample.load(), sample.settings).with_settings(**changes)


def score_file(data, saved, **settings):
    stream = io.BytesIO(data if isinstance(data, bytes) else data.encode())
    return PredictionTable.from_scorer(FileScorer(saved, stream, Settings(**settings), LOCAL))


def prediction_rows(data, saved, ranked=False, **settings):
    """The rows of the CSV that comes back, its header first."""
    lines = score_file(data, saved, **settings).as_csv(ranked)
    return list(csv.reader(io.StringIO(b"".join(lines).decode())))


def customers_design_matrix(table):
    """The customers' design matrix in the file's units, built without logreg."""
    indicators = {f"city={level}": 1.0 * (table.city == level) for level in ("Oslo", "Rome")}
    return pd.DataFrame({"intercept": 1.0, "age": table.age, "income": table.income} | indicators)


def coefficients(model):
    return model.label_by_term(model.coefficients)


def decode_chart_array(array):
    """A chart's packed numbers."""
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"]).astype(float)
