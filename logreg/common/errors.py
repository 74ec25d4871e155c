"""The exceptions whose messages users see."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from logreg.common.notes import Note


class UserError(Exception):
    """A problem that the user can put right, with a note that says how.

    The arguments are either a finished `Note`, or those that make one:

        raise UserError("There is no column called “{name}”.", name=name, controls=["target"])
    """

    def __init__(self, message: Note | str, /, **details: Any) -> None:
        if isinstance(message, Note) and details:
            raise TypeError("A finished Note takes no further values or controls.")
        self.message = message if isinstance(message, Note) else Note(message, **details)
        super().__init__(self.message)


class NeedsCutOff(UserError):
    """A numeric target was asked to be two classes. The dashboard then offers a cut-off value."""


class Cancelled(UserError):
    """The user has stopped a long job."""


class OutOfTime(UserError):
    """A job has reached the time limit. It might finish in time on a less busy server."""


# These end a job from outside and say nothing about its input. Only the page layout handles them.
INTERRUPTIONS = (Cancelled, OutOfTime)


@contextmanager
def error_context(context: Note) -> Iterator[None]:
    """Put `context` before the message of any `UserError` in the block, to say what failed."""
    try:
        yield
    except Cancelled:
        raise
    except UserError as error:
        raise type(error)(Note.join(context, error.message)) from error


@contextmanager
def ignoring_user_errors() -> Iterator[None]:
    """Ignore any `UserError` in the block, unless it is a cancellation or a timeout."""
    try:
        yield
    except INTERRUPTIONS:
        raise
    except UserError:
        pass
