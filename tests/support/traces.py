"""Small synthetic torch traces, written as a few lines. Times are microseconds."""

import json

from tensorboard_multiprof import readers
from tensorboard_multiprof.readers.base import LocalFile, ReadContext

ORIGIN = 1_000_000
US = 1000


def event(category, name, start, end, *, pid=1, tid=1, args=None):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": ORIGIN + start,
        "dur": end - start,
        "args": args or {},
    }


def operator(name, start, end, *, tid=1, shapes=None, args=None):
    shape_args = {} if shapes is None else {"Input Dims": shapes}
    return event("cpu_op", name, start, end, tid=tid, args={**shape_args, **(args or {})})


def step(number, start, end):
    return event("user_annotation", f"ProfilerStep#{number}", start, end)


def launch(correlation, start, end, *, name="cudaLaunchKernel", tid=1):
    return event("cuda_runtime", name, start, end, tid=tid, args={"correlation": correlation})


def kernel(name, correlation, start, end, *, device=0, stream=7, category="kernel", args=None):
    args = {"device": device, "stream": stream, "correlation": correlation, **(args or {})}
    return event(category, name, start, end, pid=device, tid=stream, args=args)


def write_trace(path, events, **header):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"schemaVersion": 1, **header, "traceEvents": events}))
    return path


def read_file(path):
    """The file's first profile, as the real readers give it."""
    file = LocalFile(path)
    return readers.read([(file, readers.recognise(file)[0])], ReadContext())


def profile_of(folder, events, **header):
    return read_file(write_trace(folder / "synthetic.pt.trace.json", events, **header))
