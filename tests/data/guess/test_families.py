"""Counts, rates and ordered levels get their model unasked, and each guess can be undone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from logreg.common.errors import UserError
from tests.reading.guess.test_value_labels import survey_bytes
from tests.tables import (
    dataset_of,
    doses,
    experiment_on_bytes,
    experiment_on_table,
    final_coefficients,
    notes_text,
    roles_of,
    take_action,
)

ROWS = 300
LEVELS = ("Poor", "Fair", "Good", "Very good")


def claims(rate=0.05, exposure="holders", target="claims"):
    """Return counts of claims that are proportional to a fractional number of policy holders."""
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS).round(2)
    area = random.choice(["east", "west"], ROWS)
    holders = random.lognormal(4, 1, ROWS).round(1)
    counts = random.poisson(holders * rate * np.exp(0.3 * x + 0.4 * (area == "west")))
    return pd.DataFrame({"x": x, "area": area, exposure: holders, target: counts})


def ratings(levels=LEVELS):
    """Return a target of four ordered levels, and a feature that is on a scale too."""
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS).round(2)
    stress = random.integers(0, 3, ROWS)
    ranks = np.digitize(x - stress / 2 + random.logistic(size=ROWS), [-2, -0.5, 1])
    return pd.DataFrame(
        {
            "x": x,
            "stress": np.array(["Low", "Medium", "High"])[stress],
            "health": np.array(levels)[ranks],
        }
    )


def with_stray_level():
    table = ratings()
    return table.assign(health=table.health.mask(table.index % 10 == 0, "Don't know"))


def target_of(table, **settings):
    """Return the `Target` made of a table's last column."""
    return dataset_of(table, target=table.columns[-1], **settings).target


def family_of_values(values, name="outcome"):
    x = np.random.default_rng(1).normal(size=len(values)).round(3)
    return target_of(pd.DataFrame({"x": x, name: values})).family.name


def headlines(dataset):
    return notes_text(note.summary for note in dataset.notes if note.summary)


def offered_tasks(table):
    notes = dataset_of(table, target=table.columns[-1]).notes
    actions = [action for note in notes if note.summary for action in note.actions]
    return [action.changes["task"] for action in actions if "task" in action.changes]


@pytest.mark.parametrize(
    ("draw", "family"),
    [
        (lambda random: random.poisson(1.5, ROWS), "poisson"),
        (lambda random: random.negative_binomial(1, 0.05, ROWS), "poisson"),
        (lambda random: random.geometric(0.2, ROWS), "poisson"),
        (lambda random: random.normal(130, 15, ROWS).round(), "linear"),
        (lambda random: random.lognormal(8, 1, ROWS).round(), "linear"),
        (
            lambda random: random.lognormal(5, 1, ROWS).round() * (random.random(ROWS) < 0.3),
            "linear",
        ),
        (lambda random: random.integers(0, 11, ROWS), "linear"),
        (lambda random: random.poisson(1.5, ROWS) - 1, "linear"),
        (lambda random: random.exponential(2, ROWS).round(1), "linear"),
    ],
)
def test_only_whole_numbers_that_are_skewed_from_zero_are_counts(draw, family):
    assert family_of_values(draw(np.random.default_rng(0))) == family


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("sales", "linear"),
        ("number of sales", "poisson"),
        ("age", "linear"),
        ("spend", "linear"),
        ("pain_score", "linear"),
        ("visits_last_year", "poisson"),
        ("class", "multinomial"),
    ],
)
def test_the_name_can_show_that_skewed_numbers_are_not_counts(name, family):
    assert family_of_values(np.random.default_rng(0).poisson(2, ROWS).clip(0, 6), name) == family


def test_the_shape_of_a_count_is_that_of_its_cases_in_a_frequency_table():
    frequencies = [109, 65, 22, 3, 1, 80, 70, 30, 9, 2]
    table = pd.DataFrame({"corps": np.repeat(["a", "b"], 5), "Freq": frequencies})
    dataset = dataset_of(table.assign(kicks=[0, 1, 2, 3, 4] * 2), target="kicks")
    assert (dataset.target.family.name, dataset.cases.case_count) == ("poisson", sum(frequencies))


