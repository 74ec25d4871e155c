"""This module registers our component with Streamlit, and mounts it on the page."""

from functools import cache
from typing import Any

import streamlit as st

from logreg.ui.hosting import assets
from logreg.views import markup

# Streamlit sends this with every mount, so it only loads static/main.js and hands over to it.
COMPONENT_JS = f"""export default async (component) => {{
  {assets.LOAD_SCRIPTS_JS}
  return (await window["{assets.SCRIPTS_URL}"]).render(component);
}}"""


def mount(data: dict[str, Any], **options: Any) -> None:
    """Place the component on the page. `render` in static/main.js receives `data`.

    `options` are Streamlit's for a component, such as `key`, `height` and callbacks.
    """
    # It is registered once per session, so that it belongs to the runtime that serves the session.
    if "component" not in st.session_state:
        st.session_state.component = st.components.v2.component(
            "logreg", js=COMPONENT_JS, isolate_styles=False
        )
    st.session_state.component(data=data, **options)


@cache
def stylesheet() -> str:
    """Return all the dashboard's CSS: that of the views, and then the files in static/."""
    paths = sorted(assets.STATIC_DIR.glob("*.css"))
    return markup.stylesheet() + "".join(path.read_text(encoding="utf-8") for path in paths)
