"""Measuring the cases of a micro-benchmark one by one, and saving what was measured."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
import torch

from tensorboard_multiprof.common.atomic import atomic_write
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.readers.python.benchmark_file import BenchmarkFile, Measurement
from tensorboard_multiprof.record.benchmark.agreement import difference
from tensorboard_multiprof.record.benchmark.cases import Case
from tensorboard_multiprof.record.benchmark.timing import (
    Sampler,
    sample_in_turn,
    save_trace,
    thread_count,
)
from tensorboard_multiprof.record.benchmark.variants import Variant
from tensorboard_multiprof.record.job import machine
from tensorboard_multiprof.record.job.torch_state import uses_gpu

_LONGEST_FOLDER_NAME = 60


def folder_name(*parts: object) -> str:
    words = re.findall(r"[^\W_]+", " ".join(str(part) for part in parts if part).replace("×", "x"))
    return "-".join(words)[:_LONGEST_FOLDER_NAME] or "unnamed"


class Run:
    def __init__(
        self, name: str, functions: Mapping[str, Callable[..., Any]], backward: bool
    ) -> None:
        self.saved = BenchmarkFile(name=name, measurements=[])
        self._functions, self._backward = functions, backward
        self._measured: dict[Case, list[Measurement]] = {}
        self._folders: dict[object, str] = {}

    @contextmanager
    def _variants(self, case: Case) -> Iterator[dict[str, Variant]]:
        made = case.inputs()
        inputs: Sequence[Any] = made if isinstance(made, tuple | list) else (made,)
        variants = {}
        with thread_count(case.threads):
            for name, function in self._functions.items():
                gpus = range(torch.cuda.device_count()) if uses_gpu() else []
                try:
                    # Each draws the same random numbers, so that their results can be compared.
                    with torch.random.fork_rng(gpus):
                        variants[name] = Variant(function, inputs, case.device, self._backward)
                except Exception as error:
                    hint = " Try backward=False." if "requires grad" in str(error) else ""
                    raise UsageError(f"{name} failed ({case}): {error}{hint}") from error
            yield variants

    def measure(self, case: Case, seconds: float, tolerance: float | None) -> None:
        with self._variants(case) as variants:
            self.saved.differences += _differences(variants, case, tolerance)
            # Variants are compared even if one of them moves its work to another device.
            used = {str(variant.device) for variant in variants.values()}
            device = next(iter(variants.values())).device if len(used) == 1 else None
            samplers = {
                (name, passes): Sampler(call, variant.device, case.threads)
                for name, variant in variants.items()
                for passes, call in variant.calls.items()
            }
            sample_in_turn(list(samplers.values()), seconds)
        self._measured[case] = [
            Measurement(
                variant=name,
                size=case.size,
                device=None if device is None else str(device),
                threads=case.threads,
                passes=passes,
                calls_per_sample=sampler.calls_per_sample,
                samples_ns=sampler.samples_ns,
            )
            for (name, passes), sampler in samplers.items()
        ]
        self.saved.measurements += self._measured[case]

    def trace(self, case: Case, folder: Path, stamp: int) -> None:
        """Each in a run of its own: the traces of one run would pass for the ranks of one job."""
        with self._variants(case) as variants:
            for each in self._measured[case]:
                words = each.size, each.device, counted(case.threads, "thread"), each.passes
                # The variant comes first, since a picker cuts off the end of a long name.
                parent = self._own_folder(each.variant, folder_name(each.variant))
                wanted = f"{parent}/{folder_name(*words)}"
                own = self._own_folder((parent, case, each.passes), wanted)
                file = f"{own}/trace.{stamp}.pt.trace.json.gz"
                variant = variants[each.variant]
                call = variant.calls[each.passes]
                save_trace(call, variant.device, median(each.samples_ns), folder / file)
                each.trace = file

    def save(self, path: Path) -> None:
        labels = machine.labels()
        labels.pop("PyTorch threads", None)  # Each case has its own.
        for each in self.saved.measurements:
            if each.device and each.device.startswith("cuda"):
                labels[each.device] = torch.cuda.get_device_name(each.device)
        self.saved.environment = labels
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as partial:
            partial.write_bytes(msgspec.json.encode(self.saved) + b"\n")

    def _own_folder(self, owner: object, wanted: str) -> str:
        """Names such as `a*b` and `a@b` come to the same letters."""
        if owner not in self._folders:
            taken = {name.casefold() for name in self._folders.values()}
            names = itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2)))
            self._folders[owner] = next(name for name in names if name.casefold() not in taken)
        return self._folders[owner]


def _differences(variants: dict[str, Variant], case: Case, tolerance: float | None) -> list[str]:
    (first_name, first), *others = variants.items()
    sentences = []
    for name, variant in others:
        what, found = "result", difference(variant.result, first.result, tolerance)
        if not found and variant.gradients is not None and first.gradients is not None:
            what, found = "gradient", difference(variant.gradients, first.gradients, tolerance)
        if found:
            sentences.append(f"The {what} of {name} is not that of {first_name} ({case}): {found}.")
    return sentences
