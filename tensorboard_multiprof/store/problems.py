"""Errors as data, so that they can be remembered and can cross from one process to another."""

from __future__ import annotations

from tensorboard_multiprof import errors
from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import ErrorCode, Notice

# Subclasses come before their bases.
_CLASSES: dict[ErrorCode, type[MultiprofError]] = {
    "not-found": errors.NotFoundError,
    "usage": errors.UsageError,
    "unrecognised": errors.UnrecognisedError,
    "malformed": errors.MalformedError,
    "empty": errors.EmptyError,
    "limit": errors.LimitError,
    "unreadable": errors.UnreadableError,
    "no-space": errors.NoSpaceError,
    "worker-died": errors.WorkerDiedError,
    "internal": errors.InternalError,
    "error": MultiprofError,
}
TRANSIENT_CODES = frozenset({"unreadable", "no-space", "worker-died"})
"""Codes of problems that may go away although the file stays the same."""


def escape_surrogates(text: str) -> str:
    """Escapes the surrogates that stand for a file name's non-UTF-8 bytes, which JSON refuses."""
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def as_notice(error: MultiprofError) -> Notice:
    code = next(code for code, kind in _CLASSES.items() if isinstance(error, kind))
    return Notice(code, escape_surrogates(str(error)))


def as_error(notice: Notice) -> MultiprofError:
    kind = next((kind for code, kind in _CLASSES.items() if code == notice.code), MultiprofError)
    return kind(notice.message)


def explain(error: Exception, file_name: str) -> MultiprofError:
    """Whatever went wrong while reading a file, as an error that names the file and the cause."""
    if isinstance(error, MultiprofError):
        return error
    if isinstance(error, MemoryError):
        return errors.UnreadableError(f"{file_name}: there is not enough memory to read it")
    if isinstance(error, OSError) and error.strerror:
        return errors.UnreadableError(f"{file_name}: {error.strerror}")
    return errors.MalformedError(f"{file_name}: cannot be read ({type(error).__name__}: {error})")
