"""Settings check their values, and their declarations are consistent."""

import pytest

from logreg.common.errors import UserError
from logreg.settings import SPECS, RunSettings, Settings, Sidebar, setting_names
from logreg.settings.spec import setting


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
    with pytest.raises(UserError) as error:
        Settings(**bad)
    assert SPECS[name].label in str(error.value)


def test_equal_choices_are_one_hashable_value():
    typed = Settings(l2=1, iterations=5.0, features=["a", "b", "a"], interactions=[["a", "b"]])
    clean = Settings(l2=1.0, iterations=5, features=("a", "b"), interactions=(("a", "b"),))
    assert {typed} == {clean}


def test_a_stage_sees_only_its_own_settings():
    assert Settings(l2=3, learning_rate=0.1, target="y").subset(RunSettings) == RunSettings(
        learning_rate=0.1
    )


def test_settings_about_the_file_can_be_left_out():
    settings = Settings(target="y", features=["a"], missing=["-9"], degree=3, across="a")
    assert settings.without_file_details() == Settings(degree=3)


def test_a_choice_resets_the_settings_that_depend_on_it():
    settings = Settings(positive="no", threshold=0.2, learning_rate=0.1, degree=2)
    assert settings.with_changes(target="y", solver="adam") == Settings(
        target="y", solver="adam", degree=2
    )


def test_start_weights_are_reset_only_if_the_terms_really_change():
    settings = Settings(start=[1, 2], by_hand=True)
    assert settings.with_changes(degree=1) == settings
    assert settings.with_changes(degree=2) == Settings(degree=2)


@pytest.mark.parametrize(
    "properties",
    [
        {"default": 1},
        {"default": 1, "is_about_file": False, "low": 0, "high": 9},
        {"default": 1, "is_about_file": False, "type": int},
        {"default": False, "is_about_file": False},
        {"default": "", "is_about_file": False, "sidebar": Sidebar.MORE},
    ],
    ids=str,
)
def test_an_incomplete_declaration_fails_at_once(properties):
    with pytest.raises(TypeError):
        setting(label="Patience", help="How long to wait.", **properties)


def test_a_misspelled_name_in_a_declaration_fails_at_once():
    with pytest.raises(ValueError, match="learning_rat"):
        setting_names("learning_rat")
