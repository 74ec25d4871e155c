"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from logreg.ui.hosting import server

app = st.App(
    server.run_app, lifespan=server.lifespan, routes=server.routes(), middleware=server.middleware()
)
