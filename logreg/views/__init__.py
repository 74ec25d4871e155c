"""Turn an experiment's results into figures, tables and sentences.

There is a folder for each page. The dashboard, the report and the command line all show these
views, so nothing here uses Streamlit. A view gets every slow result from the `Experiment`.

Warnings and notes are `Note` objects. Captions and labels are plain strings, and are empty where
there is nothing to say.
"""
