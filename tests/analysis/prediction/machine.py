"""A synthetic GPU job that really runs, so that the step after a change is known.

A program is one step's instructions. Times are whole microseconds. Stream 107 is on device 1.
"""

from collections import defaultdict
from itertools import count

from tests.analysis.jobs import IN_PROCESS
from tests.support.traces import event, kernel, launch, operator, step, write_trace

CALL, LATENCY, GAP, QUEUE = 4, 5, 1, 1024
MAIN, AUTOGRAD, BACKGROUND = 1, 2, 3
BRANCHES = {"first": 7, "left": 7, "right": 8, "last": 7}


class Rank:
    """`scale` maps host, dataloading, communication and kernels' names to factors."""

    def __init__(self, scale=None, *, blocks=True, links=False, between=(), upload_every=0):
        self.scale = defaultdict(lambda: 1, scale or {})
        self.blocks, self.links = blocks, links
        self.between, self.upload_every = between, upload_every
        self.events, self.now, self.thread = [], 0, MAIN
        self.free, self.ends = defaultdict(int), []
        self.ids, self.recorded = count(1), {}

    def _call(self, name, until=0):
        start, correlation = self.now, next(self.ids)
        self.now = max(self.now, until) + CALL * self.scale["host"]
        self.events.append(launch(correlation, start, self.now, name=name, tid=self.thread))
        return correlation

    def _start(self, stream):
        return max(self.free[stream] + GAP, self.now + LATENCY)

    def _run(self, name, correlation, start, end, stream, **options):
        self.free[stream] = end
        options |= {"stream": stream, "device": stream // 100}
        self.events.append(kernel(name, correlation, start, end, **options))

    def python(self, time):
        self.now += time * self.scale["host"]

    def load(self, time):
        start, self.now = self.now, self.now + time * self.scale["dataloading"]
        self.events.append(operator(IN_PROCESS, start, self.now))

    def launch(self, name, time, stream=7):
        ahead = self.ends[-QUEUE] if len(self.ends) >= QUEUE else 0
        correlation = self._call("cudaLaunchKernel", until=ahead)
        start = self._start(stream)
        self._run(name, correlation, start, start + time * self.scale[name], stream)
        self.ends.append(self.free[stream])

    def graph(self, *times):
        """A first kernel, two branches on streams of their own, and a last that needs both."""
        correlation, start = self._call("cudaGraphLaunch"), self._start(7)
        for name, time, stream in zip(BRANCHES, times, BRANCHES.values(), strict=True):
            start = max(self.free[7], self.free[8]) + GAP if name == "last" else start
            self._run(name, correlation, start, start + time * self.scale[name], stream)
            start = self.free[7] + GAP if name == "first" else start

    def record(self, key, stream=7):
        self.recorded[key] = stream, self._call("cudaEventRecord"), self.free[stream]

    def _link(self, name, correlation, key, waiter):
        if self.links:
            stream, record, _ = self.recorded[key]
            args = {"correlation": correlation, "stream": waiter, "device": 0}
            args |= {"wait_on_stream": stream, "wait_on_cuda_event_record_corr_id": record}
            args["cuda_sync_kind"] = name
            self.events.append(
                event("cuda_sync", name, self.now, self.now, pid=0, tid=waiter, args=args)
            )

    def wait_event(self, waiter, key):
        if key in self.recorded:
            self._link("Stream Wait Event", self._call("cudaStreamWaitEvent"), key, waiter)
            self.free[waiter] = max(self.free[waiter], self.recorded[key][2])

    def wait_stream(self, waiter, awaited):
        self.record(None, awaited)
        self.wait_event(waiter, None)

    def sync_event(self, key):
        if key in self.recorded:
            call = self._call("cudaEventSynchronize", until=self.recorded[key][2] * self.blocks)
            self._link("Event Sync", call, key, -1)

    def sync_stream(self, stream):
        self._call("cudaStreamSynchronize", until=self.free[stream] * self.blocks)

    def sync_device(self):
        self._call("cudaDeviceSynchronize", until=max(self.free.values()) * self.blocks)

    def item(self):
        correlation, start = self._call("cudaMemcpyAsync"), self._start(7)
        name = "Memcpy DtoH (Device -> Pinned)"
        self._run(name, correlation, start, start + 2, 7, category="gpu_memcpy")
        self.sync_stream(7)

    def spin(self):
        while self.now < self.free[7]:
            self._call("cudaEventQuery")
            self.now += 20
        self._call("cudaEventQuery")

    def on_autograd(self, *program):
        self.python(100)
        self.thread = AUTOGRAD
        yield from self.do(program)
        self.thread = MAIN
        self.python(100)

    def range(self, name, *program):
        start = self.now
        yield from self.do(program)
        self.events.append(event("user_annotation", name, start, self.now, tid=self.thread))

    def idle(self, time):
        self.now += time

    def background(self, period):
        """A thread on which nothing depends uploads at its own pace."""
        for start in range(0, int(self.now), period):
            correlation, name = next(self.ids), "Memcpy HtoD (Pinned -> Device)"
            call = launch(correlation, start, start + CALL, name="cudaMemcpyAsync", tid=BACKGROUND)
            copy = kernel(
                name, correlation, start + 9, start + 30, stream=30, category="gpu_memcpy"
            )
            self.events += [call, copy]

    def all_reduce(self, time, stream=20):
        self.wait_stream(stream, 7)
        correlation, start = self._call("cudaLaunchKernel"), self._start(stream)
        end = (yield start) + time * self.scale["communication"]
        self._run("ncclDevKernel_AllReduce_Sum_f32", correlation, start, end, stream)

    def do(self, program):
        for name, *arguments in program:
            yield from getattr(self, name)(*arguments) or ()

    def steps(self, program, steps):
        for number in range(steps):
            start = self.now
            yield from self.do(program(number) if callable(program) else program)
            self.events.append(step(number, start, self.now))
            yield from self.do(self.between)
        if self.upload_every:
            self.background(self.upload_every)


def run(folder, *programs, scales=(), steps=5, **options):
    """A rank for each program, each with a clock of its own. Gives rank 0's mean step in ns."""
    ranks = [Rank(scale, **options) for scale in scales or [{}] * len(programs)]
    running = [rank.steps(program, steps) for rank, program in zip(ranks, programs, strict=True)]
    last = None
    while True:
        arrivals = []
        for each in running:
            try:
                arrivals.append(each.send(last))
            except StopIteration:
                continue
        if not arrivals:
            break
        last = max(arrivals)
    for number, rank in enumerate(ranks):
        info = {"rank": number, "world_size": len(ranks), "backend": "nccl"}
        events = [{**each, "ts": each["ts"] + 77_777 * number} for each in rank.events]
        write_trace(folder / f"synthetic-rank{number}.pt.trace.json", events, distributedInfo=info)
    return max(ranks[0].now, *ranks[0].free.values()) * 1000 / steps


def kernels(name, time, number, python=10):
    return [("python", python), ("launch", name, time)] * number
