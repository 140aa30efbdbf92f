"""How long a file that uses devspan takes to compile. Needs no GPU."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[1] / "include"

AXPY = """#include <devspan/algorithms.hpp>
void run(devspan::strided_view<const float, 2> x, devspan::strided_view<float, 2> y) {
  devspan::axpy(2.0f, x, y);
}"""

CUB = """#include <cub/device/device_transform.cuh>
struct axpy {
  __device__ float operator()(float x, float y) const { return 2.0f * x + y; }
};
void run(const float* x, float* y, long n) {
  cub::DeviceTransform::Transform(cuda::std::make_tuple(x, y), y, n, axpy{});
}"""

SUM = """#include <devspan/reductions.hpp>
void run(devspan::strided_view<const float, 2> x, devspan::strided_view<float, 1> y) {
  devspan::sum(x, devspan::along{1}, y);
}"""

CUB_SUM = """#include <cub/device/device_segmented_reduce.cuh>
void run(void* room, size_t& bytes, const float* x, float* y, int rows, const int* offsets) {
  cub::DeviceSegmentedReduce::Sum(room, bytes, x, y, rows, offsets, offsets + 1);
}"""

ROWS = """#include "rows/softmax.cuh"
void run(devspan::strided_view<const float, 2> x, devspan::strided_view<float, 2> y) {
  devspan::transform_rows(x, y, example::softmax{});
}"""


def seconds(command: list[str], name: str, source: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source + "\n")
        start = time.perf_counter()
        subprocess.run([*command, "-std=c++17", "-O3", "-c", name], cwd=folder, check=True)
        return time.perf_counter() - start


def row(label: str, command: list[str], name: str, sources: tuple[str, str]) -> None:
    rounds = [[seconds(command, name, source) for source in sources] for _ in range(3)]
    ours, peer = (sorted(times)[1] for times in zip(*rounds))
    print(f"| {label} | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nvcc")
    parser.add_argument("cxx")
    parser.add_argument("toolkit_includes", nargs="+")
    tools = parser.parse_args()
    includes = [f"-I{path}{sub}" for path in tools.toolkit_includes for sub in ("", "/cccl")]
    print("\n| Compile time, seconds | devspan | peer | ratio |\n|---|--:|--:|--:|")
    nvcc = [tools.nvcc, "-arch=sm_90", f"-I{INCLUDE}", f"-I{INCLUDE.parent / 'examples'}"]
    for label, sources in (
        ("one strided `axpy`, compared with one `cub::DeviceTransform`", (AXPY, CUB)),
        ("one `sum` along an axis, compared with `cub::DeviceSegmentedReduce`", (SUM, CUB_SUM)),
        ("one softmax, compared with one `cub::DeviceTransform`", (ROWS, CUB)),
    ):
        row(label, nvcc, "file.cu", sources)
    row(
        "`devspan.hpp`, compared with `<cuda/std/mdspan>`",
        [tools.cxx, f"-I{INCLUDE}", *includes],
        "file.cpp",
        ("#include <devspan/devspan.hpp>", "#include <cuda/std/mdspan>"),
    )


if __name__ == "__main__":
    main()
