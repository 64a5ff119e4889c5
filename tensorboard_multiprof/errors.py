"""What can be wrong with an input. Each message names the file and the cause."""


class MultiprofError(Exception):
    """Bad input or usage. The message is written for the user and is shown without a traceback."""


class UnrecognisedError(MultiprofError):
    """The path holds no profile of a known format."""


class MalformedError(MultiprofError):
    """The file is of a known format but cannot be read."""


class EmptyError(MultiprofError):
    """The file is of a known format but records nothing."""


class LimitError(MultiprofError):
    """The file is past one of the adjustable limits."""


class UsageError(MultiprofError):
    """A request or command that makes no sense, such as an unknown column or profile."""


class NoSpaceError(MultiprofError):
    """A temporary or cache folder is full. The input is fine, and may be read again later."""


class NotFoundError(UsageError):
    """No such path, profile or run."""


class UnreadableError(MultiprofError):
    """The file cannot be opened or fetched now. A later attempt may succeed."""


class WorkerDiedError(MultiprofError):
    """The process that worked on the profile ended without an answer."""


class InternalError(MultiprofError):
    """A fault in this package rather than in the input."""


class ProfileWarning(UserWarning):
    """Something in a profile was repaired, was left out or may mislead."""
