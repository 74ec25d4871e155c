"""Saved work gives the same model after the rules for guessing have changed."""

import io
import json
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from logreg.cli import main
from logreg.common.errors import UserError
from logreg.common.source import Source
from logreg.data import level_order, target
from logreg.data.guess import assignment, duplicates, features
from logreg.data.guess.class_codes import ClassEvidence
from logreg.experiment import data as data_stages
from logreg.reading import files, from_source
from logreg.reading.guess import columns, header, single_column
from logreg.reading.parse import cells
from logreg.reading.scales import Scale
from logreg.reading.schema import ColumnFormat
from logreg.session import lesson_editing, persistence, shared_link
from logreg.session.browser_state import LinkContent
from logreg.session.guess_overrides import restore_guesses
from logreg.session.guesses import SETTING_BY_FORMAT_FIELD, find_guesses
from logreg.session.outgoing_link import make_link
from logreg.session.project_file import write_project
from logreg.session.saved_guesses import GUESSED_AGAIN, NOT_RESTORED, use_todays_guesses
from logreg.views.explain.model_comparison import ModelComparisonView
from logreg.views.explain.pinned_models import changes_to_restore_model, pin_model
from tests.data.guess.test_families import claims, ratings
from tests.session.helpers import (
    TABLE,
    csv_file,
    new_session,
    reload_tab,
    show_page,
    stored_in_browser,
)
from tests.session.test_project_file import FIXTURES, document_of, make_project_file
from tests.session.test_sharing import ADDRESS, follow_link, session_with_upload, unpack_fragment
from tests.tables import (
    customers,
    doses,
    experiment_on_customers,
    experiment_on_table,
    final_coefficients,
    frequency_table,
    visits,
)
from tests.ui.helpers import (
    assert_no_exception,
    click,
    open_app,
    page_text,
    session_of,
    settings_of,
    upload,
)

PLAIN = TABLE.drop(columns=["spend"])
IS_TENTH = PLAIN.index % 10 == 0
CODED = PLAIN.assign(age=PLAIN.age.mask(IS_TENTH, -999))
MISSPELT = PLAIN.assign(city=PLAIN.city.mask(IS_TENTH, "OSLO"))
GRADED = PLAIN.assign(age=PLAIN.age // 20)
DATED = PLAIN.assign(
    age=[f"{1 + row % 28}/{1 + row % 12}/2020" for row in range(len(PLAIN))],
)
TICKED = PLAIN.assign(member=np.where(PLAIN.index % 3 == 0, "x", ""))
COPIED = pd.concat([PLAIN[:100]] * 2)


def workbook():
    """Return a workbook whose two sheets both hold a usable table."""
    with pd.ExcelWriter(stream := io.BytesIO()) as writer:
        PLAIN.to_excel(writer, sheet_name="All", index=False)
        PLAIN[:80].to_excel(writer, sheet_name="Some", index=False)
    return Source("mine.xlsx", stream.getvalue())


def change_result(owner, name, change):
    """Return a change of rules that passes each result of a function through `change`."""

    def apply(monkeypatch):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, **kwargs: change(original(*args, **kwargs)))

    return apply


def change_constant(owner, name, value):
    """Return a change of rules that gives a constant another value."""
    return lambda monkeypatch: monkeypatch.setattr(owner, name, value)


def refuse_unless(owner, name, is_allowed):
    """Return a change of rules that makes a stage raise unless `is_allowed(*its arguments)`."""

    def apply(monkeypatch):
        original = getattr(owner, name)

        def refusing(*arguments):
            if not is_allowed(*arguments):
                raise UserError("This is refused.")
            return original(*arguments)

        monkeypatch.setattr(owner, name, refusing)

    return apply


def guess_few_numbers_as_categories(monkeypatch):
    original = single_column.ColumnGuesser.guess
    monkeypatch.setattr(
        single_column.ColumnGuesser,
        "guess",
        lambda self, kind: original(self, kind or ("category" if len(self.counts) < 9 else None)),
    )


def guess_month_first(monkeypatch):
    original = single_column._clear_winner
    monkeypatch.setattr(
        single_column, "_clear_winner", lambda votes: "month" if "day" in votes else original(votes)
    )


def exclude_age(exclusions):
    return exclusions | {"age": features.Exclusion(features.ExclusionReason.ROW_NUMBERS)}


