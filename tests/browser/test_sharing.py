"""Links carry data, lessons and addresses between servers, and the app works in an iframe."""

import io
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import zxingcpp
from PIL import Image
from playwright.sync_api import expect

from benchmarks import servers
from tests.browser.actions import (
    MAIN,
    click,
    open_from_menu,
    open_tab,
    settle,
    type_slider_value,
    upload,
    wait_for_run,
    widget,
)
from tests.tables import customers

TABLE = customers(120).drop(columns=["tier", "spend"])
CSV = TABLE.to_csv(index=False).encode()
TEXT = "Is **this** <img src=x> a [link](http://a.example)?"
ALLOW_CORS = {"Access-Control-Allow-Origin": "*"}


@pytest.fixture
def site():
    """Start a second site. It serves its `pages`, and lists the paths that it is `asked` for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site_server.asked.append(self.path)
            status, headers, body = site_server.pages.get(self.path, (204, {}, b""))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site_server:
        site_server.pages = {}
        site_server.asked = []
        site_server.host = f"127.0.0.1:{site_server.server_port}"
        # The browser hangs up on a file that is too large.
        site_server.handle_error = lambda *_: None
        threading.Thread(target=site_server.serve_forever).start()
        yield site_server
        site_server.shutdown()


def open_share_dialog(page, carries=None):
    """Upload a file, change a setting, open the dialog, and choose what the link `carries`."""
    upload(wait_for_run(page), CSV)
    type_slider_value(wait_for_run(page), "l2", "3")
    click(page, "Share")
    if carries:
        page.get_by_role("dialog").get_by_text(carries, exact=True).click()
        settle(page)
    return page


def fill_and_leave(page, label, text):
    """Type in a text box and move the focus away, which sends the text."""
    page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("textbox", name=label).blur()
    settle(page)


def shown_link(page):
    """Return the link or the HTML that the Share dialog shows."""
    return page.get_by_role("dialog").locator("code").inner_text()


def open_course_page(visit, site, *frames, name="127.0.0.1"):
    """Open a page of `site` made of these iframes. Return it, and then each iframe's locator."""
    site.pages["/course"] = 200, {"Content-Type": "text/html"}, "".join(frames).encode()
    page = visit(f"http://{name}:{site.server_port}/course", server=None, allowed_host=site.host)
    return page, *(page.frame_locator("iframe").nth(index) for index in range(len(frames)))


