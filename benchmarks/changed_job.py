"""Real training jobs on a CPU, each recorded before and after one change.

Usage: changed_job.py CASE FOLDER ROUNDS RANK. It writes FOLDER/ROUND/before and …/after.
"""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import distributed, nn
from torch.profiler import profile, record_function, schedule
from torch.utils.data import DataLoader, Dataset

_BATCH = 8
_WARMUP, _ACTIVE = 4, 8


@dataclass(frozen=True)
class Settings:
    read_seconds: float = 0
    """For each sample, as from a slow disk."""
    workers: int = 0
    features: int = 256
    """Rows of a matrix product that is no part of the model."""
    augmentations: tuple[int, ...] = (0,)
    """An entry for each rank."""
    upload_seconds: float = 0


@dataclass(frozen=True)
class Case:
    title: str
    change: str
    before: Settings
    after: Settings


def _case(title: str, change: str, before: Settings, **after: object) -> Case:
    return Case(title, change, before, replace(before, **after))  # type: ignore[arg-type]


CASES = {
    "loader": _case("A slow loader gets a worker", "dataloading=0", Settings(0.003), workers=1),
    "hidden": _case(
        "A loader that a worker hides reads twice as fast",
        "dataloading=0.5",
        Settings(0.003, workers=1),
        read_seconds=0.0015,
    ),
    "operator": _case(
        "An operator gets twice the work",
        "operator:aten::bmm=2",
        Settings(features=1024),
        features=2048,
    ),
    "straggler": _case(
        "A gloo straggler loses its extra work",
        "no-straggler",
        Settings(augmentations=(2, 8)),
        augmentations=(2, 2),
    ),
    "other-rank": _case(
        "The rank that is not the straggler gets faster",
        "operator:augment=0@0",
        Settings(augmentations=(4, 8)),
        augmentations=(0, 8),
    ),
    "starved": _case(
        "An operator gets half the work, but the loader's worker cannot keep up",
        "operator:aten::bmm=0.5",
        Settings(0.025, workers=1, features=2048),
        features=1024,
    ),
    "callback": _case(
        "A slow callback is removed", "pauses=0", Settings(upload_seconds=0.03), upload_seconds=0
    ),
}


class _Images(Dataset[tuple[torch.Tensor, int]]):
    def __init__(self, read_seconds: float) -> None:
        self.read_seconds, self.image = read_seconds, torch.randn(3, 64, 64)

    def __len__(self) -> int:
        return _BATCH * (_WARMUP + _ACTIVE + 4)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        time.sleep(self.read_seconds)
        return self.image, index % 10


def _model() -> nn.Module:
    layers = [nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10))
    return nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model


def _record(settings: Settings, rank: int, folder: Path) -> None:
    model, weights = _model(), torch.randn(1, 768, 768)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = iter(DataLoader(_Images(settings.read_seconds), _BATCH, num_workers=settings.workers))
    features, square = torch.randn(1, settings.features, 768), torch.randn(640, 640)
    with profile(schedule=schedule(wait=0, warmup=_WARMUP, active=_ACTIVE, repeat=1)) as recording:
        for _ in range(_WARMUP + _ACTIVE):
            images, labels = next(batches)
            with record_function("augment"):
                for _ in range(settings.augmentations[rank]):
                    square.mm(square)
            features.bmm(weights)
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            time.sleep(settings.upload_seconds)
            recording.step()
    folder.mkdir(parents=True, exist_ok=True)
    recording.export_chrome_trace(str(folder / f"rank{rank}.pt.trace.json"))


def main(name: str, folder: Path, rounds: int, rank: int) -> None:
    case = CASES[name]
    torch.set_num_threads(1)
    if (ranks := len(case.before.augmentations)) > 1:
        meeting = (folder / "rendezvous").as_uri()
        distributed.init_process_group("gloo", meeting, rank=rank, world_size=ranks)
    for number in range(rounds):
        for side in ("before", "after")[:: -1 if number % 2 else 1]:
            _record(getattr(case, side), rank, folder / str(number) / side)
    if ranks > 1:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
