"""Datasheet peaks of common GPUs, without sparsity. Sources: docs/reference/metrics.md."""

from __future__ import annotations

import re
from typing import NamedTuple

from tensorboard_multiprof.knowledge.flops.work import Precision
from tensorboard_multiprof.model import Device


class Gpu(NamedTuple):
    model: str
    sign: str
    """A pattern for the name that the driver reports."""
    gb_per_second: float
    tflops: tuple[float | None, ...]
    """For each of _PRECISIONS. Where there are matrix units for one, theirs."""
    multiprocessors: int | None = None
    """For a model that keeps its name when it is split into parts."""

    def peaks(self) -> dict[Precision, float]:
        pairs = zip(_PRECISIONS, self.tflops, strict=True)
        return {precision: float(peak) for precision, peak in pairs if peak}


_PRECISIONS: tuple[Precision, ...] = ("fp64", "fp32", "tf32", "fp16", "bf16", "fp8")
_A100 = (19.5, 19.5, 156, 312, 312, None)
_HOPPER_SXM = (66.9, 66.9, 494.7, 989.4, 989.4, 1978.9)

GPUS = (
    Gpu("V100 PCIe", r"V100-PCIE", 900, (7.1, 14.1, None, 112, None, None)),
    Gpu("V100 SXM2", r"V100-SXM2", 900, (7.8, 15.7, None, 125, None, None)),
    Gpu("T4", r"\bT4$", 300, (None, 8.1, None, 65, None, None)),
    Gpu("A10", r"\bA10$", 600, (None, 31.2, 62.5, 125, 125, None)),
    Gpu("A100 40 GB", r"A100-(SXM4|PCIE)-40GB$", 1555, _A100),
    Gpu("A100 80 GB PCIe", r"A100 80GB PCIe$", 1935, _A100),
    Gpu("A100 80 GB SXM", r"A100-SXM4?-80GB$", 2039, _A100),
    Gpu("L4", r"\bL4$", 300, (None, 30.3, 60, 121, 121, 242)),
    Gpu("L40S", r"\bL40S$", 864, (None, 91.6, 183, 362, 362, 733)),
    Gpu("H100 PCIe", r"H100 PCIe$", 2000, (51, 51, 378, 756, 756, 1513)),
    Gpu("H100 SXM", r"H100 (80GB HBM3|SXM.*GB)$", 3350, _HOPPER_SXM),
    Gpu("H200 SXM", r"\bH200$", 4800, _HOPPER_SXM),
    Gpu("B200", r"\bB200$", 8000, (40, 80, 1100, 2250, 2250, 4500)),
    Gpu("MI210", r"\bMI210$", 1600, (45.3, 45.3, None, 181, 181, None)),
    Gpu("MI300X", r"\bMI300X$", 5300, (163.4, 163.4, 653.7, 1307.4, 1307.4, 2614.9), 304),
)


def known_gpu(device: Device) -> Gpu | None:
    """None also for a slice of a GPU, which has only a part of its peaks."""
    name = (device.name or "").strip()
    gpu = next((gpu for gpu in GPUS if re.search(gpu.sign, name, re.IGNORECASE)), None)
    if gpu is None or "MIG" in name:
        return None
    counts = {gpu.multiprocessors, device.multiprocessors} - {None}
    return gpu if len(counts) < 2 else None