def test_a_guessed_exposure_gives_the_rate_model_and_is_no_leak():
    table = claims()
    experiment = experiment_on_table(table)
    X = pd.DataFrame({"intercept": 1.0, "x": table.x, "area=west": 1.0 * (table.area == "west")})
    expected = sm.GLM(table.claims, X, sm.families.Poisson(), exposure=table.holders).fit()
    assert final_coefficients(experiment) == pytest.approx(expected.params.to_dict())
    assert "leak" not in notes_text(experiment.data.dataset.notes)


@pytest.mark.parametrize("rate", [0.05, 20])
@pytest.mark.parametrize("name", ["person_years", "months", "z"])
def test_an_exposure_is_found_whatever_its_name_and_the_size_of_the_counts(name, rate):
    assert target_of(claims(rate, exposure=name, target="y")).exposure == name


@pytest.mark.parametrize("name", ["population", "months", "z"])
def test_a_column_that_the_count_is_not_proportional_to_stays_a_feature(name):
    table = claims(exposure=name)
    table[name] = np.random.default_rng(1).permutation(table[name])
    assert name in roles_of(table).features


def test_a_feature_with_a_log_linear_effect_is_no_exposure():
    random = np.random.default_rng(0)
    months = random.uniform(0.5, 6, 2000).round(1)
    table = pd.DataFrame({"months": months, "y": random.poisson(np.exp(0.3 * months))})
    assert roles_of(table).features == ["months"]


def test_an_amount_that_is_proportional_to_another_stays_linear():
    random = np.random.default_rng(0)
    area = random.lognormal(5, 0.6, ROWS).round()
    table = pd.DataFrame({"area": area, "y": (area * random.normal(900, 90, ROWS)).round()})
    assert target_of(table).family.name == "linear"


def test_a_named_exposure_is_used_in_a_table_too_small_to_test_it():
    table = pd.DataFrame(
        {
            "city": np.repeat(["a", "b"], 4),
            "band": ["young", "middle", "old", "oldest"] * 2,
            "pop": [3100, 810, 705, 520, 2900, 1090, 930, 640],
            "cases": [11, 12, 11, 10, 13, 6, 15, 12],
        }
    )
    assert target_of(table).exposure == "pop"


@pytest.mark.parametrize(
    ("settings", "family", "exposure"),
    [
        ({"task": "poisson"}, "poisson", "holders"),
        ({"independent": True}, "poisson", None),
        ({"features": ["x", "holders"]}, "poisson", None),
        ({"excluded": ["holders"]}, "poisson", None),
        ({"features": ["x"]}, "poisson", "holders"),
        ({"task": "linear"}, "linear", None),
    ],
)
def test_the_users_choices_decide_whether_an_exposure_is_guessed(settings, family, exposure):
    target = target_of(claims(), **settings)
    assert (target.family.name, target.exposure) == (family, exposure)


def test_trials_are_an_exposure_only_in_a_poisson_model():
    assert roles_of(doses()).row_roles == {"trials": "n"}
    assert roles_of(doses(), task="poisson").row_roles == {"exposure": "n"}


def test_a_follow_up_time_is_an_exposure_only_in_a_poisson_model():
    random = np.random.default_rng(0)
    time = random.exponential(5, ROWS).round(2) + 0.01
    table = pd.DataFrame({"x": claims().x, "futime": time.clip(0, 6), "death": 1 * (time < 6)})
    assert target_of(table).family.name == "logistic"
    assert target_of(table, task="poisson").exposure == "futime"


def test_counts_that_are_often_both_zero_are_not_events_and_non_events():
    counts = np.random.default_rng(0).poisson(0.8, (ROWS, 2))
    table = pd.DataFrame({"x": claims().x, "novisits": counts[:, 0], "visits": counts[:, 1]})
    assert target_of(table).family.name == "poisson"


def test_the_rate_itself_is_left_out_and_leaks_are_judged_on_rates():
    table = claims(rate=1)
    rates = table.claims / table.holders
    table = table.assign(per_1000=(1000 * rates).round(), premium=(50 + 7 * rates).round(2))
    experiment = experiment_on_table(table, target="claims", exposure="holders")
    assert experiment.data.roles.features == ["x", "area", "premium"]
    assert "“premium” gives the target away" in notes_text(experiment.data.dataset.notes)


