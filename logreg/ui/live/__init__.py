"""This package is our Streamlit component: widgets that the browser updates in place.

Streamlit's own slider sends nothing until it is released, and its chart is rebuilt on every change.
Ours stream values during a drag and keep their zoom.

- `widgets` places charts, sliders and readouts on the page. Most of them start out empty.
- `channel` sends the scenes that fill them by name, and receives the browser's requests.
- `component` mounts both, and static/ holds the JavaScript and the CSS. Start at static/main.js.
"""

from logreg.ui.live.channel import Channel, save_from_dialog, serialize_frames
from logreg.ui.live.component import stylesheet
from logreg.ui.live.widgets import (
    chart,
    copy_button,
    link_loader,
    new_tab_link,
    readout,
    replay_controls,
    slider,
    storage_warning,
    theta_input,
    toolbar,
)

__all__ = [
    "Channel",
    "chart",
    "copy_button",
    "link_loader",
    "new_tab_link",
    "readout",
    "replay_controls",
    "save_from_dialog",
    "serialize_frames",
    "slider",
    "storage_warning",
    "stylesheet",
    "theta_input",
    "toolbar",
]
