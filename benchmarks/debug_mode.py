"""What debug mode costs, compared with a plain kernel and the same kernel under compute-sanitizer.

Needs a GPU, CuPy, compute-sanitizer and the devspan package. Each time is that of one call and the
wait for it, on the host's clock, since a call in debug mode waits.
"""

import json
import statistics
import subprocess
import sys
import time

import cupy

import devspan
from tables import print_table

SOURCE = """
using namespace devspan;
__global__ void axpy(device_span<const float> x, device_span<float> y) {
  for (auto i : indices(y)) y[i] += 2 * x[i];
}
__global__ void stencil(strided_view<const float, 2> x, strided_view<float, 2> y) {
  for (auto [i, j] : indices(y)) {
    if (i == 0 || j == 0 || i + 1 == y.extent(0) || j + 1 == y.extent(1)) continue;
    y(i, j) = x(i - 1, j) + x(i + 1, j) + x(i, j - 1) + x(i, j + 1) - 4 * x(i, j);
  }
}"""
SHAPE = (8192, 8192)


def seconds(name: str, debug: bool, repeats: int) -> float:
    kernel = devspan.kernel(SOURCE, name, debug=debug)
    x, y = (cupy.zeros(SHAPE, "float32") for _ in range(2))
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        kernel(x, y)
        cupy.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> None:
    names = ["axpy", "stencil"]
    if sys.argv[1:] == ["--under-sanitizer"]:
        print(json.dumps([seconds(name, False, 3) for name in names]))
        return
    sanitizer = ["compute-sanitizer", "--error-exitcode", "1", "--report-api-errors", "no"]
    command = [*sanitizer, sys.executable, __file__, "--under-sanitizer"]
    lines = subprocess.check_output(command, text=True).splitlines()
    (output,) = (line for line in lines if line.startswith("["))  # the rest is the sanitizer's
    rows = []
    for name, sanitized in zip(names, json.loads(output)):
        plain, checked = (seconds(name, debug, 41) for debug in (False, True))
        times = [f"{1e3 * each:.3f}" for each in (plain, checked, sanitized)]
        rows.append([name, *times, f"{checked / plain:.2f}", f"{sanitized / checked:.0f}"])
    columns = ["plain", "debug", "compute-sanitizer", "debug / plain", "sanitizer / debug"]
    print_table(["8,192 x 8,192 float32, milliseconds", *columns], rows)


if __name__ == "__main__":
    main()