def test_each_guess_about_a_rate_is_undone_in_one_click():
    experiment = experiment_on_table(claims())
    for phrase, family in [("is the exposure", "poisson"), ("taken as a count", "linear")]:
        data = take_action(experiment, phrase).data
        assert (data.family.name, data.roles.features) == (family, ["x", "area", "holders"])


def test_a_scale_is_ordinal_and_a_feature_on_one_is_listed_in_its_order():
    experiment = experiment_on_table(ratings(), target="health")
    dataset = experiment.data.dataset
    assert (dataset.target.family.name, dataset.target.classes) == ("ordinal", LEVELS)
    assert [LEVELS[int(rank)] for rank in dataset.y] == list(ratings().health)
    assert dataset.features[1].levels == ("Low", "Medium", "High")
    undone = take_action(experiment, "taken as ordered").data.dataset.target
    assert (undone.family.name, undone.classes) == ("multinomial", LEVELS)


def test_a_number_cut_into_bands_is_ordinal():
    target = dataset_of(ratings(), derive=[("band", "bands(x, -0.5, 0.5)")], target="band").target
    assert (target.family.name, target.classes) == ("ordinal", ("<-0.5", "-0.5 to <0.5", "≥0.5"))


def test_alphabetical_levels_leave_an_ordinal_target_in_order():
    dataset = dataset_of(ratings(), target="health", alphabetical=True)
    assert dataset.target.classes == LEVELS
    assert dataset.features[1].levels == ("High", "Low", "Medium")


def test_a_level_that_is_off_the_scale_is_never_ranked_unasked():
    experiment = experiment_on_table(with_stray_level(), target="health")
    assert experiment.data.family.name == "multinomial"
    assert take_action(experiment, "except for “Don't know”").data.dataset.target.classes == LEVELS
    with pytest.raises(UserError, match="except for “Don't know”"):
        target_of(with_stray_level(), task="ordinal")
    filtered = target_of(with_stray_level(), where='health != "Don\'t know"')
    assert filtered.classes == LEVELS


def test_an_unrecognised_step_is_offered_a_place_and_not_left_out():
    levels = ("Poor", "Middling", "Good", "Very good")
    experiment = experiment_on_table(ratings(levels), target="health")
    assert experiment.data.family.name == "multinomial"
    (note,) = [note for note in experiment.data.dataset.notes if "except for" in str(note)]
    assert [action.changes for action in note.actions] == [{"task": "ordinal"}]
    dataset = take_action(experiment, "except for").data.dataset
    assert (dataset.target.family.name, len(dataset.y)) == ("ordinal", ROWS)
    assert "“Middling” has no known place" in headlines(dataset)


def test_not_sure_is_offered_as_the_middle_of_a_scale_that_has_none():
    levels = ("Very unlikely", "Unlikely", "Not sure", "Likely", "Very likely")
    table = pd.DataFrame({"x": claims().x, "answer": np.resize(levels, ROWS)})
    experiment = experiment_on_table(table, target="answer")
    assert experiment.data.family.name == "multinomial"
    assert take_action(experiment, "except for").data.dataset.target.classes == levels


@pytest.mark.parametrize(
    ("name", "levels", "is_ordered"),
    [
        ("grade", "D|C|B|A", True),
        ("result", "F|D|C|B|A", True),
        ("result", "C|B-|B|B+|A", True),
        ("result", "Stage 0|Stage I|Stage IIa|Stage IIb|Stage IV", True),
        ("tumour_stage", "I|II|III|IV", True),
        ("result", "A|B|C|D", False),
        ("result", "A+|A-|B+|B-", False),
        ("result", "I|II|III", False),
        ("stage", "Type I|Type II|Type III", False),
    ],
)
def test_letters_and_numerals_are_ordered_only_with_evidence(name, levels, is_ordered):
    levels = tuple(levels.split("|"))
    target = target_of(pd.DataFrame({"x": claims().x, name: np.resize(levels, ROWS)}))
    assert target.family.name == ("ordinal" if is_ordered else "multinomial")
    assert target.classes == levels


