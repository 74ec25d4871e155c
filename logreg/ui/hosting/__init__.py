"""This package runs the dashboard as a server that many users can share.

- `launcher` starts the server on one person's own computer.
- `server` defines its routes and its start-up, and `assets` serves the JavaScript.
- `session_store` holds each user's `Session`, and frees it after they leave.
- `scheduler` lets one user's work run at a time, and `workspaces` ties an experiment to it.
- `streamlit_internals` is the only module that uses Streamlit's private API.
"""
