"""This module turns whatever a library raises on a damaged file into one message for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from logreg.common.errors import UserError
from logreg.reading.formats.grid import Grid, ProgressCallback


class _CallbackError(BaseException):
    """This carries an exception from a progress callback past every `except Exception`."""


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Replace any unexpected exception in the block with a `UserError` about a damaged file.

    No narrower list of exceptions would do: each library has its own, and lets many others through.
    """
    try:
        yield
    except _CallbackError as wrapper:
        raise wrapper.args[0] from None
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise UserError(
            "This file is damaged, or has a password. Save it again as CSV or .xlsx, without one."
        ) from error


def blocks_reporting_damage(blocks: Iterator[Grid]) -> Iterator[Grid]:
    """Yield the blocks, and report any damage that is found only as they are read."""
    with reporting_damage():
        yield from blocks


def shield_callback(progress: ProgressCallback) -> ProgressCallback:
    """Wrap a progress callback so that `reporting_damage` lets its exceptions through unchanged."""

    def report(fraction: float) -> None:
        """Call the callback, and wrap any exception that it raises."""
        try:
            progress(fraction)
        except Exception as error:
            raise _CallbackError(error) from None

    return report