def test_a_non_answer_is_one_level_whatever_its_apostrophe():
    table = with_stray_level()
    table.loc[::30, "health"] = "Don’t know"
    experiment = experiment_on_table(table, target="health")
    assert experiment.data.dataset.target.classes == (*LEVELS, "Don't know")
    assert take_action(experiment, "except for").data.dataset.target.classes == LEVELS


def test_an_ordinal_model_of_levels_with_no_known_order_says_which_it_takes():
    table = ratings(["tin", "bronze", "silver", "gold"])
    assert target_of(table).family.name == "multinomial"
    notes = dataset_of(table, target="health", task="ordinal").notes
    (warning,) = [note for note in notes if "order" in note.controls]
    assert "bronze → gold → silver → tin" in str(warning.summary)


@pytest.mark.parametrize(
    ("labels", "measure", "family"),
    [
        (["tin", "bronze", "silver", "gold"], "ordinal", "ordinal"),
        (["tin", "bronze", "silver", "gold"], "nominal", "multinomial"),
        (LEVELS[::-1], "scale", "ordinal"),
        ([], "ordinal", "ordinal"),
    ],
)
def test_a_survey_target_keeps_the_order_of_its_codes(labels, measure, family):
    data = survey_bytes(
        ratings([1, 2, 3, 4]),
        {"health": dict(enumerate(labels, 1))} if labels else {},
        variable_measure={"health": measure},
    )
    target = experiment_on_bytes(data, target="health").data.dataset.target
    assert (target.family.name, target.classes) == (family, tuple(labels or "1234"))


@pytest.mark.parametrize(
    ("levels", "tasks"),
    [
        ([1, 2, 3, 4], ["ordinal", "multinomial", "poisson"]),
        ([-1, 0, 1, 2], ["ordinal", "multinomial"]),
    ],
)
def test_a_number_with_few_values_is_offered_the_models_that_suit_it(levels, tasks):
    assert offered_tasks(ratings(levels)) == tasks


@pytest.mark.parametrize(
    ("settings", "corrections"),
    [
        ({"order": LEVELS}, {}),
        ({"order": (*LEVELS, "Superb")}, {"order": LEVELS}),
        ({"order": LEVELS[1:]}, {"order": ()}),
        ({"order": LEVELS[1:], "where": 'health != "Poor"'}, {}),
        ({"exposure": "x"}, {"exposure": None}),
    ],
)
def test_an_order_or_an_exposure_that_no_longer_suits_is_set_aside(settings, corrections):
    experiment = experiment_on_table(ratings(), target="health", **settings)
    assert experiment.data.setting_corrections == corrections


@pytest.mark.parametrize(("value", "every"), [(np.nan, 5), (0, 30)])
def test_a_named_exposure_survives_gaps_and_a_few_zeros(value, every):
    table = claims()
    table.loc[::every, "holders"] = value
    assert target_of(table).exposure == "holders"


def test_a_negative_value_in_a_named_exposure_stops_the_fit():
    table = claims()
    table.loc[5, "holders"] = -1
    with pytest.raises(UserError, match="“holders” is -1 on line 7"):
        target_of(table)


@pytest.mark.parametrize(
    ("name", "is_exposure"),
    [("Exposure (years)", True), ("lead_exposure", False), ("insured_value", False)],
)
def test_a_measurement_that_is_called_an_exposure_stays_a_feature(name, is_exposure):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=ROWS), name: random.uniform(45, 55, ROWS)})
    table["visits"] = random.poisson(np.exp(table.x / 3))
    assert (target_of(table).exposure == name) == is_exposure


@pytest.mark.parametrize(
    ("frequencies", "family"), [((150, 40, 90, 20), "linear"), ((200, 70, 25, 5), "poisson")]
)
def test_a_few_values_with_two_peaks_are_not_a_count(frequencies, family):
    random = np.random.default_rng(0)
    values = np.arange(4).repeat(frequencies)
    table = pd.DataFrame({"x": values + random.normal(size=ROWS), "outcome": values})
    assert target_of(table.sample(frac=1, random_state=0)).family.name == family


