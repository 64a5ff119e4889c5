"""The quick test for impossible durations changes no result. The events are synthetic."""

from unittest.mock import patch

import numpy as np

from tensorboard_multiprof.model import Kind, Track
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers import durations


def cut(seed):
    draw, builder = np.random.default_rng(seed), EventsBuilder()
    for stream in "78":
        label = builder.label(Kind.KERNEL, "", "k", Track("0", stream, device=0))
        length = np.where(draw.random(8) < 0.08, draw.integers(1, 30, 8) * 10**6, 1000)
        builder.add([label] * 8, np.sort(draw.integers(0, 40, 8)) * 10**6, length)
    sync = builder.label(Kind.RUNTIME, "", "cudaDeviceSynchronize", Track("1", "1"))
    builder.add([sync], [draw.integers(0, 60) * 10**6], [1000])
    events = builder.build()
    return durations.cut_impossible_durations(events, "f"), events.duration.tolist()


def test_it_passes_over_nothing_that_the_full_test_would_cut():
    quick = list(map(cut, range(300)))
    with patch.object(durations, "_outlasts_anything", return_value=True):
        assert list(map(cut, range(300))) == quick
    assert 50 < sum(bool(warnings) for warnings, _ in quick) < 250
