"""The GPUs of an export, and how full a kernel's launch can make one."""

from __future__ import annotations

import math
from typing import NamedTuple

from tensorboard_multiprof.model import Device, Track
from tensorboard_multiprof.readers.nsys.export.database import Database
from tensorboard_multiprof.readers.nsys.export.spans import process_of

_WARP_THREADS = 32
_REGISTER_UNIT = 256
_REGISTER_FILES_PER_SM = 4


class Gpu(NamedTuple):
    """A row of TARGET_INFO_GPU. 0 stands for a figure that it does not hold."""

    name: str | None = None
    memory_bytes: int = 0
    multiprocessors: int = 0
    major: int = 0
    minor: int = 0
    warps_per_sm: int = 0
    blocks_per_sm: int = 0
    registers_per_sm: int = 0
    shared_bytes_per_sm: int = 0

    def device(self, index: int, process: str | None) -> Device:
        return Device(
            index=index,
            process=process,
            name=self.name,
            memory_bytes=self.memory_bytes or None,
            compute_capability=f"{self.major}.{self.minor}" if self.major else None,
            multiprocessors=self.multiprocessors or None,
        )

    def occupancy(
        self, blocks: int, threads: int, registers: int, shared_bytes: int
    ) -> float | None:
        """Resident threads over the most that fit, estimated as in torch's traces."""
        limits = (self.warps_per_sm, self.blocks_per_sm, self.registers_per_sm)
        if not all((*limits, self.shared_bytes_per_sm, self.multiprocessors, threads)):
            return None
        warps = math.ceil(threads / _WARP_THREADS)
        resident = [blocks / self.multiprocessors, self.blocks_per_sm, self.warps_per_sm // warps]
        if registers:
            per_warp = _round_up(registers * _WARP_THREADS, _REGISTER_UNIT)
            warps_per_file = self.registers_per_sm // _REGISTER_FILES_PER_SM // per_warp
            resident.append(warps_per_file * _REGISTER_FILES_PER_SM // warps)
        # From Ampere on, the driver keeps 1 KiB of shared memory for each block.
        reserved, unit = (1024, 128) if self.major >= 8 else (0, 256)
        if shared := _round_up(shared_bytes + reserved, unit):
            resident.append(self.shared_bytes_per_sm // shared)
        # The kernel ran, so at least one block fitted. 0 means that these limits did not apply.
        return min(resident) * threads / (self.warps_per_sm * _WARP_THREADS) or None


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


class Gpus:
    def __init__(self, database: Database) -> None:
        columns = (
            "id name? totalMemory? smCount? computeMajor? computeMinor? "
            "maxWarpsPerSm? maxBlocksPerSm? maxRegistersPerSm? maxShmemPerSm?"
        )
        self._gpus = {
            index: Gpu(name if isinstance(name, str) else None, *map(_figure, figures))
            for index, name, *figures in database.rows("TARGET_INFO_GPU", *columns.split())
        }
        # Older exports lack TARGET_INFO_CUDA_DEVICE. Then `cuDevice` serves, if it is unique.
        numbered = list(database.rows("TARGET_INFO_GPU", "cuDevice?", "id"))
        numbered = [pair for pair in numbered if all(isinstance(cell, int) for cell in pair)]
        self._default_indices = dict(numbered) if len(dict(numbered)) == len(numbered) else {}
        self._indices = {
            (process, number): index
            for process, number, index in database.rows(
                "TARGET_INFO_CUDA_DEVICE", "pid?", "cudaId?", "gpuId?"
            )
            if isinstance(index, int)
        }

    def of(self, process: int, cuda_number: int) -> Gpu:
        default = self._default_indices.get(cuda_number, cuda_number)
        return self._gpus.get(self._indices.get((process, cuda_number), default), Gpu())

    def identity(self, track: Track) -> tuple[str, int]:
        """Under CUDA_VISIBLE_DEVICES, several processes each call a different GPU number 0."""
        number = track.device or 0
        if (index := self._indices.get((int(track.process), number))) is not None:
            return "", index
        return ("", number) if len(self._gpus) == 1 else (track.process, number)

    def stream(self, global_pid: int, cuda_number: int, stream: int) -> Track:
        gpu, name = f"GPU {max(cuda_number, 0)}", f"stream {stream}"
        process = str(process_of(global_pid))
        return Track(process, f"{gpu} {name}", gpu, name, device=max(cuda_number, 0))


def _figure(cell: object) -> int:
    return max(cell, 0) if isinstance(cell, int) else 0
