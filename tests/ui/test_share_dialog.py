"""The Share dialog and its lesson editor, without a browser."""

from logreg.session.browser_state import ShareTab
from tests.ui.helpers import assert_no_exception, click, open_app, page_text, session_of, upload


def step_texts(app):
    """Return the text of each step of the open project's lesson."""
    return [step.text for step in session_of(app).project.lesson.steps]


def test_the_link_follows_the_choice_of_what_it_carries():
    app = click(upload(open_app(), b"x,y\n1,a\n2,b\n3,a\n4,b\n"), "Share")
    assert "upload=1" in app.code[0].value
    assert_no_exception(app.radio("share-content").set_value("inside").run())
    assert "shared=1#" in app.code[0].value
    assert "Whoever has this link has the data" in page_text(app)


def test_steps_can_be_added_reordered_removed_and_put_back():
    app = open_app()
    session_of(app).browser.share_dialog.tab = ShareTab.LESSON
    app.run()
    for index, text in enumerate(["First", "Second"]):
        click(app, "Add this view").text_area(f"step-text-{index}").set_value(text).run()
    app.button("step-up-1").click().run()
    assert step_texts(app) == ["Second", "First"]
    app.button("step-remove-0").click().run()
    assert step_texts(app) == ["First"]
    assert step_texts(click(app, "Put the removed step back")) == ["Second", "First"]
