"""Reads the JSON that ONNX Runtime writes when `SessionOptions.enable_profiling` is set.

Each `model_run` is a step, and each node that ran is an operator, named by its type.
"""

import json
import re
from itertools import pairwise

import msgspec

from tensorboard_multiprof import formats

STEP = "model_run"
_CONCURRENT_RUN = "model_run on another thread"
_NODE_SUFFIX = "_kernel_time"
_SIGN = re.compile(
    r'"name"\s*:\s*"(model_loading_(uri|array)|session_initialization|SequentialExecutor::Execute)"'
)


class _Arguments(msgspec.Struct):
    op_name: str | None = None
    input_type_shape: list[dict[str, list[int]]] = []


class _Event(msgspec.Struct):
    cat: str
    name: str
    pid: int
    tid: int
    ts: float
    """In microseconds, as is `dur`."""
    dur: float
    args: _Arguments = msgspec.field(default_factory=_Arguments)


def _text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def recognise(file: formats.InputFile, head: bytes) -> formats.Match | None:
    text = _text(head).lstrip()
    return formats.Match() if text.startswith("[") and _SIGN.search(text) else None


def _add(builder: formats.EventsBuilder, events: list[_Event]) -> None:
    labels, details = [], []
    for event in events:
        kind, name, detail = formats.Kind.TIMELINE, event.name, formats.Details()
        if event.cat == "Node" and name.endswith(_NODE_SUFFIX):
            node = name.removesuffix(_NODE_SUFFIX)
            inputs = [pair for each in event.args.input_type_shape for pair in each.items()]
            kind, name = formats.Kind.OPERATOR, event.args.op_name or node
            detail = formats.Details(
                shapes=json.dumps([shape for _, shape in inputs]) if inputs else None,
                input_types=json.dumps([dtype for dtype, _ in inputs]) if inputs else None,
                stack=builder.stack([node]),
            )
        elif name in (STEP, _CONCURRENT_RUN, "SequentialExecutor::Execute"):
            kind = formats.Kind.OPERATOR
        track = formats.Track(process=str(event.pid), thread=str(event.tid))
        labels.append(builder.label(kind, event.cat, name, track))
        details.append(builder.details[detail])
    starts = [round(event.ts * 1000) for event in events]
    builder.add(labels, starts, [round(event.dur * 1000) for event in events], details=details)


def _rename_concurrent_runs(events: list[_Event]) -> bool:
    """Steps cannot overlap. Where runs do, only those of one thread stay steps."""
    runs = sorted((event for event in events if event.name == STEP), key=lambda run: run.ts)
    if all(run.ts + run.dur <= later.ts for run, later in pairwise(runs)):
        return False
    for run in runs:
        run.name = STEP if run.tid == runs[0].tid else _CONCURRENT_RUN
    return True


def read(file: formats.InputFile, context: formats.ReadContext) -> formats.Profile:
    text = _text(formats.read_whole(file, context.limits))
    try:
        events = msgspec.json.decode(text, type=list[_Event], strict=False)
    except msgspec.MsgspecError as error:
        raise formats.MalformedError(f"{file.name}: {error}") from None
    notes = []
    if _rename_concurrent_runs(events):
        notes.append("Threads run the model at once. The steps are the runs of the first.")
    if any(event.cat == "Kernel" for event in events):
        notes.append("GPU kernels are only on the timeline. An operator's time is the host's.")
    builder = formats.EventsBuilder()
    # An event is written when it ends. Of two with equal times, the builder wants the outer first.
    _add(builder, events[::-1])
    return formats.Profile(
        READER.name,
        builder.build(),
        facts=formats.Facts(step_mark=STEP),
        warnings=[formats.Notice("reader", f"{file.name}: {note}") for note in notes],
    )


READER = formats.Reader("onnxruntime", recognise, read)
