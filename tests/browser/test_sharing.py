"""Links with data, lessons, addresses and frames, between servers of our own."""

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
    part,
    settle,
    trained,
    type_value,
    upload,
)
from tests.tables import customers

TABLE = customers(120).drop(columns=["tier", "spend"])
CSV = TABLE.to_csv(index=False).encode()
TEXT = "Is **this** <img src=x> a [link](http://a.example)?"
OPEN = {"Access-Control-Allow-Origin": "*"}


@pytest.fixture
def site():
    """Another site than localhost. It serves its `pages`, and notes what it is `asked` for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            own.asked.append(self.path)
            status, headers, body = own.pages.get(self.path, (204, {}, b""))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.pages, own.asked, own.host = {}, [], f"127.0.0.1:{own.server_port}"
        own.handle_error = lambda *_: None  # the browser hangs up on a file that is too large
        threading.Thread(target=own.serve_forever).start()
        yield own
        own.shutdown()


def sharing(page, carries=None):
    upload(trained(page), CSV)
    type_value(trained(page), "l2", "3")
    click(page, "Share")
    if carries:
        page.get_by_role("dialog").get_by_text(carries, exact=True).click()
        settle(page)
    return page


def fill(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.get_by_role("textbox", name=label).blur()
    settle(page)


def given(page):
    return page.get_by_role("dialog").locator("code").inner_text()


def in_course_page(visit, site, *frames, name="127.0.0.1"):
    site.pages["/course"] = 200, {"Content-Type": "text/html"}, "".join(frames).encode()
    page = visit(f"http://{name}:{site.server_port}/course", at=None, other=site.host)
    return page, *(page.frame_locator("iframe").nth(at) for at in range(len(frames)))


def test_a_link_with_data_and_a_lesson_opens_on_a_freshly_started_server(visit, server):
    page = sharing(visit(permissions=["clipboard-read"]))
    assert given(page) == f"{server.url}/?upload=1&l2=3"
    open_tab(page, "Lesson")
    click(page, "Add this view as a step")
    fill(page, "Step 1", TEXT)
    for label in ("Hide auto", "Hide the advice", "Hide “Which rate?”"):
        page.get_by_text(label).click()
    page.get_by_role("textbox", name="Answer 1").fill("It is text.")
    for _ in range(2):  # the first leaves the box
        page.keyboard.press("Escape")
        settle(page)
    first = part(page, "coefficients").inner_text()
    type_value(page, "learning_rate", "500")
    expect(part(page, "status")).to_contain_text("Diverged")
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
        assert link == given(page)
        student = trained(visit(link, at=None))
        assert part(student, "coefficients").inner_text() == first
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
        expect(part(student, "status")).to_contain_text("Diverged")
        expect(part(student, "status")).not_to_contain_text("Try")
        student.locator(".st-key-more").get_by_role("button").click()
        expect(student.get_by_role("menuitem", name="Race")).to_be_visible()
        expect(student.get_by_role("menuitem", name="Which rate?")).to_have_count(0)
        student.close()


def test_the_qr_code_reads_as_the_link_and_a_cut_link_says_so(visit):
    page = sharing(visit(), "The data")
    link = given(page)
    open_tab(page, "QR code")
    page.get_by_role("button", name="The link as a QR code").click()
    page.wait_for_function("document.fullscreenElement")
    settle(page)
    assert zxingcpp.read_barcode(Image.open(io.BytesIO(page.screenshot()))).text == link

    student = visit(link[:-30], at=None)
    expect(student.get_by_role("alert")).to_contain_text("cut short or damaged")
    student.goto(link)  # only the fragment changes
    expect(part(student, "coefficients")).to_contain_text("income")


def test_an_address_is_fetched_after_a_click_and_a_refusal_has_its_cause(visit, site):
    page = sharing(visit(), "The data's address")
    fill(page, "Address of this file", f"http://{site.host}/week.csv")
    student = visit(given(page), at=None, other=site.host)
    fetch = student.get_by_role("button", name=f"Fetch from {site.host}")
    expect(fetch).to_be_visible()
    assert not site.asked
    for reply, cause in [
        ((200, {}, CSV), "does not let other sites read"),
        ((404, OPEN, b""), "status 404: there is no such file"),
        ((200, OPEN | {"Content-Type": "text/html"}, b"<p>"), "sent a web page"),
        ((200, OPEN, bytes(11_000_000)), "over this server's limit of 10 MB"),
    ]:
        site.pages["/week.csv"] = reply
        fetch.click()
        expect(student.get_by_role("alert")).to_contain_text(cause)
    site.pages["/week.csv"], site.asked = (200, OPEN, CSV), []
    fetch.click()
    expected = part(page, "coefficients").inner_text()
    expect(part(student, "coefficients")).to_have_text(expected, use_inner_text=True)
    assert site.asked == ["/week.csv"]


def test_frames_show_train_alone_and_each_keeps_its_own_work(visit, site, server):
    page = sharing(visit(), "The data")
    open_tab(page, "Lesson")
    for _ in range(2):
        click(page, "Add this view as a step")
    open_tab(page, "Course page")
    sample = f'<iframe src="{server.url}/?frame=1&embed=true" width=1200 height=760></iframe>'
    _, foreign = in_course_page(visit, site, given(page))
    expect(part(foreign, "coefficients")).to_contain_text("income")
    # A private window, as here, lets only frames of the page's own site keep anything.
    course, own, other = in_course_page(visit, site, given(page), sample, name="localhost")
    expect(part(own, "coefficients")).to_contain_text("income")
    part(own, "learning_rate").get_by_role("textbox").fill("500")
    course.keyboard.press("Enter")
    expect(part(own, "status")).to_contain_text("Diverged")
    course.wait_for_timeout(1500)  # for the work to be kept
    course.reload()
    expect(part(own, "status")).to_contain_text("Diverged")
    expect(own.get_by_role("link", name="Explain")).to_have_count(0)
    expect(own.get_by_test_id("stSidebar")).to_have_count(0)
    own.get_by_role("button", name="Next").click()
    expect(own.get_by_role("link", name="own tab")).to_have_attribute("href", re.compile("step=2"))
    with course.context.expect_page() as opened:
        own.get_by_role("link", name="Open in its own tab").click()
    expect(part(opened.value, "coefficients")).to_contain_text("income")
    expect(opened.value.get_by_text("(2 of 2)")).to_be_visible()
    expect(opened.value.get_by_role("link", name="Explain")).to_be_visible()
    other.locator(MAIN).scroll_into_view_if_needed()
    expect(part(other, "coefficients")).to_contain_text("exam_1")


def test_only_a_server_that_is_set_up_for_frames_takes_uploads_in_one(visit, site, server):
    frame = '<iframe src="{}/?upload=1&frame=1&embed=true" width=1200 height=760></iframe>'
    _, refusing = in_course_page(visit, site, frame.format(server.url))
    expect(refusing.get_by_text("takes no uploads from inside")).to_be_visible()
    expect(refusing.get_by_test_id("stFileUploaderDropzone")).to_be_hidden()
    options = {"SAME_SITE": "none", "PARTITIONED": "true"}
    variables = {f"STREAMLIT_SERVER_XSRF_COOKIE_{name}": value for name, value in options.items()}
    with servers.serve(servers.HOSTED, **variables) as own:
        course, taking = in_course_page(visit, site, frame.format(own.url))
        file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": CSV}
        taking.locator("input[type=file]").set_input_files(file)
        expect(part(taking, "coefficients")).to_contain_text("income")
        course.close()