NO_MISSING_CODES = change_result(columns, "find_missing_codes", lambda _: [])
OTHER_POSITIVE = change_result(target, "guess_positive_class", lambda code: 1 - code)
NO_MERGING = change_result(
    single_column, "merge_spellings", lambda result: ({label: label for label in result[0]}, [])
)
NO_GROUP = change_result(assignment, "find_group", lambda _: None)
NO_COUNT = change_result(assignment, "find_count", lambda _: None)
NO_DUPLICATES = change_constant(duplicates, "SYSTEMATIC_SHARE", 1)
OTHER_LEVEL_ORDER = change_result(single_column, "sort_levels", lambda levels: levels[::-1])
OTHER_TARGET = change_result(
    assignment, "rank_targets", lambda ranking: ranking._replace(names=["income", *ranking.names])
)
NEW_MARKER = change_constant(cells, "MISSING_MARKERS", (*cells.MISSING_MARKERS, "Rome"))

# Each is tested in both directions: as a rule that came later, and as one that was dropped.
RULE_CHANGES = {
    "sheet": (workbook(), change_result(files, "rank_sheets", lambda sheets: sheets[::-1])),
    "encoding": (
        csv_file(PLAIN.replace("Rome", "Zürich")),
        change_result(files, "guess_encoding", lambda _: "cp1252"),
    ),
    "header": (csv_file(PLAIN), change_result(header.HeaderFinder, "find_header", lambda _: 1)),
    "kind": (csv_file(GRADED), guess_few_numbers_as_categories),
    "missing code": (csv_file(CODED), NO_MISSING_CODES),
    "missing marker": (csv_file(PLAIN), NEW_MARKER),
    "tick box": (csv_file(TICKED), change_result(columns, "_find_tick_mark", lambda _: None)),
    "spellings": (csv_file(MISSPELT), NO_MERGING),
    "reference": (csv_file(PLAIN), OTHER_LEVEL_ORDER),
    "target": (csv_file(PLAIN), OTHER_TARGET),
    "task": (
        csv_file(GRADED[["income", "city", "age"]].rename(columns={"age": "target"})),
        change_result(assignment, "find_class_evidence", lambda _: ClassEvidence.NAME),
    ),
    "positive": (csv_file(PLAIN), OTHER_POSITIVE),
    "features": (csv_file(PLAIN), change_result(features, "_find_exclusions", exclude_age)),
    "count": (csv_file(frequency_table()), NO_COUNT),
    "trials": (csv_file(doses()), change_result(assignment, "find_trials", lambda _: None)),
    "non-events": (
        csv_file(
            doses()
            .eval("miss = n - hit")
            .drop(columns="n")
            .rename(columns={"hit": "dead", "miss": "alive"})
        ),
        change_result(assignment, "find_non_events", lambda _: None),
    ),
    "count target": (
        csv_file(claims().drop(columns="holders")),
        change_result(assignment, "could_count_events", lambda _: False),
    ),
    "rate": (csv_file(claims()), change_result(assignment, "could_count_events", lambda _: False)),
    "exposure": (csv_file(claims()), change_result(assignment, "find_exposure", lambda _: None)),
    "order": (
        csv_file(ratings()),
        change_result(level_order, "find_scale", lambda scale: scale and Scale(scale.ranked[::-1])),
    ),
    "group": (csv_file(visits()), NO_GROUP),
    "duplicates": (csv_file(COPIED), NO_DUPLICATES),
}


def flat_coefficients(experiment):
    """Return the final coefficients in one flat mapping, even if the model has several classes."""
    return pd.json_normalize(final_coefficients(experiment)).iloc[0].to_dict()


def model_of(session):
    """Return the coefficients that the session's page shows, and the rows that it holds out."""
    experiment = show_page(session)
    coefficients = {
        term: np.round(value, 9).tolist() for term, value in flat_coefficients(experiment).items()
    }
    return coefficients, experiment.data.split.test.lines.tolist()


def project_file(session):
    """Show the session's page, and return its project file."""
    show_page(session)
    return Source("mine.logreg", write_project(session.project))


def reopen(saved):
    """Return a new session that has opened a project file and shown its page."""
    session = new_session()
    session.open_upload(saved)
    show_page(session)
    return session


def old_project(version):
    """Return the project file that an earlier release wrote."""
    return make_project_file(json.loads((FIXTURES / f"project_version_{version}.json").read_text()))


