"""Which tool wrote a Chrome trace. Many do, and their categories do not mean what torch's do."""

from __future__ import annotations

import re

from tensorboard_multiprof.model import Events
from tensorboard_multiprof.readers.torch.categories import DISTINCTIVE, LEGACY_HOST_PROCESS

TORCH = "torch"
UNNAMED = "chrome-trace"
XLA = "xla"
PRODUCERS = {
    "rocprof": "rocprof",
    "onnxruntime": "ONNX Runtime",
    XLA: "XLA's profiler (JAX, TensorFlow)",
    UNNAMED: "an unknown tool",
}
"""The sources other than torch, and what a user calls them."""

_CATEGORIES = "|".join(sorted(DISTINCTIVE))
# In the text of a trace's head. The first that fits wins.
_SIGNS = (
    (
        TORCH,
        r'"schemaVersion"\s*:\s*\d|"(distributedInfo|baseTimeNanoseconds|External id)"\s*:'
        rf'|"cat"\s*:\s*"({_CATEGORIES})"|"{LEGACY_HOST_PROCESS}"',
    ),
    ("rocprof", r'"CPU (HIP|HSA) API"|"BeginNs"\s*:'),
    (
        "onnxruntime",
        r'"(model_loading_(uri|array)|session_initialization|SequentialExecutor::Execute)"',
    ),
    (XLA, r'"highres-ticks"\s*:|"name"\s*:\s*"[^"]{0,200}/(host:CPU|device:[GT]PU:\d)'),
    (TORCH, r'"name"\s*:\s*"(aten::|ProfilerStep#)'),
)


def producer_of(head: bytes) -> str:
    return next((source for source, sign in _SIGNS if re.search(sign.encode(), head)), UNNAMED)


def has_torch_events(events: Events) -> bool:
    """For a trace whose head does not tell, as when another tool has sorted or merged it."""
    is_legacy = any(track.process == LEGACY_HOST_PROCESS for track in events.tracks)
    return is_legacy or not DISTINCTIVE.isdisjoint(events.categories)
