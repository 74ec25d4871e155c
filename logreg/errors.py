"""The exceptions that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something the user can put right. The message is plain text and says how."""


class Cancelled(UserError):
    """The user has stopped a long job."""


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Puts a sentence before any message from within, to say what it is about."""
    try:
        yield
    except Cancelled:
        raise
    except UserError as error:
        raise UserError(f"{subject} {error}") from error