def test_a_link_with_data_and_a_lesson_opens_on_a_freshly_started_server(visit, server):
    page = open_share_dialog(visit(permissions=["clipboard-read"]))
    assert shown_link(page) == f"{server.url}/?upload=1&l2=3"
    open_tab(page, "Lesson")
    click(page, "Add this view as a step")
    fill_and_leave(page, "Step 1", TEXT)
    for label in ("Hide auto", "Hide the advice", "Hide “Which rate?”"):
        page.get_by_text(label).click()
        settle(page)  # The answer to one click would overwrite a later click that is on its way.
    page.get_by_role("textbox", name="Answer 1").fill("It is text.")
    for _ in range(2):  # the first leaves the box
        page.keyboard.press("Escape")
        settle(page)
    first = widget(page, "coefficients").inner_text()
    type_slider_value(page, "learning_rate", "500")
    expect(widget(page, "status")).to_contain_text("Diverged")
    open_from_menu(page, "Lessons", "Write your own…")
    click(page, "Add this view as a step")
    page.get_by_role("button", name="Remove", exact=True).first.click()
    click(page, "Put the removed step back")
    open_tab(page, "Link")
    page.get_by_text("The data", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("Whoever has this link has the data")

    with servers.serve(servers.HOSTED) as second:
        page.get_by_role("textbox", name="hosted logreg").fill(second.url)
        page.get_by_role("button", name="Copy", exact=True).click()
        expect(page.get_by_role("dialog").locator("code")).to_contain_text(second.url)
        settle(page)
        link = page.evaluate("navigator.clipboard.readText()")
        assert link == shown_link(page)
        student = wait_for_run(visit(link, server=None))
        assert widget(student, "coefficients").inner_text() == first
        expect(student.locator(".lr-quote")).to_contain_text(
            f"not by logregLesson (1 of 2): {TEXT}"
        )
        expect(student.locator(".lr-quote").locator("img, a, strong")).to_have_count(0)
        assert "It is text." not in student.locator(".lr-quote").inner_text()
        student.get_by_text("Answer", exact=True).click()
        assert "It is text." in student.locator(".lr-quote").inner_text()
        assert "#" not in student.url
        expect(student.get_by_role("button", name="auto")).to_be_hidden()
        click(student, "Next")
        student.reload()
        expect(widget(student, "status")).to_contain_text("Diverged")
        expect(widget(student, "status")).not_to_contain_text("Try")
        student.locator(".st-key-more").get_by_role("button").click()
        expect(student.get_by_role("menuitem", name="Race")).to_be_visible()
        expect(student.get_by_role("menuitem", name="Which rate?")).to_have_count(0)
        student.close()


def test_the_qr_code_reads_as_the_link_and_a_cut_link_says_so(visit):
    page = open_share_dialog(visit(), "The data")
    link = shown_link(page)
    open_tab(page, "QR code")
    page.get_by_role("button", name="The link as a QR code").click()
    page.wait_for_function("document.fullscreenElement")
    settle(page)
    assert zxingcpp.read_barcode(Image.open(io.BytesIO(page.screenshot()))).text == link

    student = visit(link[:-30], server=None)
    expect(student.get_by_role("alert")).to_contain_text("cut short or damaged")
    student.goto(link)  # only the fragment changes
    expect(widget(student, "coefficients")).to_contain_text("income")


def test_an_address_is_fetched_after_a_click_and_a_refusal_has_its_cause(visit, site):
    page = open_share_dialog(visit(), "The data's address")
    fill_and_leave(page, "Address of this file", f"http://{site.host}/week.csv")
    student = visit(shown_link(page), server=None, allowed_host=site.host)
    fetch = student.get_by_role("button", name=f"Fetch from {site.host}")
    expect(fetch).to_be_visible()
    assert not site.asked
    for reply, cause in [
        ((200, {}, CSV), "does not let other sites read"),
        ((404, ALLOW_CORS, b""), "status 404: there is no such file"),
        ((200, ALLOW_CORS | {"Content-Type": "text/html"}, b"<p>"), "sent a web page"),
        ((200, ALLOW_CORS, bytes(11_000_000)), "over this server's limit of 10 MB"),
    ]:
        site.pages["/week.csv"] = reply
        fetch.click()
        expect(student.get_by_role("alert")).to_contain_text(cause)
    site.pages["/week.csv"] = (200, ALLOW_CORS, CSV)
    site.asked = []
    fetch.click()
    expected = widget(page, "coefficients").inner_text()
    expect(widget(student, "coefficients")).to_have_text(expected, use_inner_text=True)
    assert site.asked == ["/week.csv"]


def test_frames_show_train_alone_and_each_keeps_its_own_work(visit, site, server):
    page = open_share_dialog(visit(), "The data")
    open_tab(page, "Lesson")
    for _ in range(2):
        click(page, "Add this view as a step")
    open_tab(page, "Course page")
    sample = f'<iframe src="{server.url}/?frame=1&embed=true" width=1200 height=760></iframe>'
    _, foreign = open_course_page(visit, site, shown_link(page))
    expect(widget(foreign, "coefficients")).to_contain_text("income")
    # A private window, as here, lets only frames of the page's own site keep anything.
    course, lesson_frame, sample_frame = open_course_page(
        visit, site, shown_link(page), sample, name="localhost"
    )
    expect(widget(lesson_frame, "coefficients")).to_contain_text("income")
    widget(lesson_frame, "learning_rate").get_by_role("textbox").fill("500")
    course.keyboard.press("Enter")
    expect(widget(lesson_frame, "status")).to_contain_text("Diverged")
    settle(lesson_frame.owner.element_handle().content_frame())  # The work is then stored.
    course.reload()
    expect(widget(lesson_frame, "status")).to_contain_text("Diverged")
    expect(lesson_frame.get_by_role("link", name="Explain")).to_have_count(0)
    expect(lesson_frame.get_by_test_id("stSidebar")).to_have_count(0)
    lesson_frame.get_by_role("button", name="Next").click()
    expect(lesson_frame.get_by_role("link", name="own tab")).to_have_attribute(
        "href", re.compile("step=2")
    )
    with course.context.expect_page() as opened:
        lesson_frame.get_by_role("link", name="Open in its own tab").click()
    expect(widget(opened.value, "coefficients")).to_contain_text("income")
    expect(opened.value.get_by_text("(2 of 2)")).to_be_visible()
    expect(opened.value.get_by_role("link", name="Explain")).to_be_visible()
    sample_frame.locator(MAIN).scroll_into_view_if_needed()
    expect(widget(sample_frame, "coefficients")).to_contain_text("exam_1")


def test_only_a_server_that_is_set_up_for_frames_takes_uploads_in_one(visit, site, server):
    frame = '<iframe src="{}/?upload=1&frame=1&embed=true" width=1200 height=760></iframe>'
    _, refusing = open_course_page(visit, site, frame.format(server.url))
    expect(refusing.get_by_text("takes no uploads from inside")).to_be_visible()
    expect(refusing.get_by_test_id("stFileUploaderDropzone")).to_be_hidden()
    options = {"SAME_SITE": "none", "PARTITIONED": "true"}
    variables = {f"STREAMLIT_SERVER_XSRF_COOKIE_{name}": value for name, value in options.items()}
    with servers.serve(servers.HOSTED, **variables) as own_server:
        course, taking = open_course_page(visit, site, frame.format(own_server.url))
        file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": CSV}
        taking.locator("input[type=file]").set_input_files(file)
        expect(widget(taking, "coefficients")).to_contain_text("income")
        course.close()
