"""Synthetic tables with known effects, and helpers that run experiments on them."""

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
from logreg.model.file import read_model, write_model
from logreg.model.scoring import FileScorer
from logreg.session.samples import find_samples
from logreg.settings import Settings
from logreg.views.data.column_formats import changes_for_action

CUSTOMER_FEATURES = ("age", "income", "city")
RATING_LEVELS = ("poor", "fair", "good", "excellent")
AWKWARD_NAMES = ["![x](y)", "<b>", "%{y}", "$a$", "intercept", "a'\"`</script>"]


def customers(rows=300, seed=0):
    """Return two numeric features, a category, and a binary, three-class and numeric target."""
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
    """Return a table in which the risk is U-shaped in age, and its log-odds are linear in x."""
    random = np.random.default_rng(3)
    age = random.integers(18, 80, rows)
    x = random.normal(size=rows).round(2)
    city = random.choice(["Lyon", "Oslo", "Rome"], rows)
    score = ((age - 45) / 20) ** 2 - 1 + 0.6 * x + 0.5 * (city == "Oslo")
    y = 1 * (score + random.logistic(size=rows) > 0)
    return pd.DataFrame({"age": age, "x": x, "city": city, "y": y})


def towns(rows, levels, separating=0):
    """Return a number `x`, a category `town` with this many levels, and a binary target `y`.

    The last `separating` levels have four rows each and no event, which causes separation.
    """
    random = np.random.default_rng(0)
    x = random.normal(size=rows).round(3)
    town = random.integers(0, levels - separating, rows)
    y = 1 * (x + random.normal(0, 0.5, levels)[town] + random.logistic(size=rows) > 0)
    town[: 4 * separating] = np.arange(levels - separating, levels).repeat(4)
    y[: 4 * separating] = 0
    return pd.DataFrame({"x": x, "town": [f"t{code:03}" for code in town], "y": y})


def villages():
    """Return a category `town` with two common levels, and fifty rare ones of four rows each."""
    random = np.random.default_rng(0)
    names = ["Capital", "Port"] * 200 + [f"v{index:02}" for index in range(50)] * 4
    x = random.normal(size=600).round(2)
    town = random.permutation(names)
    y = 1 * (x + (town == "Port") + random.logistic(size=600) > 0)
    return pd.DataFrame({"x": x, "town": town, "y": y})


def frequency_table():
    """Return each combination of three categories once, with its number of cases in Freq."""
    table = pd.DataFrame(product("ab", "xyz", ["no", "yes"]), columns=["arm", "town", "ill"])
    return table.assign(Freq=[90, 12, 75, 30, 41, 9, 60, 45, 38, 52, 20, 17])


def doses():
    """Return a dose-response table, in which `hit` counts events out of `n` trials."""
    return pd.DataFrame(
        {
            "dose": [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4],
            "n": [40, 38, 41, 40, 36, 44, 40, 39],
            "hit": [0, 4, 9, 17, 22, 35, 37, 39],
        }
    )


def visits():
    """Return repeated measurements: sixty subjects, each seen four times."""
    random = np.random.default_rng(0)
    subject = np.arange(60).repeat(4)
    x = random.normal(size=240).round(3)
    score = (x + random.normal(0, 2, 60)[subject] + random.logistic(size=240)).round(2)
    amount = score + random.normal(0, 9, 240).round(2)
    return pd.DataFrame({"id": subject, "x": x, "amount": amount, "y": 1 * (score > 0)})


def accidents(rows=240, seed=0):
    """Return overdispersed counts of `crashes`, which are proportional to the exposure `years`."""
    random = np.random.default_rng(seed)
    speed = random.uniform(30, 90, rows).round(1)
    road = random.choice(["city", "motorway", "rural"], rows)
    years = random.uniform(0.5, 8, rows).round(2)
    rate = np.exp(-1.5 + 0.025 * speed - 0.6 * (road == "motorway") + 0.3 * (road == "rural"))
    crashes = random.poisson(years * rate * random.gamma(4, 1 / 4, rows))
    return pd.DataFrame({"speed": speed, "road": road, "years": years, "crashes": crashes})


