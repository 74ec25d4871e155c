"""The Share dialog, which gives a link, its QR code or an iframe, and holds the lesson editor."""

from functools import partial
from html import escape
from urllib.parse import urlsplit

import segno
import streamlit as st

from logreg.common.errors import UserError
from logreg.session.browser_state import LinkContent, ShareTab
from logreg.session.outgoing_link import describe_link_content, link_content_options, make_link
from logreg.session.session import Session
from logreg.session.shared_link import check_address
from logreg.ui import controls, lesson_editor, live, show
from logreg.ui.hosting.workspaces import scheduled_workspace

TAB_LABELS = {
    ShareTab.LINK: "Link",
    ShareTab.QR_CODE: "QR code",
    ShareTab.IFRAME: "Course page",
    ShareTab.LESSON: "Lesson",
}
CONTENT_LABELS = {
    LinkContent.NO_DATA: "No data",
    LinkContent.DATA: "The data",
    LinkContent.ADDRESS: "The data's address",
}
LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
# Lengths of a URL, in characters.
MAX_CHAT_LENGTH = 2000
DENSE_QR_LENGTH = 800
MAX_QR_LENGTH = 2900


def show_button(session: Session, type: show.ButtonType = "secondary") -> None:
    """Show the button that opens the dialog."""
    st.button(
        "Share",
        key=f"share-{type}",
        type=type,
        icon=":material/share:",
        on_click=partial(setattr, session.browser.share_dialog, "tab", ShareTab.LINK),
    )


def show_dialog(session: Session) -> None:
    """Show the dialog over the page."""
    close = partial(setattr, session.browser.share_dialog, "tab", None)
    dialog = st.dialog("Share", width="medium", on_dismiss=close)(_show_contents)
    dialog(session)


def _show_contents(session: Session) -> None:
    """Show the dialog's tabs and the open one. Streamlit reruns this without the page behind it."""
    state = session.browser.share_dialog
    st.segmented_control(
        "Share as",
        list(TAB_LABELS),
        format_func=TAB_LABELS.__getitem__,
        required=True,
        label_visibility="collapsed",
        **controls.bind_attribute("share-tab", state, "tab"),
    )
    with scheduled_workspace(session), st.container():
        try:
            if state.tab == ShareTab.LESSON:
                lesson_editor.show_editor(session)
            else:
                _show_link(session)
        except UserError as error:
            show.banner(error.message, "error")
    live.save_from_dialog()


def _show_link(session: Session) -> None:
    """Ask what the link should carry, say what it reveals, and show it in the open tab's form."""
    state = session.browser.share_dialog
    content = _choose_content(session)
    if content is LinkContent.ADDRESS:
        st.text_input(
            "Address of this file, or of its saved project",
            placeholder="https://…",
            **controls.bind_attribute("share-address", state, "address"),
        )
        if not state.address.strip():
            show.caption("Put it on the web, and give the address of the file itself.")
            return
    link = make_link(session, content, state.address.strip())
    description = describe_link_content(session, content)
    show.banner(description, "info" if content is LinkContent.NO_DATA else "warning")

    server_url = _choose_server_url(session)
    url = link.url(server_url)
    if state.tab == ShareTab.QR_CODE:
        _show_qr_code(url)
    elif state.tab == ShareTab.IFRAME:
        caption = "Paste this into the page's HTML. It shows Train alone."
        _show_text_to_copy(link.iframe_html(server_url), caption)
    else:
        caption = f"{len(url):,} characters."
        if len(url) > MAX_CHAT_LENGTH:
            caption += " Some chats cut a link this long. A course page or a document will not."
        _show_text_to_copy(url, caption)


def _choose_content(session: Session) -> LinkContent:
    """Return what the link will carry, and let the user choose if there are several options."""
    state = session.browser.share_dialog
    options = link_content_options(session)
    content = next((option for option in options if option == state.content), options[0])
    if len(options) > 1:
        st.radio(
            "Beside the settings, the link carries",
            options,
            format_func=CONTENT_LABELS.__getitem__,
            horizontal=True,
            **controls.bind("share-content", content, partial(setattr, state, "content")),
        )
    return content


def _choose_server_url(session: Session) -> str:
    """Return the URL of the server that the link should point to.

    That is this server, unless it is local. Then the user may name another, since any logreg
    server can open any link.
    """
    page_url = (st.context.url or "").removesuffix("/")
    this_server = page_url.removesuffix(f"/{session.project.page}")
    if urlsplit(this_server).hostname not in LOCAL_HOSTS:
        return this_server
    st.text_input(
        "It opens on this computer only. For others, give the address of a hosted logreg",
        placeholder=this_server,
        **controls.bind_attribute("share-server", session.browser, "public_server_url"),
    )
    typed_url = session.browser.public_server_url.strip()
    if typed_url:
        check_address(typed_url)
    without_query = typed_url.partition("#")[0].partition("?")[0]
    return without_query.rstrip("/") or this_server


def _show_text_to_copy(text: str, caption: str) -> None:
    """Show `text` in a code box, above a Copy button and a caption."""
    st.code(text, language=None)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        live.copy_button("share", "", text, in_dialog=True)
        show.caption(caption)


def _show_qr_code(url: str) -> None:
    """Show `url` as a QR code, or raise a `UserError` if it is too long for one."""
    if len(url.encode()) > MAX_QR_LENGTH:
        raise UserError(
            "This link has {length:,} characters, and a QR code holds about {limit:,}. One that "
            "carries the data's address, or no data, is shorter.",
            length=len(url),
            limit=MAX_QR_LENGTH,
        )
    # The lowest level of error correction leaves the most room for the link.
    image_uri = segno.make_qr(url, error="l").svg_data_uri(light="white", omitsize=True)
    image = f'<img alt="The link as a QR code" src="{escape(image_uri)}">'
    st.html(f'<button type="button" class="lr-qr">{image}</button>')
    caption = "Click it to fill the screen."
    if len(url) > DENSE_QR_LENGTH:
        caption += " It is dense, so it may scan only from nearby."
    show.caption(caption)
