"""What a call from Python costs, with every check on."""

from functools import partial

import bench_nanobind
import bench_pybind11
import cupy
import torch
import tvm_ffi.cpp

from measure import Call, host_seconds
from tables import print_table

TVM_FFI_SOURCE = """
__global__ void kernel(float a, const float* x, float* y, long n) {
  const long i = long{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
void take(tvm::ffi::TensorView x, tvm::ffi::TensorView y) {}
void axpy(double a, tvm::ffi::TensorView x, tvm::ffi::TensorView y) {
  auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, y.device().device_id));
  kernel<<<(y.size(0) + 255) / 256, 256, 0, stream>>>(
      a, static_cast<const float*>(x.data_ptr()), static_cast<float*>(y.data_ptr()), y.size(0));
}
"""


def row(label: str, function: str, arguments: tuple[object, ...], peer: Call) -> list[str]:
    calls = [partial(getattr(m, function), *arguments) for m in (bench_nanobind, bench_pybind11)]
    times = host_seconds([*calls, peer])
    return [label, *(f"{1e6 * seconds:.2f}" for seconds in times), f"{times[2] / times[0]:.2f}"]


def print_parts(x: torch.Tensor, y: torch.Tensor, tvm_take: Call) -> None:
    m = bench_nanobind
    made, taken, theirs = host_seconds(
        [partial(m.empty_like, x), partial(m.take_array, x), partial(torch.empty_like, x)]
    )
    pairs = {
        "`python::empty_like` beyond taking the tensor, compared with `torch.empty_like`": [
            made - taken,
            theirs,
        ],
        "two tensors at `any_rank`, compared with rank 1": host_seconds(
            [partial(m.take_any_rank, x, y), partial(m.take_rank_1, x, y)]
        ),
        "the queries alone, compared with tvm-ffi's empty call": host_seconds(
            [partial(m.ask_only, x, y), tvm_take]
        ),
    }
    print_table(
        ["Microseconds, under nanobind", "devspan", "peer", "ratio"],
        [
            [label, f"{1e6 * a:.2f}", f"{1e6 * b:.2f}", f"{a / b:.2f}"]
            for label, (a, b) in pairs.items()
        ],
    )


def main() -> None:
    x, y = (torch.rand(1024, device="cuda") for _ in range(2))
    u, v = (cupy.random.rand(1024, dtype="float32") for _ in range(2))
    kernel = cupy.ElementwiseKernel("float32 a, float32 x", "float32 y", "y += a * x", "axpy")
    take = bench_nanobind.take_ndarray
    tvm = tvm_ffi.cpp.load_inline("calls", cuda_sources=TVM_FFI_SOURCE, functions=["take", "axpy"])
    print_table(
        ["Microseconds", "nanobind", "pybind11", "peer", "peer to nanobind"],
        [
            row(
                "two tensors, compared with `nanobind::ndarray`",
                "take",
                (x, y),
                partial(take, x, y),
            ),
            row("two CuPy arrays, likewise", "take", (u, v), partial(take, u, v)),
            row("two tensors, compared with tvm-ffi", "take", (x, y), partial(tvm.take, x, y)),
            row("axpy, compared with tvm-ffi", "axpy", (2.0, x, y), partial(tvm.axpy, 2.0, x, y)),
            row(
                "axpy, compared with `torch.add_`",
                "axpy",
                (2.0, x, y),
                partial(y.add_, x, alpha=2.0),
            ),
            row(
                "axpy, compared with `ElementwiseKernel`",
                "axpy",
                (2.0, u, v),
                partial(kernel, cupy.float32(2), u, v),
            ),
        ],
    )
    print_parts(x, y, partial(tvm.take, x, y))


if __name__ == "__main__":
    main()
