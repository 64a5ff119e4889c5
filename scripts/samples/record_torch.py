"""Record the torch-* samples on the CPU with torch.profiler."""

from __future__ import annotations

import itertools
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn, profiler
from torch.multiprocessing.spawn import start_processes
from torch.utils.data import DataLoader, TensorDataset

from scripts.samples import torch_models
from scripts.samples.folders import fresh_run, logdir_argument, write_gzip

WAIT, WARMUP = 3, 1
RANKS = 2
_ABSOLUTE_PATH = re.compile(r'"(?:/|[A-Za-z]:[\\/])[^"]*"')


def train(
    model: nn.Module,
    batches: Iterable[Any],
    run: Path,
    *,
    steps: int,
    spans: int = 1,
    worker: str = "worker0",
    **options: Any,
) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    criterion = nn.CrossEntropyLoss()
    with profiler.profile(
        schedule=profiler.schedule(wait=WAIT, warmup=WARMUP, active=steps, repeat=spans),
        on_trace_ready=profiler.tensorboard_trace_handler(str(run), worker),
        record_shapes=True,
        **options,
    ) as recording:
        for inputs, labels in itertools.islice(batches, (WAIT + WARMUP + steps) * spans):
            optimizer.zero_grad()
            criterion(model(inputs), labels).backward()
            optimizer.step()
            recording.step()


def publish(run: Path) -> None:
    """Take out what tells of this machine, leave the rest as torch wrote it, and compress."""
    for path in sorted(run.glob("*.pt.trace.json")):
        text = path.read_text(encoding="utf-8")
        text = re.sub(r'("host_name": )"[^"]*"', r'\1"host"', text)
        text = re.sub(r'("traceName": )"[^"]*"', rf'\1"{path.name}"', text)
        if found := _ABSOLUTE_PATH.search(text):
            raise SystemExit(f"{path} still holds a path: {found[0]}")
        write_gzip(path.with_name(path.name + ".gz"), text)
        path.unlink()


def record_cnn(run: Path) -> None:
    loader = DataLoader(torch_models.Photos(), batch_size=16)
    train(
        torch_models.ConvNet(), loader, run, steps=4, spans=2, profile_memory=True, with_stack=True
    )


def record_attention(run: Path, *, fused: bool) -> None:
    texts = TensorDataset(torch.randint(1000, (64, 512)), torch.randint(10, (64,)))
    loader = DataLoader(texts, batch_size=4)
    train(torch_models.TextClassifier(fused), loader, run, steps=8, profile_memory=True)


def record_rank(rank: int, run: Path, meeting_file: Path) -> None:
    prepare()
    distributed.init_process_group("gloo", meeting_file.as_uri(), rank=rank, world_size=RANKS)
    model = nn.parallel.DistributedDataParallel(
        torch_models.ConvNet(), bucket_cap_mb=1, forward_sync_buffers=False
    )
    data = torch_models.Thumbnails(delay_seconds=0.002 if rank == 1 else 0)
    train(model, DataLoader(data, batch_size=16), run, steps=6, worker=f"rank{rank}")
    distributed.destroy_process_group()


def run_ranks(record: Callable[[int, Path, Path], None], run: Path, ranks: int) -> None:
    # Left to itself, gloo listens on whichever address the host's name has.
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as scratch:
        start_processes(record, (run, Path(scratch, "ranks")), ranks)  # type: ignore[no-untyped-call]


def prepare() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)


def main() -> None:
    logdir = logdir_argument(__doc__)
    prepare()
    record_cnn(cnn := fresh_run(logdir, "torch-cnn"))
    record_attention(before := fresh_run(logdir, "torch-attention/before"), fused=False)
    record_attention(after := fresh_run(logdir, "torch-attention/after"), fused=True)
    run_ranks(record_rank, straggler := fresh_run(logdir, "torch-ddp-straggler"), RANKS)
    for run in (cnn, before, after, straggler):
        publish(run)


if __name__ == "__main__":
    main()