@pytest.mark.parametrize("is_later_rule", [True, False])
@pytest.mark.parametrize("name", RULE_CHANGES)
def test_a_project_keeps_its_model_until_the_new_guesses_are_taken(
    name, is_later_rule, monkeypatch
):
    source, change_rules = RULE_CHANGES[name]
    if not is_later_rule:
        change_rules(monkeypatch)
    author = session_with_upload(source)
    saved_model, saved = model_of(author), project_file(author)
    if is_later_rule:
        change_rules(monkeypatch)
    else:
        monkeypatch.undo()
    new_model = model_of(session_with_upload(source))
    assert new_model != saved_model

    reader = reopen(saved)
    assert model_of(reader) == saved_model
    assert "To keep the same model" in str(reader.project.guess_notice.note)
    saved_again = reopen(project_file(reader))
    assert (model_of(saved_again), saved_again.project.guess_notice) == (saved_model, None)

    use_todays_guesses(reader)
    assert model_of(reader) == new_model
    assert (reader.settings, reader.project.guess_notice) == (author.settings, None)


@pytest.mark.parametrize("name", RULE_CHANGES)
def test_with_the_same_rules_nothing_changes(name):
    author = session_with_upload(RULE_CHANGES[name][0])
    reader = reopen(project_file(author))
    assert (reader.settings, reader.project.guess_notice) == (author.settings, None)


@pytest.mark.parametrize(
    ("change_rules", "overrides"),
    [
        (OTHER_TARGET, {"target": "churn"}),
        (
            refuse_unless(data_stages, "assign_roles", lambda _, settings: settings.independent),
            {"independent": True},
        ),
        (
            refuse_unless(data_stages, "build_dataset", lambda *given: given[2].independent),
            {"independent": True},
        ),
        (
            refuse_unless(from_source, "read_source", lambda _, settings, __: settings.separator),
            {"separator": ","},
        ),
    ],
)
def test_only_what_is_needed_becomes_a_setting_even_after_an_error(
    change_rules, overrides, monkeypatch
):
    author = session_with_upload(csv_file(PLAIN))
    saved_model, saved = model_of(author), project_file(author)
    change_rules(monkeypatch)
    reader = reopen(saved)
    assert reader.settings.differences_from(author.settings) == overrides
    assert model_of(reader) == saved_model


@pytest.mark.parametrize(
    ("income", "stored_format", "factor"),
    [
        ([f"{value / 100:.0f}%" for value in PLAIN.income], {"unit": "fraction"}, 100),
        ([f"{value:,.0f}" for value in PLAIN.income.clip(1000)], {"decimal": ","}, 1000),
    ],
)
def test_a_stored_unit_or_decimal_mark_is_applied(income, stored_format, factor):
    source = csv_file(PLAIN.assign(income=income))
    author = session_with_upload(source)
    slope = final_coefficients(show_page(author))["income"]
    document = document_of(author.project)
    document["guesses"]["0"]["columns"]["income"]["format"] |= stored_format
    reader = reopen(make_project_file(document, data=source.data))
    assert final_coefficients(show_page(reader))["income"] == pytest.approx(factor * slope)


def test_the_order_of_dates_is_kept(monkeypatch):
    author = session_with_upload(csv_file(DATED), features=["age", "income"])
    saved_model, saved = model_of(author), project_file(author)
    guess_month_first(monkeypatch)
    reader = reopen(saved)
    assert (model_of(reader), reader.settings.date_orders) == (saved_model, (("age", "day"),))


def test_every_field_of_a_column_format_is_accounted_for():
    compared_by_own_code = {"kind", "missing", "not_missing", "spellings"}
    without_setting = {"thousands", "accounting", "multipliers", "levels", "codes", "label"}
    assert {field.name for field in fields(ColumnFormat)} == (
        SETTING_BY_FORMAT_FIELD.keys() | compared_by_own_code | without_setting
    )


@pytest.mark.parametrize("change", [{"rows": 299}, {"task": "magic"}, {"target": "gone"}])
def test_guesses_that_no_setting_restores_get_a_note(change):
    author = session_with_upload(csv_file(PLAIN))
    saved_model = model_of(author)
    document = document_of(author.project)
    document["guesses"]["0"] |= change
    reader = reopen(make_project_file(document, data=author.source.data))
    assert str(NOT_RESTORED) in str(reader.project.guess_notice.note)
    assert model_of(reader) == saved_model


def test_saving_computes_nothing_and_works_for_a_file_that_cannot_be_fitted(monkeypatch):
    author = session_with_upload(csv_file(PLAIN.assign(churn="yes")), target="churn")
    show_page(author)
    with monkeypatch.context() as patch:
        patch.delattr(from_source, "read_source")
        author.cache.clear()
        saved = Source("mine.logreg", write_project(author.project))
        assert make_link(author, LinkContent.DATA).fragment
    assert reopen(saved).project.guess_notice is None


