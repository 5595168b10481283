"""Errors that end the command with one line."""

import contextlib
from collections.abc import Iterator

# What h5py and h5warp raise for a file that is damaged, or beyond them.
FOREIGN_ERRORS = (OSError, RuntimeError, ValueError, KeyError, TypeError, MemoryError)


class Failure(Exception):
    """Its text names the cause, and the way out if there is one."""


class UsageFailure(Failure):
    """The command line is wrong, whatever the files hold."""


def cause_of(error: BaseException) -> str:
    text = error.args[0] if isinstance(error, KeyError) and error.args else error
    return " ".join(str(text).split()) or type(error).__name__


@contextlib.contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Says which file or object an error is about, since HDF5 does not."""
    try:
        yield
    except FOREIGN_ERRORS as error:
        raise Failure(f"{subject}: {cause_of(error)}") from error
