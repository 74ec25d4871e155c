"""The word lists are complete in every language, and match only whole words."""

import re
import tomllib
from pathlib import Path

import pytest

from logreg.reading import vocabulary
from logreg.reading.vocabulary import contains, ends_with, is_one_of, matches, name_to_words

PACKAGE = Path(vocabulary.__file__).parents[1]
SECTIONS = tomllib.loads((PACKAGE / "reading" / "vocabulary.toml").read_text(encoding="utf-8"))
LANGUAGES = [
    "english",
    "chinese",
    "spanish",
    "portuguese",
    "german",
    "french",
    "japanese",
    "korean",
    "russian",
]


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_language_has_the_lists_that_decide_a_model(language):
    needed = {"target", "event", "trait", "yes", "no", "adverse", "nominal", "no_answer"}
    assert needed <= SECTIONS[language].keys()


@pytest.mark.parametrize("language", SECTIONS)
def test_every_list_is_one_that_english_has_and_holds_no_empty_phrase(language):
    assert SECTIONS[language].keys() <= SECTIONS["english"].keys()
    for text in SECTIONS[language].values():
        assert all(phrase.strip() for phrase in text.split(","))


def test_the_code_uses_every_list():
    code = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    assert [name for name in SECTIONS["english"] if not re.search(rf"['\"{{]{name}\b", code)] == []


def test_no_word_means_both_yes_and_no():
    assert not vocabulary.word_set("yes") & vocabulary.word_set("no")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("PassengerId", "passenger id"),
        ("Número_de.Cliente", "numero de cliente"),
        ("是否复发", "是 否 复 发"),
        ("ＩＤ", "id"),
    ],
)
def test_names_are_split_into_plain_words(name, words):
    assert name_to_words(name) == words


def test_only_whole_words_match():
    assert ends_with("SalePrice", "money")
    assert not ends_with("caprice", "money")
    assert contains("has_churned_2020", "event")
    assert not is_one_of("has_churned_2020", "event")
    assert matches("No. of patients", "{number_of} {of} {people}")
