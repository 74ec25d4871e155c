"""The Share dialog: a link, its QR code, a frame for a course page, and a lesson."""

from functools import partial
from html import escape
from urllib.parse import urlsplit

import segno
import streamlit as st

from logreg.common.errors import UserError
from logreg.session.outgoing_link import (
    CARRIES,
    ELSEWHERE,
    NOTHING,
    describe_link_content,
    link_content_options,
    make_link,
)
from logreg.session.session import Session
from logreg.session.shared_link import check_address
from logreg.ui import controls, lesson_editor, live, show
from logreg.ui.hosting.workspaces import scheduled_workspace

TABS = {"link": "Link", "qr": "QR code", "frame": "Course page", "lesson": "Lesson"}
LONG_FOR_A_CHAT, DENSE_QR, LONGEST_QR = 2000, 800, 2900  # letters


def show_button(visitor: Session, type: show.ButtonType = "secondary") -> None:
    st.button(
        "Share", key=f"share-{type}", type=type, icon=":material/share:",
        on_click=setattr, args=(visitor.browser.share_dialog, "tab", "link"),
    )  # fmt: skip


def show_dialog(visitor: Session) -> None:
    close = partial(setattr, visitor.browser.share_dialog, "tab", None)
    st.dialog("Share", width="medium", on_dismiss=close)(_tabs)(visitor)


def _tabs(visitor: Session) -> None:
    """Streamlit runs it again by itself, without the page, until the dialog is closed."""
    sharing = visitor.browser.share_dialog
    st.segmented_control(
        "Share as", list(TABS), format_func=TABS.__getitem__, required=True,
        label_visibility="collapsed", **controls.bind_attribute("share-tab", sharing, "tab"),
    )  # fmt: skip
    with scheduled_workspace(visitor), st.container():
        try:
            (lesson_editor.show_editor if sharing.tab == "lesson" else _lay_out)(visitor)
        except UserError as error:
            show.banner(error.message, "error")
    with st.container(key="offstage-share"):
        live.save_from_dialog()


def _lay_out(visitor: Session) -> None:
    sharing, options = visitor.browser.share_dialog, link_content_options(visitor)
    carries = sharing.carries if sharing.carries in options else options[0]
    if options[1:]:
        binding = controls.bind("share-carries", carries, partial(setattr, sharing, "carries"))
        st.radio(
            "Beside the settings, the link carries", options, format_func=CARRIES.__getitem__,
            horizontal=True, **binding,
        )  # fmt: skip
    if carries == ELSEWHERE:
        st.text_input(
            "Address of this file, or of its saved project", placeholder="https://…",
            **controls.bind_attribute("share-address", sharing, "address"),
        )  # fmt: skip
        if not sharing.address.strip():
            return show.caption("Put it on the web, and give the address of the file itself.")
    link = make_link(visitor, carries, sharing.address.strip())
    show.banner(
        describe_link_content(visitor, carries), "info" if carries == NOTHING else "warning"
    )
    url = link.url(home := _home(visitor))
    if sharing.tab == "qr":
        return _qr_code(url)
    if sharing.tab == "frame":
        return _text_to_copy(
            link.iframe_html(home), "Paste this into the page's HTML. It shows Train alone."
        )
    long = " Some chats cut a link this long. A course page or a document will not."
    return _text_to_copy(url, f"{len(url):,} characters." + long * (len(url) > LONG_FOR_A_CHAT))


def _home(visitor: Session) -> str:
    """Any server opens a link, so one that is made on this computer can name another."""
    home = (st.context.url or "").removesuffix("/").removesuffix(f"/{visitor.project.page}")
    if urlsplit(home).hostname not in ("localhost", "127.0.0.1", "::1"):
        return home
    st.text_input(
        "It opens on this computer only. For others, give the address of a hosted logreg",
        placeholder=home, **controls.bind_attribute("share-home", visitor.browser, "home"),
    )  # fmt: skip
    if given := visitor.browser.home.strip():
        check_address(given)
    return given.partition("#")[0].partition("?")[0].rstrip("/") or home


def _text_to_copy(text: str, caption: str) -> None:
    st.code(text, language=None)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        live.copy_button("share", "", text, in_dialog=True)
        show.caption(caption)


def _qr_code(url: str) -> None:
    if len(url.encode()) > LONGEST_QR:
        raise UserError(
            f"This link has {len(url):,} characters, and a QR code holds about {LONGEST_QR:,}. "
            "One that carries the data's address, or no data, is shorter."
        )
    picture = segno.make_qr(url, error="l").svg_data_uri(light="white", omitsize=True)
    image = f'<img alt="The link as a QR code" src="{escape(picture)}">'
    st.html(f'<button type="button" class="lr-qr">{image}</button>')
    dense = " It is dense, so it may scan only from nearby." * (len(url) > DENSE_QR)
    show.caption(f"Click it to fill the screen.{dense}")
