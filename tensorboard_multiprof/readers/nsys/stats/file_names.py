"""What a file's name tells: `<capture>_<report>[_<arguments>].<form>`."""

from __future__ import annotations

import re

from tensorboard_multiprof.readers.nsys.stats.other_reports import REPORTS

_EXTENSIONS = re.compile(r"(\.(csv|tsv|json|txt|html?|log|out|err|md|xls[xm]|gz))+$", re.I)
_OLD_NAMES = {
    "gpukernsum": "cuda_gpu_kern_sum",
    "gpukerngbsum": "cuda_gpu_kern_gb_sum",
    "cudaapisum": "cuda_api_sum",
    "osrtsum": "osrt_sum",
    "gpumemtimesum": "cuda_gpu_mem_time_sum",
    "gpumemsizesum": "cuda_gpu_mem_size_sum",
    "nvtxsum": "nvtx_sum",
    "nvtxppsum": "nvtx_pushpop_sum",
    "nvtxsesum": "nvtx_startend_sum",
    "nvtxkernsum": "nvtx_kern_sum",
    "nvtxgpuproj": "nvtx_gpu_proj_sum",
    "gpusum": "cuda_gpu_sum",
    "apigpusum": "cuda_api_gpu_sum",
    "kernexecsum": "cuda_kern_exec_sum",
    "gputrace": "cuda_gpu_trace",
    "cudaapitrace": "cuda_api_trace",
    "kernexectrace": "cuda_kern_exec_trace",
    "nvtxpptrace": "nvtx_pushpop_trace",
    "openaccsum": "openacc_sum",
    "openmpevtsum": "openmp_sum",
    "khrdebugsum": "opengl_khr_range_sum",
    "khrdebuggpusum": "opengl_khr_gpu_range_sum",
    "vulkanmarkerssum": "vulkan_marker_sum",
    "vulkangpumarkersum": "vulkan_gpu_marker_sum",
    "dx11pixsum": "dx11_pix_sum",
    "dx12pixsum": "dx12_pix_sum",
    "dx12gpumarkersum": "dx12_gpu_marker_sum",
}
_NEWER_NAMES = ("mpi_event_sum", "syscall_sum", "nvvideo_api_sum", "vulkan_api_sum", *REPORTS)
_NAMES = "|".join(sorted([*_OLD_NAMES, *_OLD_NAMES.values(), *_NEWER_NAMES], key=len, reverse=True))
_REPORT = re.compile(rf"(?<![a-z0-9])({_NAMES})(?![a-z0-9])", re.I)
_ARGUMENT = re.compile(r"(?<![a-z])(nvtx-name|base|mangled)(?![a-z])")
# People name a file after what is in it. Such words say nothing about the capture.
_CONTENT_WORD = re.compile(
    r"(?:^|[-_. ])(?:nsys|stats?|cuda|gpu|kern|kernels?|api|runtime|osrt|nvtx|mem|memory|memops"
    r"|transfers?|time|size|sum|summary|trace|)$",
    re.I,
)


def current_name(report: str) -> str:
    return _OLD_NAMES.get(report.lower(), report.lower())


def arguments_in(text: str) -> str:
    """Those arguments of a report that change its rows' names."""
    return ":".join(sorted(set(_ARGUMENT.findall(text))))


def report_in(file_name: str) -> tuple[str, str] | None:
    """The report's current name, and its arguments."""
    matches = list(_REPORT.finditer(file_name))
    if not matches:
        return None
    return current_name(matches[-1][1]), arguments_in(file_name[matches[-1].end() :])


def capture_in(file_name: str) -> str | None:
    """None for `kernels.csv` or `cuda_api_sum_cuda_api_sum.csv`."""
    stem = _EXTENSIONS.sub("", file_name)
    if match := _REPORT.search(stem):
        # `cuda_api_sum_run2.csv` has the capture behind the report.
        behind = _ARGUMENT.sub("", _REPORT.sub("", stem[match.end() :]))
        stem = stem[: match.start()].strip("-_. ") or behind.strip("-_. ")
    while (shorter := _CONTENT_WORD.sub("", stem)) != stem:
        stem = shorter
    return stem or None


def capture_of(path: str) -> str:
    """The capture's name in a path to its `.nsys-rep` or its export."""
    name = re.split(r"[/\\]", path)[-1]
    return re.sub(r"\.(nsys-rep|qdrep|sqlite3?)$", "", name, flags=re.I)
