"""How long `load_inline` takes for one kernel, compared with tvm-ffi's and PyTorch's.

Needs a GPU, PyTorch, tvm-ffi and the devspan package. The caches start empty, and each result is
checked. An argument names the folder where an earlier release is installed, to compare with.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.utils.cpp_extension
import tvm_ffi.cpp

import devspan

KERNEL = """
__global__ void saxpy_kernel(float a, const float* x, float* y, long n) {
  const long i = long{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
"""

WITH_DEVSPAN = """
void saxpy(float a, devspan::device_span<const float> x, devspan::device_span<float> y) {
  x.require_shape(y.shape(), "x");
  devspan::launch_scope scope{y, x};
  saxpy_kernel<<<(y.size() + 255) / 256, 256, 0, scope.stream()>>>(a, x.data(), y.data(), y.size());
  scope.finish();
}
"""

CALLS_AXPY = """
void f(float a, devspan::device_span<const float> x, devspan::device_span<float> y) {
  devspan::axpy(a, x, y);
}
"""

WITH_TVM_FFI = """
void saxpy(double a, tvm::ffi::TensorView x, tvm::ffi::TensorView y) {
  auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, y.device().device_id));
  saxpy_kernel<<<(y.size(0) + 255) / 256, 256, 0, stream>>>(
      a, static_cast<const float*>(x.data_ptr()), static_cast<float*>(y.data_ptr()), y.size(0));
}
"""

WITH_TORCH = """
#include <c10/cuda/CUDAStream.h>
void saxpy(double a, torch::Tensor x, torch::Tensor y) {
  saxpy_kernel<<<(y.numel() + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
      a, x.data_ptr<float>(), y.data_ptr<float>(), y.numel());
}
"""


def with_devspan(version: int) -> Any:
    source = f"// version {version}\n{KERNEL}{WITH_DEVSPAN}"
    return devspan.load_inline(source, {"saxpy": ["a", "x", "y"]})


def with_tvm_ffi(version: int) -> Any:
    source = f"// version {version}\n{KERNEL}{WITH_TVM_FFI}"
    return tvm_ffi.cpp.load_inline(f"saxpy_{version}", cuda_sources=source, functions=["saxpy"])


def with_torch(version: int) -> Any:
    return torch.utils.cpp_extension.load_inline(
        f"saxpy_torch_{version}",
        cpp_sources="void saxpy(double a, torch::Tensor x, torch::Tensor y);",
        cuda_sources=KERNEL + WITH_TORCH,
        functions=["saxpy"],
    )


def seconds(load: Callable[[int], Any], version: int) -> float:
    start = time.perf_counter()
    module = load(version)
    elapsed = time.perf_counter() - start
    x, y = torch.ones(1000, device="cuda"), torch.ones(1000, device="cuda")
    module.saxpy(2.0, x, y)
    if y.tolist() != [3] * 1000:
        raise RuntimeError(f"{load.__name__} built a function that gives a wrong result")
    return elapsed


def seconds_in_a_new_process() -> float:
    """Time a cached load where the library is not yet imported, and CUDA not yet initialised."""
    source = f"// version 0\n{KERNEL}{WITH_DEVSPAN}"
    code = (
        "import time, devspan; start = time.perf_counter();"
        f"devspan.load_inline({source!r}, {{'saxpy': ['a', 'x', 'y']}});"
        "print(time.perf_counter() - start)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


def seconds_for_axpy(site: str | None) -> float:
    """Time a source that calls `axpy`, once whatever the first build compiles is cached."""
    code = (
        "import time, devspan; devspan.load_inline('void first() {}', ['first']);"
        f"start = time.perf_counter(); devspan.load_inline({CALLS_AXPY!r}, ['f']);"
        "print(time.perf_counter() - start)"
    )
    path = os.pathsep.join(filter(None, [site, os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path}
    return float(subprocess.check_output([sys.executable, "-c", code], env=environment))


def row(label: str, ours: float, peer: float) -> None:
    print(f"| {label} | {ours:.3g} | {peer:.3g} | {ours / peer:.3g} |", flush=True)


def main() -> None:
    arch = "{}.{}".format(*torch.cuda.get_device_capability())
    os.environ.update(TORCH_CUDA_ARCH_LIST=arch, TVM_FFI_CUDA_ARCH_LIST=arch)
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("DEVSPAN_CACHE_DIR", "TVM_FFI_CACHE_DIR", "TORCH_EXTENSIONS_DIR"):
            os.environ[cache] = str(Path(folder, cache))
        turns = [(seconds(with_devspan, turn), seconds(with_tvm_ffi, turn)) for turn in range(3)]
        ours, tvm = map(statistics.median, zip(*turns))
        print("\n| Building one kernel, seconds | devspan | peer | ratio |\n|---|--:|--:|--:|")
        row("a build, compared with tvm-ffi's", ours, tvm)
        row("a cached load, compared with a build", seconds(with_devspan, 0), ours)
        row(
            "a cached load in a new process, compared with a build",
            seconds_in_a_new_process(),
            ours,
        )
        for earlier in sys.argv[1:]:
            times = seconds_for_axpy(None), seconds_for_axpy(earlier)
            row("a source that calls `axpy`, compared with the earlier release", *times)
        row("a build, compared with PyTorch's", ours, seconds(with_torch, 0))


if __name__ == "__main__":
    main()
