"""Which GPUs this process can use. Run as a script, it asks the driver and prints them."""

from __future__ import annotations

import contextlib
import ctypes
import os
import subprocess
import sys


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


def ask_driver_in_a_child() -> set[str]:
    command = [sys.executable, "-I", "-S", __file__]
    return set(subprocess.run(command, capture_output=True, text=True, check=False).stdout.split())


def driver_release() -> int | None:
    """Return the newest major version of CUDA that the driver runs, or None without a driver."""
    version = ctypes.c_int()
    with contextlib.suppress(OSError, AttributeError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000 or None


def visible_gpus() -> list[str]:
    """Return such as ["90"]. CUDA is never initialised in this process, since that breaks fork."""
    try:
        if found := ask_driver(initialise=False):
            return sorted(found)
    except OSError:  # no driver
        return []
    # NVML is quicker than a child, but it lists hidden GPUs too, and numbers them in another order.
    installed = ask_nvml()
    may_hide_a_kind = len(installed) > 1 and "CUDA_VISIBLE_DEVICES" in os.environ
    return sorted(ask_driver_in_a_child() if may_hide_a_kind or not installed else installed)


if __name__ == "__main__":
    print(*ask_driver(initialise=True))
