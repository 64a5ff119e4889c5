"""Record the torch-compiled samples on the CPU. torch.compile needs a C++ compiler for them."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch._inductor.runtime.cache_dir_utils import cache_dir

from scripts.samples.folders import fresh_run, logdir_argument
from scripts.samples.record_torch import WAIT, WARMUP, prepare, publish, train

WIDTH, BLOCKS, STEPS = 64, 4, 4


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.linear = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.relu(self.linear(self.norm(x)))


class Network(nn.Module):
    """With `checks`, it branches on a tensor's value after three blocks: three graph breaks."""

    def __init__(self, *, checks: bool) -> None:
        super().__init__()
        self.blocks, self.checks = nn.ModuleList(Block() for _ in range(BLOCKS)), checks

    def forward(self, x: Tensor) -> Tensor:
        x = self.blocks[0](x)
        if self.checks and x.isnan().any():
            raise ValueError("the first block diverged")
        x = self.blocks[1](x)
        if self.checks and x.isnan().any():
            raise ValueError("the second block diverged")
        x = self.blocks[2](x)
        if self.checks and x.isnan().any():
            raise ValueError("the third block diverged")
        scores: Tensor = self.blocks[3](x)
        return scores


def batches(shrink_at: int) -> Iterator[tuple[Tensor, Tensor]]:
    """From that recorded step on they are smaller, as at the end of an epoch."""
    for step in range(-WAIT - WARMUP, STEPS):
        size = 32 if step < shrink_at else 24
        yield torch.randn(size, WIDTH), torch.randint(WIDTH, (size,))


def record(run: Path, model: nn.Module, *, stacks: bool = False, shrink_at: int = STEPS) -> None:
    torch.compiler.reset()
    train(model, batches(shrink_at), run, steps=STEPS, with_stack=stacks)
    publish(run)


def main() -> None:
    logdir = logdir_argument(__doc__)
    prepare()
    # The profiler cuts import roots off the paths in stacks, and Inductor's code lies here.
    sys.path.append(cache_dir())
    for stacks, suffix in ((False, ""), (True, "-with-stacks")):
        broken = Network(checks=True)
        broken.compile()
        record(fresh_run(logdir, f"torch-compiled/breaks{suffix}"), broken, stacks=stacks)

    # Without stacks, which would hold every call that the compiler makes.
    block = Block()
    block.compile(backend="eager", dynamic=False)
    record(fresh_run(logdir, "torch-compiled/recompiles"), block, shrink_at=2)

    by_block = Network(checks=False)
    for part in by_block.blocks:
        part.compile()
    record(fresh_run(logdir, "torch-compiled/by-block"), by_block)


if __name__ == "__main__":
    main()