def ratings(rows=300, seed=0):
    """Return a `rating` with proportional odds, whose levels are `RATING_LEVELS`."""
    random = np.random.default_rng(seed)
    price = random.uniform(10, 60, rows).round(1)
    wait = random.gamma(4, 3, rows).round(1)
    venue = random.choice(["bar", "cafe", "diner"], rows)
    latent = 0.05 * price - 0.15 * wait + 0.8 * (venue == "cafe") + random.logistic(size=rows)
    rating = np.take(RATING_LEVELS, np.digitize(latent, [-1.2, 0.2, 1.6]))
    return pd.DataFrame({"price": price, "wait": wait, "venue": venue, "rating": rating})


def awkward_names_table():
    """Return a table whose names and levels have special meanings in Markdown, HTML or Plotly."""
    table = customers(120)
    random = np.random.default_rng(1)
    numbers = {name: random.normal(size=120).round(3) for name in AWKWARD_NAMES}
    levels = table.city.map({"Lyon": "<i>a</i>", "Oslo": "=1+1", "Rome": "http://b.example"})
    outcome = table.churn.map({"no": "*no*", "yes": "<img src=x onerror=alert(1)>"})
    return pd.DataFrame(numbers | {":red[c]": levels, "**t**": outcome})


def experiment_on_bytes(data, **settings):
    """Return an experiment on a file with these contents."""
    return Experiment(Source("table.csv", data), Settings(**settings))


def experiment_on_table(table, **settings):
    """Return an experiment on a DataFrame, which it reads from CSV."""
    return experiment_on_bytes(table.to_csv(index=False).encode(), **settings)


def experiment_on_customers(target="churn", **settings):
    """Return an experiment on `customers()`, by default with `CUSTOMER_FEATURES`."""
    settings.setdefault("features", CUSTOMER_FEATURES)
    return experiment_on_table(customers(), target=target, **settings)


def experiment_on_sample(name, **changes):
    """Return an experiment on a built-in sample, with these changes to its settings."""
    sample = find_samples()[name]
    return Experiment(sample.load(), sample.settings).with_settings(**changes)


def experiment_with_test_file(train, test, **settings):
    """Return an experiment on `train` that is tested on `test`, a DataFrame or a file's bytes."""
    experiment = experiment_on_table(train, **settings)
    data = test if isinstance(test, bytes) else test.to_csv(index=False).encode()
    return Experiment(experiment.source, experiment.settings, test_source=Source("test.csv", data))


def dataset_of(table, **settings):
    """Return the `Dataset` that these settings make of a DataFrame."""
    return experiment_on_table(table, **settings).data.dataset


def roles_of(table, **settings):
    """Return the `Roles` that a DataFrame's columns get under these settings."""
    return experiment_on_table(table, **settings).data.roles


def take_action(experiment, phrase):
    """Return the experiment after clicking the first action of the first note with this phrase."""
    note = next(note for note in experiment.data.dataset.notes if phrase in str(note))
    return experiment.with_settings(**changes_for_action(experiment.settings, note.actions[0]))


def notes_text(notes):
    """Return the text of these notes, joined into one string."""
    return " ".join(map(str, notes))


def reloaded_model(experiment):
    """Return the experiment's final model after writing it to a model file and reading it back."""
    return read_model(write_model(experiment.prediction.saved_model).encode())


def score_file(data, saved, **settings):
    """Return a saved model's predictions for a file, given as text or bytes."""
    stream = io.BytesIO(data if isinstance(data, bytes) else data.encode())
    return PredictionTable.from_scorer(FileScorer(saved, stream, Settings(**settings), LOCAL))


def prediction_rows(data, saved, ranked=False, **settings):
    """Return the rows of the CSV of predictions for a file, with its header first."""
    lines = score_file(data, saved, **settings).as_csv(ranked)
    return list(csv.reader(io.StringIO(b"".join(lines).decode())))


def customers_design_matrix(table):
    """Return the customers' design matrix in the file's units, built without logreg."""
    indicators = {f"city={level}": 1.0 * (table.city == level) for level in ("Oslo", "Rome")}
    return pd.DataFrame({"intercept": 1.0, "age": table.age, "income": table.income} | indicators)


def coefficients(model):
    """Return a model's coefficients in the file's units, keyed by term."""
    return model.label_by_term(model.coefficients)


def final_coefficients(experiment):
    """Return the coefficients of an experiment's final fit, keyed by term."""
    return coefficients(experiment.final_model.fit.model)


def decode_chart_array(array):
    """Return the numbers in one of Plotly's base64-encoded arrays."""
    return np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"]).astype(float)
