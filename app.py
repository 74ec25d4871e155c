"""The dashboard: `streamlit run app.py`."""

import streamlit as st

from logreg.ui import server

app = st.App(
    server.show, lifespan=server.lifespan, routes=server.routes(), middleware=server.middleware()
)
