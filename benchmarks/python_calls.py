"""What a call from Python costs, with every check on."""

from functools import partial

import bench_nanobind
import bench_pybind11
import cupy
import torch

from measure import Call, host_seconds, print_table


def row(label: str, function: str, arguments: tuple[object, ...], peer: Call) -> list[str]:
    calls = [partial(getattr(m, function), *arguments) for m in (bench_nanobind, bench_pybind11)]
    times = host_seconds([*calls, peer])
    return [label, *(f"{1e6 * seconds:.2f}" for seconds in times), f"{times[2] / times[0]:.2f}"]


def main() -> None:
    x, y = (torch.rand(1024, device="cuda") for _ in range(2))
    u, v = (cupy.random.rand(1024, dtype="float32") for _ in range(2))
    kernel = cupy.ElementwiseKernel("float32 a, float32 x", "float32 y", "y += a * x", "axpy")
    take = bench_nanobind.take_ndarray
    print_table(
        ["Microseconds", "nanobind", "pybind11", "peer", "peer to nanobind"],
        [
            row("two tensors, beside `nanobind::ndarray`", "take", (x, y), partial(take, x, y)),
            row("two CuPy arrays, likewise", "take", (u, v), partial(take, u, v)),
            row("axpy, beside `torch.add_`", "axpy", (2.0, x, y), partial(y.add_, x, alpha=2.0)),
            row(
                "axpy, beside `ElementwiseKernel`",
                "axpy",
                (2.0, u, v),
                partial(kernel, cupy.float32(2), u, v),
            ),
        ],
    )


if __name__ == "__main__":
    main()
