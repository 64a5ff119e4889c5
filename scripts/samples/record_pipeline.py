"""Record torch-pipeline: two stages on gloo, whose work takes a planted time."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

import torch
from torch import distributed, nn, profiler
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe

from scripts.samples.folders import fresh_run, logdir_argument
from scripts.samples.pipeline_plan import MICRO_BATCHES, SECONDS
from scripts.samples.record_torch import WAIT, WARMUP, prepare, publish, run_ranks

STEPS, WIDTH = 4, 64


class Pause(torch.autograd.Function):
    """Stands for layers. Unlike theirs, its time does not depend on the machine."""

    @staticmethod
    def forward(context: Any, values: torch.Tensor, seconds: float) -> torch.Tensor:
        context.seconds = seconds
        time.sleep(seconds)
        return values.clone()

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None]:
        time.sleep(context.seconds)
        return gradients[0], None


class Stage(nn.Linear):
    def __init__(self, seconds: float) -> None:
        super().__init__(WIDTH, WIDTH)
        self.seconds = seconds

    def forward(self, values: torch.Tensor) -> Any:
        return Pause.apply(super().forward(values), self.seconds)  # type: ignore[no-untyped-call]


def record_stage(rank: int, run: Path, meeting_file: Path) -> None:
    prepare()
    stages = len(SECONDS)
    distributed.init_process_group("gloo", meeting_file.as_uri(), rank=rank, world_size=stages)
    model = Stage(SECONDS[rank])
    stage = PipelineStage(model, rank, stages, torch.device("cpu"))
    schedule = ScheduleGPipe(stage, MICRO_BATCHES, nn.MSELoss())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(8 * MICRO_BATCHES, WIDTH)
    with profiler.profile(
        schedule=profiler.schedule(wait=WAIT, warmup=WARMUP, active=STEPS, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(str(run), f"rank{rank}"),
        record_shapes=True,
    ) as recording:
        for _ in range(WAIT + WARMUP + STEPS):
            optimizer.zero_grad()
            if stage.is_first:
                schedule.step(batch)
            else:
                schedule.step(target=batch)
            optimizer.step()
            recording.step()
    distributed.destroy_process_group()


def main() -> None:
    run = fresh_run(logdir_argument(__doc__), "torch-pipeline")
    run_ranks(record_stage, run, len(SECONDS))
    publish(run)


if __name__ == "__main__":
    main()
