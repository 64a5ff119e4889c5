"""A synthetic job of two steps, whose first leaves a kernel for the second. Times are µs."""

from pathlib import Path

from tests.support.traces import ORIGIN, event, kernel, launch, operator, step, write_trace

SAMPLES = Path(__file__).parents[2] / "sample_logs"
GPU_TRACE = SAMPLES / "synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz"


def allocation(time, size, total):
    args = {"Device Type": 1, "Device Id": 0, "Addr": 64, "Bytes": size, "Total Allocated": total}
    return {"ph": "i", "name": "[memory]", "pid": 1, "tid": 1, "ts": ORIGIN + time, "args": args}


def write_job(path, rank=0, gemm="gemm"):
    events = [
        step(0, 0, 100),
        operator("aten::mm", 10, 40, shapes=[[2, 3]]),
        launch(1, 12, 14),
        kernel(gemm, 1, 20, 105),
        launch(2, 30, 32),
        kernel("late", 2, 110, 120),
        allocation(11, 512, 512),
        step(1, 100, 200),
        operator("aten::copy_", 125, 160),
        launch(3, 126, 128, name="cudaMemcpyAsync"),
        kernel("Memcpy HtoD", 3, 140, 142, category="gpu_memcpy", args={"bytes": 4000}),
        launch(4, 130, 150, name="cudaStreamSynchronize"),
        event("python_function", "train.py(1): main", 1, 199),
        event("python_function", "train.py(5): copy", 120, 170),
        allocation(180, -512, 0),
    ]
    return write_trace(path, events, distributedInfo={"rank": rank, "world_size": 2})
