import ast
from pathlib import Path
from string import Formatter

import numpy as np
import pytest

from logreg.common.errors import UserError, error_context
from logreg.common.notes import Action, Count, LineNumbers, Listing, Note

ROOT = Path(__file__).parents[2]
NOTE_MAKERS = {"Note", "UserError", "NeedsCutOff", "Cancelled", "OutOfTime"}
NOTE_OPTIONS = {"controls", "actions", "summary"}


@pytest.mark.parametrize(
    ("number", "text"), [(0, "0 rows are"), (1, "1 row is"), (1200, "1,200 rows are")]
)
def test_a_count_chooses_its_wording(number, text):
    assert str(Note("{rows:# row is|# rows are}", rows=Count(number))) == text


@pytest.mark.parametrize(
    ("items", "text"),
    [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcd", "a, b and 2 more")],
)
def test_a_listing_is_shortened_past_its_limit(items, text):
    assert str(Listing(items, limit=3)) == text


def test_line_numbers_keep_only_the_first_few():
    assert str(LineNumbers([7])) == "line 7"
    assert str(LineNumbers(np.arange(2, 2002))) == "lines 2, 3, 4, 5 and 1,996 more"


def test_braces_in_a_value_stay_text():
    note = Note("There is no column “{name}”.", name="{0.__class__} {")
    assert str(Note.join(note, Note("Try again."))) == (
        "There is no column “{0.__class__} {”. Try again."
    )


def test_joining_notes_keeps_their_controls_and_actions():
    fill = Action(Note("Fill"), {"fill": True})
    first = Note("One.", controls=["fill", "target"], actions=[fill])
    joined = Note.join(first, Note("Two.", controls=["target", "task"]))
    assert joined.controls == ("fill", "target", "task")
    assert joined.actions == (fill,)


def test_an_error_context_comes_before_the_message():
    context = Note("The test file cannot be used.", controls=["test_file"])
    with pytest.raises(UserError) as caught, error_context(context):
        raise UserError("It has {count} rows.", count=0, controls=["sheet"])
    assert str(caught.value) == "The test file cannot be used. It has 0 rows."
    assert caught.value.message.controls == ("test_file", "sheet")


def calls_that_make_a_note():
    """Yield the place and the syntax tree of each call of `Note` or `UserError` in the source."""
    for path in [*ROOT.glob("logreg/**/*.py"), *ROOT.glob("pages/*.py")]:
        if path == ROOT / "logreg/common/notes.py":
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            is_call = isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
            if is_call and node.func.id in NOTE_MAKERS and node.args:
                yield f"{path.relative_to(ROOT)}:{node.lineno}", node


def test_no_template_is_assembled_from_pieces():
    """Such a template could not be translated, and braces in a user's text would break it."""
    assembled = [
        place
        for place, call in calls_that_make_a_note()
        if isinstance(call.args[0], ast.JoinedStr | ast.BinOp)
    ]
    assert not assembled


def test_every_field_of_a_template_has_a_value():
    """A note is formatted only when shown, so a rare one could otherwise fail for a user first."""
    missing = []
    for place, call in calls_that_make_a_note():
        template, given = call.args[0], {keyword.arg for keyword in call.keywords}
        has_unpacked_values = None in given
        if isinstance(template, ast.Constant) and not has_unpacked_values:
            parts = Formatter().parse(template.value)
            fields = {field.partition(".")[0] for _, field, _, _ in parts if field}
            missing += [(place, name) for name in fields - (given - NOTE_OPTIONS)]
    assert not missing
