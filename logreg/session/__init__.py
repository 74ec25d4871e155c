"""One user's work, and the ways to save and share it. Nothing here imports Streamlit.

A `Session` holds several `Project`s, of which one is open. A project is a set of files with the
settings chosen for them. It can be written to a project file, packed into a shared link, or stored
in the browser tab, and all three use the document in `project_document.py`. It includes what
was guessed about the file, which `saved_guesses.py` records and restores.
"""
