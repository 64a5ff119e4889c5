"""SQLite exports of Nsight Systems, as `nsys export --type sqlite` writes them."""

from __future__ import annotations

from tensorboard_multiprof.model import Profile
from tensorboard_multiprof.readers.base import Format, Inputs, ReadContext
from tensorboard_multiprof.readers.nsys.export.recognition import FORMAT_NAME, recognise


def _read(inputs: Inputs, context: ReadContext) -> Profile:
    # Listing a logdir needs neither SQLite nor the rest of the reader.
    from tensorboard_multiprof.readers.nsys.export.reader import read_export

    # Any other piece is a report made from this export, and adds nothing to it.
    return read_export(*inputs[0], context)


FORMATS: tuple[Format, ...] = (Format(FORMAT_NAME, "nsys", recognise, _read),)
