"""Builds sessions as the dashboard would, for the tests of logreg.session."""

import json

from logreg.common.cache import Cache
from logreg.common.limits import HOSTED
from logreg.common.source import Source
from logreg.common.workspace import Workspace
from logreg.session.persistence import restore_from_browser, save_for_browser
from logreg.session.query_link import read_query
from logreg.session.samples import find_samples
from logreg.session.saved_guesses import check_guesses
from logreg.session.session import Session
from tests.tables import customers

TABLE = customers().drop(columns=["tier"])


def csv_file(table=TABLE, name="mine.csv"):
    """Return a dataframe as an uploaded CSV file."""
    return Source(name, table.to_csv(index=False).encode())


def new_session(limits=HOSTED, **query):
    """Return the session of a user who has arrived by a URL with this query."""
    session = Session(find_samples(), limits, Cache())
    link = read_query({name: [value] for name, value in query.items()}, session.samples)
    session.open_query_link(link)
    return session


def show_page(session):
    """Return the experiment that a page would show, and record its guesses and its target."""
    check_guesses(session.project, Workspace(session.limits, session.cache))
    experiment = session.make_experiment().without_invalid_settings()
    session.shown_target = experiment.data.roles.target
    return experiment


def stored_in_browser(session):
    """Return what the browser would store of a session, after a round trip through JSON."""
    return json.loads(json.dumps(save_for_browser(session)))


def reload_tab(session, alter_stored=lambda stored: stored):
    """Return the new session after a reload. `alter_stored` can change what the browser offers."""
    stored = alter_stored(stored_in_browser(session))
    reloaded = new_session(**{name: values[0] for name, values in session.url_query.items()})
    restore_from_browser(reloaded, stored, has_query=True)
    return reloaded
