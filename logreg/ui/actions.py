"""Shows the buttons that carry out the actions of a note or an error."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from logreg.common.notes import Action
from logreg.session.session import Session
from logreg.views import markup
from logreg.views.data import column_formats


def show_action_buttons(session: Session, actions: Sequence[Action], key: str) -> None:
    """Show a button for each action. `key` tells this group apart from others on the page."""
    for index, action in enumerate(actions):
        label_parts = [markup.widget_label(action.column)] if action.column else []
        label_parts.append(str(action.label))
        changes = column_formats.changes_for_action(session.settings, action)
        st.button(
            ": ".join(filter(None, label_parts)),  # some actions have only a column
            key=f"offer-{key}-{index}",
            on_click=partial(session.update_settings, **changes),
        )
