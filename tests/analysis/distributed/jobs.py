"""Synthetic jobs whose waiting is known exactly. Times are microseconds."""

import random

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.view import Part
from tensorboard_multiprof.analysis.distributed.per_rank import rank_summary
from tensorboard_multiprof.analysis.distributed.summary import pack
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.model import ProfileInfo
from tests.support.traces import kernel, launch, operator, profile_of, step, write_trace

TRANSFER = 1000
ELEMENTS = 1_000_000
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def arguments(name="allreduce", group="0", ranks=(0, 1), elements=(ELEMENTS, ELEMENTS)):
    return {
        "Collective name": name,
        "In msg nelems": elements[0],
        "Out msg nelems": elements[1],
        "dtype": "Float",
        "Process Group Name": group,
        "Group size": len(ranks),
        "Process Group Ranks": str(list(ranks)),
    }


def simulate(size, steps, loading, *, layouts=None, marks=True):
    """For each rank, the events of each step: it loads, then computes and reduces once a layout.

    `loading(rank, step)` is a time. A layout divides the ranks into process groups.
    """
    layouts = layouts or [[tuple(range(size))]]
    chance, clock = random.Random(1), [0] * size
    job = [[[] for _ in range(steps)] for _ in range(size)]
    for number in range(steps):
        began = list(clock)
        for rank in range(size):
            clock[rank] += loading(rank, number)
            job[rank][number].append(operator(LOADER, began[rank], clock[rank]))
        for turn, layout in enumerate(layouts):
            compute, key = chance.randrange(4000, 9000), 100 * number + 2 * turn + 1
            for ranks in layout:
                done = max(clock[rank] for rank in ranks) + compute + TRANSFER
                told = arguments(group=str(turn), ranks=ranks)
                for rank in ranks:
                    now, clock[rank] = clock[rank], done
                    job[rank][number] += [
                        launch(key, now, now + 5),
                        kernel("gemm", key, now, now + compute),
                        launch(key + 1, now + 10, now + 15),
                        kernel("ncclDevKernel_Generic", key + 1, now + compute, done, args=told),
                    ]
        for rank in range(size if marks else 0):
            job[rank][number].append(step(number, began[rank], clock[rank]))
    return job


def late(rank, by=3000):
    return lambda own, number: 1000 + (by if own == rank else 0)


def write_job(folder, job, world_size=None):
    """Each host's clock is seconds away from the next."""
    for rank, steps in enumerate(job):
        events = [{**e, "ts": e["ts"] + rank * 7_654_321} for each in steps for e in each]
        info = {"backend": "nccl", "rank": rank, "world_size": world_size or len(job)}
        write_trace(folder / f"rank{rank}.pt.trace.json", events, distributedInfo=info)
    return folder


def summary_of(folder, steps):
    events = [event for each in steps for event in each]
    return rank_summary(profile_of(folder, events), StepParameters())


def large_job(folder, size, steps, straggler, calls_per_step=1):
    """Summaries of many ranks, varied from those of a job of two."""
    layouts = [[(0, 1)]] * calls_per_step
    waiting, last = (summary_of(folder, r) for r in simulate(2, steps, late(1), layouts=layouts))
    chance, parts = np.random.default_rng(1), []
    for rank in range(size):
        model = last if rank == straggler else waiting
        (data,) = model.ranks
        calls, times = data.calls().copy(), data.steps().copy()
        calls["duration"] += chance.integers(0, 50_000, len(calls))
        noise = chance.integers(0, 200_000, len(times))
        times[:, 1] -= noise
        times[:, 3] += noise
        kinds = [msgspec.structs.replace(kind, group="0", group_size=size) for kind in data.kinds]
        data = msgspec.structs.replace(
            data, kinds=kinds, packed_calls=pack(calls), packed_steps=pack(times)
        )
        info = ProfileInfo(id=f"p{rank}", run=".", worker=f"rank{rank}", span=1, source="torch")
        summary = msgspec.structs.replace(model, rank=rank, world_size=size, ranks=[data])
        parts.append(Part(info, summary))
    return parts
