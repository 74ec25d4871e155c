"""Settings survive a round trip through a URL, and invalid values in one do no harm."""

from urllib.parse import parse_qs, urlencode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logreg.session import samples as samples_module
from logreg.session.query_link import read_query, write_query
from logreg.session.samples import find_samples
from logreg.settings import SPECS, Settings

SAMPLES = find_samples()
NAMES = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8)


def valid_values(spec):
    """Return a Hypothesis strategy for the valid values of a setting."""
    if spec.arity:
        last = st.sampled_from(list(spec.choices)) if spec.choices else NAMES
        item = NAMES if spec.arity == 1 else st.tuples(*[NAMES] * (spec.arity - 1), last)
        return st.lists(item, min_size=1, max_size=3)
    if spec.type is tuple:
        return st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=4)
    if spec.choices:
        return st.sampled_from(list(spec.choices))
    if spec.low is not None:
        return (st.integers if spec.type is int else st.floats)(spec.low, spec.high)
    return st.booleans() if spec.type is bool else NAMES


ANY_SETTINGS = st.fixed_dictionaries(
    {}, optional={name: valid_values(spec) for name, spec in SPECS.items() if name != "edits"}
).map(lambda values: Settings(**values))


def round_trip(query):
    """Return a query after it has been written as a URL and parsed again."""
    return parse_qs(urlencode(query, doseq=True), keep_blank_values=True)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ANY_SETTINGS, st.sampled_from(list(SAMPLES)))
def test_a_link_to_a_sample_gives_back_every_setting(chosen, sample):
    link = read_query(round_trip(write_query(sample, chosen, SAMPLES)), SAMPLES)
    assert (link.sample, link.settings, link.notes) == (sample, chosen, ())


def test_a_link_to_an_upload_says_nothing_of_its_contents():
    texts = {name: spec for name, spec in SPECS.items() if spec.type is str and not spec.choices}
    secrets = {
        name: ["secret", ["secret"], [("secret",) * 2], [("secret",) * 3]][spec.arity]
        for name, spec in texts.items()
        if name != "tab"
    }
    query = write_query(
        None, Settings(**secrets, date_orders=[("secret", "day")], degree=2), SAMPLES
    )
    assert query == {"upload": ["1"], "degree": ["2"]}
    assert read_query(query, SAMPLES).sample is None


@pytest.mark.parametrize(
    "invalid",
    [{"iterations": "1e12"}, {"degree": "99"}, {"l2": "nan"}, {"solver": "x"}, {"fill": "2"}],
)
def test_a_bad_value_falls_back_with_a_note(invalid):
    link = read_query({"seed": ["4"]} | {name: [text] for name, text in invalid.items()}, SAMPLES)
    assert link.settings.differences_from(SAMPLES["exams"].settings) == {"seed": 4}
    assert len(link.notes) == 1


def test_a_link_cannot_name_a_file_outside_the_samples():
    link = read_query({"sample": ["../pyproject"]}, SAMPLES)
    assert link.sample == "exams"
    assert "does not have" in str(link.notes[0])


def test_a_file_put_in_the_folder_becomes_a_sample(tmp_path, monkeypatch):
    (tmp_path / "samples.toml").write_text("")
    (tmp_path / "grades.csv").write_text("hours,passed\n1,no\n")
    monkeypatch.setattr(samples_module, "SAMPLE_FOLDER", tmp_path)
    samples = find_samples()
    assert read_query({"sample": ["grades"]}, samples).sample == "grades"
    assert samples["grades"].load().data.startswith(b"hours")


def test_a_lessons_name_alone_opens_it():
    link = read_query({"lesson": ["least-squares"]}, SAMPLES)
    assert (link.sample, link.settings.start) == ("food_spending", (600, 0))
