"""This file is the dashboard's entry point. Start it with `streamlit run app.py`."""

import streamlit as st

from logreg.ui.hosting import server

app = st.App(
    server.run_app,
    lifespan=server.lifespan,
    routes=server.routes(),
    middleware=server.middleware(),
)