def test_a_column_that_nearly_restates_the_count_is_no_exposure():
    random = np.random.default_rng(0)
    born = random.geometric(0.25, 2000) - 1
    table = pd.DataFrame({"x": random.normal(size=2000), "z": born})
    dataset = dataset_of(table.assign(y=random.binomial(born, 0.9)), target="y")
    assert (dataset.target.family.name, dataset.target.exposure) == ("poisson", None)
    assert "proportional" not in notes_text(dataset.notes)


def test_an_unnamed_exposure_stays_when_a_feature_is_removed():
    experiment = experiment_on_table(claims(exposure="z"), target="claims", features=["x"])
    assert experiment.data.dataset.target.exposure == "z"


@pytest.mark.parametrize(
    ("name", "is_exposure"),
    [("exposure2", True), ("pop2010", True), ("risktime", True), ("pop65", False)],
)
def test_an_exposures_name_may_be_numbered_or_run_together(name, is_exposure):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=ROWS), name: random.uniform(45, 55, ROWS)})
    table["visits"] = random.poisson(np.exp(table.x / 3))
    assert (target_of(table).exposure == name) == is_exposure


def test_a_column_named_for_a_unit_of_extent_is_suggested_on_weak_evidence():
    random = np.random.default_rng(0)
    meters = random.lognormal(3, 1, 40).round(1)
    table = pd.DataFrame({"meters": meters, "moths": random.poisson(0.5 * meters**0.4)})
    assert "proportional to “meters”" in headlines(dataset_of(table, target="moths"))


def test_rows_without_exposure_are_counted_under_the_heading():
    table = claims()
    table.loc[::30, "holders"] = 0
    assert "10 rows are left out" in headlines(dataset_of(table, target="claims"))


def test_a_count_is_guessed_as_the_target_before_its_rate():
    table = claims(exposure="population", target="cases")
    table["per 100k"] = (1e5 * table.cases / table.population).round(1)
    roles = roles_of(table)
    assert (roles.target, roles.features) == ("cases", ["x", "area"])


@pytest.mark.parametrize(("cell", "decimal"), [("-1", "."), ("1.5", "."), ("1,5", ",")])
def test_one_bad_cell_in_a_count_is_named_and_can_be_left_out(cell, decimal):
    table = claims().astype({"claims": str})
    table.loc[5, "claims"] = cell
    data = table.to_csv(index=False, sep=";", decimal=decimal).encode()
    experiment = experiment_on_bytes(data, target="claims")
    assert f"{cell} on line 7" in headlines(experiment.data.dataset)
    dataset = take_action(experiment, "looks like a count").data.dataset
    assert (dataset.target.exposure, len(dataset.y)) == ("holders", ROWS - 1)


def test_the_empty_cells_of_a_count_without_zeros_are_offered_as_zeros():
    table = claims(rate=0.02)
    experiment = experiment_on_table(table.replace({"claims": {0: ""}}), target="claims")
    assert list(take_action(experiment, "never 0").data.dataset.y) == list(table.claims)
    marked = dataset_of(table.replace({"claims": {0: "NA"}}), target="claims")
    assert "never 0" not in notes_text(marked.notes)


@pytest.mark.parametrize(
    ("name", "shape", "is_offered"),
    [("tools", 6, True), ("price", 6, False), ("age", 6, False), ("reading", 60, False)],
)
def test_whole_numbers_that_may_be_counts_are_quietly_offered_that_model(name, shape, is_offered):
    values = np.random.default_rng(0).gamma(shape, 6, ROWS).round()
    dataset = dataset_of(pd.DataFrame({"x": claims().x, name: values}), target=name)
    offers = [note for note in dataset.notes if "Poisson" in str(note) and not note.summary]
    assert (dataset.target.family.name, bool(offers)) == ("linear", is_offered)


def test_an_amount_that_grows_with_a_nearly_constant_population_stays_linear():
    random = np.random.default_rng(0)
    population = np.linspace(100_000, 120_000, 40).round()
    employed = random.normal(0.55 * population, 400).round()
    table = pd.DataFrame({"x": random.normal(size=40), "population": population, "y": employed})
    assert target_of(table).family.name == "linear"
