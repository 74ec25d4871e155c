"""The dashboard: `streamlit run app.py`."""

from logreg.ui.page import navigate

navigate()