def test_guesses_for_earlier_settings_or_other_data_are_not_applied():
    author = session_with_upload(csv_file(PLAIN))
    show_page(author)
    fragment = make_link(author, LinkContent.ADDRESS, ADDRESS).fragment
    reader = follow_link(fragment, csv_file(visits()).data)
    assert (show_page(reader).data.roles.target, reader.project.guess_notice) == ("y", None)

    author.update_settings(target="income")
    reader = reopen(Source("mine.logreg", write_project(author.project)))
    assert (reader.settings, reader.project.guess_notice) == (author.settings, None)


def test_the_levels_of_an_identifier_are_not_stored():
    table = visits().assign(id=lambda rows: "patient-" + rows.id.astype(str))
    author = session_with_upload(csv_file(table))
    assert show_page(author).data.roles.row_roles == {"group": "id"}
    assert "patient" not in json.dumps(document_of(author.project))


def write_lesson(session):
    """Add three steps, of which the second has other features. Return each step's model."""
    models = []
    for changes in ({"l2": 1}, {"features": ["age"]}, {"features": None, "l2": 5}):
        session.update_settings(**changes)
        models.append(model_of(session))
        lesson_editing.add_step(session.project)
    return models


def test_each_step_of_a_lesson_keeps_its_model(monkeypatch):
    author = session_with_upload(csv_file(CODED))
    saved_models = write_lesson(author)
    author.update_settings(target="income")
    show_page(author)
    fragment = make_link(author, LinkContent.DATA).fragment
    assert b'"target":"income"' not in unpack_fragment(fragment)
    NO_MISSING_CODES(monkeypatch)
    OTHER_POSITIVE(monkeypatch)

    # The second step is still unchecked when this is saved again.
    reader = follow_link(fragment)
    for session in (reopen(project_file(reader)), reader):
        for number, saved_model in enumerate(saved_models, start=1):
            session.go_to_lesson_step(number)
            assert model_of(session) == saved_model
            assert session.project.lesson.open_step.matches(session.settings)
    use_todays_guesses(reader)
    assert reader.project.lesson.steps[0] == author.project.lesson.steps[0]
    assert model_of(follow_link(fragment, session=reader)) == saved_models[0]


def test_a_pinned_model_keeps_the_format_of_a_column_that_only_it_uses(monkeypatch):
    author = session_with_upload(csv_file(CODED))
    saved_model = model_of(author)
    author.project.pinned_models.append(pin_model(show_page(author)))
    author.update_settings(features=["income"])
    saved = project_file(author)
    NO_MISSING_CODES(monkeypatch)

    reader = reopen(saved)
    use_todays_guesses(reader)
    assert reader.project.pinned_models == author.project.pinned_models
    reader = reopen(saved)
    (pinned,) = reader.project.pinned_models
    assert ModelComparisonView(show_page(reader), [pinned]).tables()
    reader.update_settings(**changes_to_restore_model(reader.settings, pinned))
    assert model_of(reader) == saved_model


def test_work_in_the_browser_keeps_its_model_after_an_upgrade(monkeypatch):
    author = session_with_upload(csv_file(CODED))
    saved_model = model_of(author)
    NO_MISSING_CODES(monkeypatch)
    assert model_of(reload_tab(author)) == saved_model


def test_a_link_without_data_names_nothing_but_notices_a_change(monkeypatch):
    author = session_with_upload(csv_file(MISSPELT.assign(age=CODED.age)))
    lesson_editing.add_step(author.project)
    show_page(author)
    fragment = make_link(author, LinkContent.NO_DATA).fragment
    assert json.loads(unpack_fragment(fragment))["guesses"]["0"].keys() == {"digest", "checksum"}

    def notice_after_upload():
        """Follow the link, upload a wrong file and then the right one, and return the notice."""
        reader = follow_link(fragment)
        for source in (csv_file(customers(9), "other.csv"), author.source):
            reader.open_upload(source)
            show_page(reader)
        return reader.project.guess_notice

    assert notice_after_upload() is None
    OTHER_POSITIVE(monkeypatch)
    assert notice_after_upload().note == NOT_RESTORED


def test_guesses_do_not_make_a_link_too_long(monkeypatch):
    wide = pd.DataFrame(np.random.default_rng(0).integers(9, size=(30, 40))).add_prefix("x")
    author = session_with_upload(csv_file(wide))
    show_page(author)
    length = len(make_link(author, LinkContent.DATA).fragment)
    monkeypatch.setattr(shared_link, "MAX_FRAGMENT_LENGTH", length - 1)
    assert b"checksum" in unpack_fragment(make_link(author, LinkContent.DATA).fragment)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_an_older_project_opens_with_a_note_until_it_is_saved_again(version):
    reader = reopen(old_project(version))
    reader.update_settings(l2=3)
    show_page(reader)
    assert reader.project.guess_notice.note == GUESSED_AGAIN
    assert reopen(project_file(reader)).project.guess_notice is None


