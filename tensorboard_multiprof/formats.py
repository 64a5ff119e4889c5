"""All that a reader in another package needs. See docs/formats/plugins.md.

The package names a `Reader` in the entry point group `tensorboard_multiprof.formats`.
"""

from tensorboard_multiprof.errors import EmptyError, MalformedError
from tensorboard_multiprof.model import (
    Details,
    Device,
    Facts,
    Kind,
    Metric,
    Notice,
    OperatorSummary,
    Profile,
    Summaries,
    TimeSummary,
    Track,
)
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.base import InputFile, ReadContext
from tensorboard_multiprof.readers.io.compression import read_whole
from tensorboard_multiprof.readers.plugins import Match, Reader

__all__ = [
    "Details",
    "Device",
    "EmptyError",
    "EventsBuilder",
    "Facts",
    "InputFile",
    "Kind",
    "MalformedError",
    "Match",
    "Metric",
    "Notice",
    "OperatorSummary",
    "Profile",
    "ReadContext",
    "Reader",
    "Summaries",
    "TimeSummary",
    "Track",
    "read_whole",
]
