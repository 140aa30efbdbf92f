"""Finds the compilers, and the architectures to compile for."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path


def find_nvcc() -> str:
    """Return nvcc from under CUDA_HOME, else from the PATH, else from PyPI's wheels."""
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    candidates: list[str | Path] = [
        *(Path(home, "bin/nvcc") for home in homes if home),
        "nvcc",
        *(path for folder in sys.path for path in Path(folder).glob("nvidia/cu*/bin/nvcc")),
    ]
    for candidate in candidates:
        if found := shutil.which(candidate):
            # nvcc finds its parts beside the path that it was called by, so links are followed,
            # unless they lead to a wrapper, such as ccache, that goes by that path's name.
            real = os.path.realpath(found)
            return real if Path(real).name == "nvcc" else os.path.abspath(found)
    raise RuntimeError(
        "devspan: found no nvcc under CUDA_HOME, on the PATH or among Python's packages; "
        "run pip install 'devspan[nvcc]', or set CUDA_HOME to a CUDA Toolkit"
    )


def find_host_compiler() -> str:
    """Return the C++ compiler that nvcc is to use, and that links."""
    name = os.environ.get("NVCC_CCBIN") or os.environ.get("CXX") or "g++"
    if found := shutil.which(os.path.join(name, "g++") if os.path.isdir(name) else name):
        return os.path.abspath(found)
    raise RuntimeError(
        f"devspan: nvcc needs a C++ compiler, and {name!r} was not found; "
        "install g++, or set CXX to a compiler's path"
    )


def ask_driver(*, initialise: bool) -> set[str]:
    driver = ctypes.CDLL("libcuda.so.1")
    count, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    if initialise:
        driver.cuInit(0)
    driver.cuDeviceGetCount(ctypes.byref(count))  # stays 0 on failure
    found = set()
    for device in range(count.value):
        driver.cuDeviceGetAttribute(ctypes.byref(major), 75, device)  # COMPUTE_CAPABILITY_MAJOR
        driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, device)  # COMPUTE_CAPABILITY_MINOR
        found.add(f"{major.value}{minor.value}")
    return found


def ask_nvml() -> set[str]:
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return set()
    if nvml.nvmlInit_v2() != 0:
        return set()
    count, major, minor, device = ctypes.c_uint(), ctypes.c_int(), ctypes.c_int(), ctypes.c_void_p()
    nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
    found = set()
    for index in range(count.value):
        if nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(device)) != 0:
            continue
        answer = (ctypes.byref(major), ctypes.byref(minor))
        if nvml.nvmlDeviceGetCudaComputeCapability(device, *answer) == 0:
            found.add(f"{major.value}{minor.value}")
    nvml.nvmlShutdown()
    return found


def present_architectures() -> set[str]:
    """Return such as {"90"}. CUDA is initialised only as a last resort, since that breaks fork."""
    try:
        return ask_driver(initialise=False) or ask_nvml() or ask_driver(initialise=True)
    except OSError:  # no driver
        return set()


def architecture_flags(arch: str | Sequence[str] | None) -> list[str]:
    """Return nvcc's flags for `arch`, or for the GPUs here. With neither, nvcc's default holds."""
    if arch is None:
        names = present_architectures()
    else:
        names = set()
        for given in arch if isinstance(arch, (list, tuple)) else [arch]:
            match = isinstance(given, str) and re.fullmatch(r"(?:sm_)?(\d+)\.?(\d[af]?)", given)
            if not match:
                raise ValueError(
                    f"devspan: expected an arch such as 'sm_90', '9.0' or '90a', got {given!r}"
                )
            names.add(match[1] + match[2])
    return [f"-gencode=arch=compute_{name},code=sm_{name}" for name in sorted(names)]