@pytest.mark.parametrize(
    ("table", "task", "references"),
    [(claims(), "linear", ["east"]), (ratings(), "multinomial", ["High"])],
)
def test_an_older_project_keeps_its_family_and_its_order_of_levels(table, task, references):
    author = session_with_upload(csv_file(table))
    todays_model = model_of(author)
    stored = stored_in_browser(author) | {"is_return": True}
    for entry in stored["work"]["shelf"]:
        entry["project"]["version"] = 4
        del entry["project"]["guesses"]
    reader = reload_tab(author, lambda _: stored)

    dataset = show_page(reader).data.dataset
    assert dataset.target.family.name == task
    assert list(dataset.target.classes) == sorted(dataset.target.classes)
    assert [feature.name for feature in dataset.features] == list(table.columns[:-1])
    assert [feature.levels[0] for feature in dataset.features if feature.levels] == references
    use_todays_guesses(reader)
    assert model_of(reader) == todays_model


def test_a_project_of_version_5_gives_the_model_that_it_was_saved_with():
    expected = final_coefficients(experiment_on_customers(l2=2, positive="yes"))
    assert final_coefficients(show_page(reopen(old_project(5)))) == pytest.approx(expected)


def test_an_older_link_opens_with_a_note():
    reader = follow_link((FIXTURES / "link_version_3.txt").read_text())
    show_page(reader)
    assert reader.project.guess_notice.note == GUESSED_AGAIN


@pytest.mark.parametrize(("sample", "has_note"), [("penguins", True), ("draw", False)])
def test_older_work_in_the_browser_gets_a_note_when_it_is_first_shown(sample, has_note):
    stored = stored_in_browser(new_session(sample=sample)) | {"is_return": True}
    for entry in stored["work"]["shelf"]:
        entry["project"]["version"] = 4
        del entry["project"]["guesses"]
    upgraded = new_session()
    persistence.restore_from_browser(upgraded, stored, has_query=True)
    reader = reload_tab(upgraded)
    show_page(reader)
    assert (reader.project.guess_notice is not None) == has_note


def test_the_command_keeps_the_model_and_lists_the_notes(monkeypatch, capsys, tmp_path):
    author = session_with_upload(csv_file(CODED))
    path = tmp_path / "mine.logreg"
    path.write_bytes(project_file(author).data)
    expected = final_coefficients(show_page(author))
    NO_MISSING_CODES(monkeypatch)
    assert main(["fit", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["final"]["coefficients"] == pytest.approx(expected)
    assert "missing markers “age = -999”" in result["notes"][0]

    path.write_bytes(old_project(4).data)
    assert main(["fit", str(path)]) == 0
    assert f"- {GUESSED_AGAIN}" in capsys.readouterr().out


def test_the_page_shows_the_notes_with_their_buttons(monkeypatch):
    saved = project_file(session_with_upload(csv_file(PLAIN)))
    OTHER_POSITIVE(monkeypatch)
    app = upload(open_app(), saved.data, saved.name)
    assert "positive class “yes”" in page_text(app)
    assert settings_of(click(app, "Use the new guesses")).positive is None
    assert "guesses differently" not in page_text(app)

    assert "made again" in page_text(upload(app, old_project(4).data, "old.logreg"))
    assert "made again" not in page_text(click(app, "Dismiss"))


def test_pinned_models_arrive_with_a_sample():
    author = new_session()
    author.project.pinned_models.append(replace(pin_model(show_page(author)), l2=3))
    reader = follow_link(make_link(author, LinkContent.DATA).fragment)
    assert reader.project.pinned_models == author.project.pinned_models


def test_the_page_survives_a_change_that_leaves_nothing_to_record():
    app = upload(open_app(), csv_file(PLAIN).data)
    session_of(app).update_settings(where="age > 1000")
    assert "keeps no row" in page_text(assert_no_exception(app.run()))


def test_multinomial_classes_keep_their_order_when_a_new_scale_is_learned(monkeypatch):
    experiment = experiment_on_table(ratings(), target="health", task="multinomial")
    with monkeypatch.context() as patch:
        patch.setattr("logreg.data.level_order.find_scale", lambda levels: None)
        saved = find_guesses(experiment)
    fresh = experiment_on_table(ratings(), target="health", task="multinomial")
    settings, is_exact = restore_guesses(fresh, saved)
    assert is_exact
    assert replace(fresh, settings=settings).data.dataset.target.classes[0] == "Fair"
