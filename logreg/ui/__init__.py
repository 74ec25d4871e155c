"""The Streamlit dashboard: the layout around every page, the sidebar, controls and dialogs.

It shows the state of a `Session` and reports the user's changes to it. `live/` has the charts and
sliders that update in place, and `hosting/` has the server.
"""
