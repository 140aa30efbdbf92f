"""`devspan.kernel` beside `cupy.RawKernel`: from new source to a finished launch, and one call.

Needs a GPU, CuPy, PyTorch and the devspan package. Each source is new, unless its row says not.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import partial

import cupy
import numpy as np
import torch

import devspan
from measure import host_seconds
from tables import print_table, ratio_row

ON_POINTERS = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i] + EDIT;
}"""
ON_VIEWS = """
using namespace devspan;
__global__ void saxpy(float a, device_span<const float> x, device_span<float> y) {
  for (auto i : indices(y)) y[i] += a * x[i] + EDIT;
}"""
ON_STRIDES = """
using namespace devspan;
__global__ void saxpy(float a, strided_view<const float, 2> x, strided_view<float, 2> y) {
  for (auto [i, j] : indices(y)) y(i, j) += a * x(i, j) + EDIT;
}"""
TEMPLATE = """
using namespace devspan;
template <class T>
__global__ void saxpy(float a, strided_view<const T, 2> x, strided_view<T, 2> y) {
  for (auto [i, j] : indices(y)) y(i, j) = round_to<T>(widen(y(i, j)) + a * widen(x(i, j)) + EDIT);
}"""


def edited(source: str) -> str:
    return source.replace("EDIT", str(uuid.uuid4().int % 10**9))


def seconds_until_done(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - start


def in_a_new_process(statement: str) -> float:
    code = f"""if True:
        import time, cupy, devspan, numpy as np
        x = cupy.cuda.alloc(4096)
        x = cupy.ndarray(1024, "float32", x)
        start = time.perf_counter()
        {statement}
        cupy.cuda.Device().synchronize()
        print(time.perf_counter() - start)"""
    return float(subprocess.check_output([sys.executable, "-c", code]))


def edits(x: cupy.ndarray, y: cupy.ndarray) -> list[list[str]]:
    narrow = torch.zeros(32, 32, dtype=torch.bfloat16, device="cuda")
    unchanged = edited(ON_VIEWS)
    raw_arguments = (np.float32(2), x, y, np.int32(1024))
    rivals: dict[str, Callable[[], object]] = {
        "": lambda: cupy.RawKernel(edited(ON_POINTERS), "saxpy")((4,), (256,), raw_arguments),
        "the same source, on pointers": lambda: devspan.kernel(edited(ON_POINTERS))(2, x, y, 1024),
        "float32, on spans": lambda: devspan.kernel(edited(ON_VIEWS))(2, x, y),
        "float32, on strided views": lambda: devspan.kernel(edited(ON_STRIDES))(2, x, y),
        "a template, on bfloat16": lambda: devspan.kernel(edited(TEMPLATE))(2, narrow, narrow),
        "a kernel from the cache": lambda: devspan.kernel(unchanged)(2, x, y),
    }
    rounds = [[seconds_until_done(each) for each in rivals.values()] for _ in range(15)]
    theirs, *ours = map(statistics.median, zip(*rounds))
    rows = [ratio_row(label, each, theirs, 1e3) for label, each in zip(list(rivals)[1:], ours)]

    call = "((4,), (256,), (np.float32(2), x, x, np.int32(1024)))"
    first = in_a_new_process(f"cupy.RawKernel({edited(ON_POINTERS)!r}, 'saxpy'){call}")
    for label, source in [("spans", edited(ON_VIEWS)), ("the cache", unchanged)]:
        own = in_a_new_process(f"devspan.kernel({source!r})(2, x, x)")
        rows.append(ratio_row(f"{label}, first in a process", own, first, 1e3))
    return rows


def calls(x: cupy.ndarray, y: cupy.ndarray) -> list[list[str]]:
    raw = cupy.RawKernel(edited(ON_POINTERS), "saxpy")
    pointers, views, template = (
        devspan.kernel(edited(each)) for each in (ON_POINTERS, ON_VIEWS, TEMPLATE)
    )
    tensors = [torch.as_tensor(each, device="cuda") for each in (x, y)]
    rivals: dict[str, Callable[[], object]] = {
        "": partial(raw, (4,), (256,), (np.float32(2), x, y, np.int32(1024))),
        "pointers, from CuPy": partial(pointers[4, 256], 2.0, x, y, 1024),
        "the same, with `[4, 256]` in each call": lambda: pointers[4, 256](2.0, x, y, 1024),
        "spans, from CuPy": partial(views, 2.0, x, y),
        "spans, from PyTorch": partial(views, 2.0, *tensors),
        "a template, from CuPy": partial(template, 2.0, x, y),
    }
    theirs, *ours = host_seconds(list(rivals.values()))
    return [ratio_row(label, each, theirs) for label, each in zip(list(rivals)[1:], ours)]


def main() -> None:
    x, y = (cupy.zeros((32, 32), "float32") for _ in range(2))
    peers = ["devspan", "`RawKernel`", "ratio"]
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(DEVSPAN_CACHE_DIR=cache, CUPY_CACHE_DIR=f"{cache}/cupy")
        print_table(["From source to a finished launch, milliseconds", *peers], edits(x, y))
        print_table(["One call on 1,024 elements, microseconds", *peers], calls(x, y))


if __name__ == "__main__":
    main()
