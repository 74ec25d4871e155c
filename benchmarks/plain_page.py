"""Draws the Train page's two figures with plain Streamlit, as a baseline for the benchmarks."""

import gc

import streamlit as st

from logreg.experiment import Experiment
from logreg.session.samples import find_samples
from logreg.views.train.training import TrainingView

if "experiment" not in st.session_state:
    gc.freeze()  # as the dashboard does
    sample = find_samples()["exams"]
    st.session_state.experiment = Experiment(sample.load(), sample.settings)

st.set_page_config(layout="wide")
rate = st.slider("Learning rate", 0.001, 0.1, 0.01, step=0.001, format="%g")
experiment = st.session_state.experiment.with_settings(learning_rate=rate)
figures = TrainingView(experiment).scene(experiment.training.run).figures
for column, (name, figure) in zip(st.columns(2), figures.items(), strict=True):
    column.plotly_chart(figure, height=350, key=name)
