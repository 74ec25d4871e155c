"""These helpers do what a user does in the browser. Most return once the page has settled."""

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from benchmarks.servers import screen_position

MAIN = '[data-testid="stMain"]'
SIDEBAR = '[data-testid="stSidebar"]'
POPOVER = '[data-testid="stPopoverBody"]'
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def widget(page, name):
    """Return the locator of one of our own widgets, such as a chart, a slider or a readout."""
    return page.locator(f'.lr-widget[data-name="{name}"]')


def settle(page, drawn=True):
    """Wait until the server has answered all that was sent, and the answer has been drawn.

    With `drawn=False`, do not wait for our own widgets. settle.js makes the decision.
    """
    try:
        page.wait_for_function("options => window.hasSettled(options)", arg={"drawn": drawn})
    except PlaywrightTimeout as error:
        error.add_note(f"The page did not settle: {page.evaluate('window.describeSettling()')}")
        raise


def wait_for_paint(page):
    """Wait until the browser has handled all input so far, and has painted what it caused."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def wait_for_run(page):
    """Wait until the Train page shows a finished run, and return the page."""
    expect(widget(page, "scores")).to_contain_text("scikit-learn")
    page.wait_for_selector('[data-name="scatter"] .point')
    settle(page)
    return page


def block_requests(page):
    """Silently drop all that the page sends to the server from now on."""
    page.evaluate("() => { WebSocket.prototype.send = () => {}; }")


def start_upload(page, table, name="mine.csv", within=SIDEBAR):
    """Give a dataframe or bytes to the first uploader `within` a selector, and do not wait."""
    content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
    file = {"name": name, "mimeType": "text/csv", "buffer": content}
    page.locator(f"{within} input[type=file]").first.set_input_files(file)


def upload(page, table, name="mine.csv", within=SIDEBAR):
    """Upload a dataframe or bytes with the first uploader `within` a selector."""
    start_upload(page, table, name, within)
    settle(page)


def go_to(page, title):
    """Open another page of the dashboard from the navigation bar."""
    page.get_by_role("link", name=title).first.click()
    settle(page)


def click(page, label):
    page.get_by_role("button", name=label, exact=True).click()
    settle(page)


def open_tab(page, title):
    page.get_by_role("radio", name=title).click()
    settle(page)


def open_from_menu(page, menu, title):
    """Open the menu with this label, and click its item `title`."""
    if menu == "More":  # Its label changes to the title of the open panel.
        page.locator(".st-key-more").get_by_role("button").click()
    else:
        page.get_by_role("button", name=menu).click()
    page.get_by_role("menuitem", name=title).click()
    settle(page)


def choose_option(page, label, option):
    """Choose an option in the select box with this label."""
    field = page.get_by_role("combobox", name=label, exact=True)
    field.scroll_into_view_if_needed()
    settle(page)  # Any scrolling, as when a section unfolds, would close the list.
    field.click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def number_input(page, label):
    """Return the locator of Streamlit's number input with this label."""
    return page.get_by_role("spinbutton", name=label, exact=True)


def enter_number(page, label, text):
    """Type in Streamlit's number input with this label, and press Enter."""
    number_input(page, label).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def type_slider_value(page, name, text):
    """Type in the text box of one of our sliders and press Enter, but do not wait."""
    widget(page, name).get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def trace_x(page, chart, uid):
    """Return the encoded x values that Plotly was last given for one trace of a chart."""
    script = "(chart, uid) => chart.data.find(trace => trace.uid === uid).x.bdata"
    return widget(page, chart).evaluate(script, uid)


def wait_for_trace_change(page, chart, uid, old_x):
    """Wait until `trace_x` is no longer `old_x`."""
    page.wait_for_function(
        "([chart, uid, oldX]) => chart.data.find(trace => trace.uid === uid).x.bdata !== oldX",
        arg=[widget(page, chart).element_handle(), uid, old_x],
    )


def drag_slider(page, name, fraction):
    """Press one of our sliders and drag it to a fraction of its width, without letting go."""
    bounds = widget(page, name).get_by_role("slider").bounding_box()
    y = bounds["y"] + bounds["height"] / 2
    page.mouse.move(bounds["x"] + bounds["width"] * (fraction + 0.1), y)
    page.mouse.down()
    page.mouse.move(bounds["x"] + bounds["width"] * fraction, y, steps=5)


def zoom_in(page, chart, left, right):
    """Drag a zoom rectangle between these distances, in pixels, from the chart's left edge."""
    bounds = widget(page, chart).bounding_box()
    page.mouse.move(bounds["x"] + left, bounds["y"] + 100)
    page.mouse.down()
    page.mouse.move(bounds["x"] + right, bounds["y"] + 250, steps=3)
    page.mouse.up()


def stroke(page, *points, let_go=True):
    """Drag the mouse through these points of the scatter, which are in the data's units."""
    start, *positions = (screen_position(page, "scatter", *point) for point in points)
    page.mouse.move(*start)
    page.mouse.down()
    for position in positions:
        page.mouse.move(*position, steps=8)
    if let_go:
        page.mouse.up()
        settle(page)


def download(page, label, folder):
    """Click a download button, save the file in `folder`, and return its path."""
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path
