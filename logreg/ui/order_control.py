"""The control for the order of an ordinal target's levels."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from logreg.session.session import Session
from logreg.settings import SPECS
from logreg.ui import show

MOVES = {"Up": -1, "Down": 1}


def show_order_control(session: Session, levels: Sequence[str]) -> None:
    """Show a popover that lists `levels` from the lowest up, with buttons that move them."""

    def choose(order: Sequence[str]) -> None:
        session.update_settings(order=list(order))

    with st.popover(SPECS["order"].label, width="stretch"):
        show.caption("The lowest level comes first.")
        with st.container(gap="xxsmall", key="level-order"):
            for index, level in enumerate(levels):
                with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
                    st.text(f"{index + 1}. {level}", width="stretch")
                    for label, step in MOVES.items():
                        st.button(
                            label,
                            key=f"order-{label}-{index}",
                            disabled=index + step not in range(len(levels)),
                            on_click=partial(choose, _moved(levels, index, index + step)),
                        )
        with st.container(horizontal=True):
            st.button("Reverse", on_click=partial(choose, levels[::-1]))
            is_chosen = tuple(levels) == session.settings.order
            st.button("Keep this order", on_click=partial(choose, levels), disabled=is_chosen)


def _moved(levels: Sequence[str], old_index: int, new_index: int) -> list[str]:
    """Return the levels with one of them in another place."""
    order = list(levels)
    order.insert(new_index, order.pop(old_index))
    return order
