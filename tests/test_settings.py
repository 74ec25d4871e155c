import pytest

from logreg.common.errors import UserError
from logreg.settings import SPECS, RunSettings, Settings


@pytest.mark.parametrize(
    "bad",
    [
        {"learning_rate": 0},
        {"learning_rate": float("nan")},
        {"iterations": 10**9},
        {"iterations": 2.5},
        {"degree": None},
        {"l2": -1},
        {"test_size": 1},
        {"solver": "magic"},
        {"intercept": "maybe"},
        {"features": "age"},
        {"interactions": [["age"]]},
    ],
)
def test_a_bad_value_is_refused_by_its_label(bad):
    (name,) = bad
    with pytest.raises(UserError) as refusal:
        Settings(**bad)
    assert SPECS[name].label in str(refusal.value)


def test_equal_choices_are_one_hashable_value():
    typed = Settings(l2=1, iterations=5.0, features=["a", "b", "a"], interactions=[["a", "b"]])
    clean = Settings(l2=1.0, iterations=5, features=("a", "b"), interactions=(("a", "b"),))
    assert {typed} == {clean}


def test_a_stage_sees_only_its_own_settings():
    assert Settings(l2=3, learning_rate=0.1, target="y").subset(RunSettings) == RunSettings(
        learning_rate=0.1
    )


def test_what_names_columns_can_be_left_out():
    settings = Settings(target="y", features=["a"], missing=["-9"], degree=3, across="a")
    assert settings.without_file_details() == Settings(degree=3)
