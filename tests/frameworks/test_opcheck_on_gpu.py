"""`devspan.opcheck` on a GPU: kernels on raw pointers, streams, and the examples' ops."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import devspan
from findings import findings
from needs import require
from pages import code_block

cupy, torch = require("cupy"), require("torch")

LLAMA = Path(__file__).resolve().parents[2] / "examples" / "python" / "llama.py"
KERNELS = """
using namespace devspan;
__global__ void twice(const float* x, int bug, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= (bug == 1 ? 99 : bug == 2 ? 101 : 100)) return;
  y[i] = 2 * x[i];
  if (bug == 3 && i == 7) const_cast<float*>(x)[i] = 5;
}
__global__ void rows(strided_view<const float, 2> x, int bug, strided_view<float, 2> y) {
  for (auto [i, j] : indices(y)) {
    y(i, j) = 2 * (bug == 4 ? x.data()[i * x.extent(1) + j] : x(i, j)) + (bug == 5 ? i : 0);
  }
}
__global__ void rows_grad(strided_view<const float, 2> grad_y, int bug,
                          strided_view<float, 2> grad_x) {
  for (auto [i, j] : indices(grad_x)) grad_x(i, j) = (bug == 6 && j == 3 ? 1 : 2) * grad_y(i, j);
}
template <class T> __global__ void total(device_span<const T> x, strided_view<T, 0> sum) {
  for (auto i : indices(x)) atomic_add(sum(), x[i]);
}
"""
HOST = """
void on_stream(strided_view<const float, 2> x, int which, strided_view<float, 2> y) {
  static cudaStream_t own = nullptr;
  if (!own) cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
  const cudaStream_t streams[] = {y.stream(), cudaStreamLegacy, own};
  rows<<<1, 128, 0, streams[which]>>>(x, 0, y);
}
"""


@pytest.fixture(params=["torch", "cupy"])
def normal(request):
    random = np.random.default_rng(1)
    upload = cupy.array if request.param == "cupy" else lambda a: torch.tensor(a, device="cuda")
    return lambda *shape, dtype="float32": upload(random.normal(size=shape).astype(dtype))


@pytest.mark.parametrize(
    ("bug", "expected"),
    [
        (1, r"unwritten: argument 'y': element \(99,\)"),
        (2, r"overrun: argument 'y': memory changed at offset 100,"),
        (3, r"modified: argument 'x': element \(7,\)"),
    ],
)
def test_bugs_on_raw_pointers(normal, bug, expected):
    op, x = devspan.op(devspan.kernel(KERNELS, "twice"), "x[100], bug -> y[100]"), normal(100)
    before = x.tolist()
    devspan.opcheck(op, x, 0)
    (found,) = findings(op, x, bug)
    assert re.match(expected, found)
    assert x.tolist() == before


@pytest.mark.parametrize(
    ("bug", "expected"),
    [
        (4, r"strides: argument 'x': element \(0, 1\)"),
        (5, r"independent: argument 'y': element \(1, 0\)"),
        (6, r"gradient: argument 'x': element \(0, 3\)"),
    ],
)
def test_bugs_on_views(normal, bug, expected):
    forward, backward = (devspan.kernel(KERNELS, name) for name in ("rows", "rows_grad"))
    op = devspan.op(forward, "x[..., n], bug -> y[..., n]", grad=backward)
    (found,) = findings(op, normal(4, 5), bug)
    assert re.match(expected, found)


def test_work_on_another_stream(normal):
    lib = devspan.load_inline(KERNELS + HOST, ["on_stream"])
    op = devspan.op(lib.on_stream, "x[m, n], which -> y[m, n]")
    devspan.opcheck(op, normal(4, 5), 0)
    for which in (1, 2):
        (found,) = findings(op, normal(4, 5), which)
        assert found.startswith("stream: argument 'y': element (0, 0)")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_order_of_atomics_is_allowed_for(normal, dtype):
    op = devspan.op(devspan.kernel(KERNELS, "total"), "x[n] -> sum[()]", zeros=["sum"])
    for _ in range(5):
        assert devspan.opcheck(op, normal(20000, dtype=dtype)) is None


def test_the_manuals_op_passes_twenty_times(normal):
    names = {"devspan": devspan, "x": normal(2, 3), "bias": normal(3)}
    exec(code_block("docs/ops.md", "python", "shift_grad"), names)
    for dtype in ["float16", "float32", "float64", "float32"] * 5:
        assert devspan.opcheck(names["shift"], normal(2, 3, 5, dtype=dtype), normal(5)) is None


def test_the_llamas_norm_passes_twenty_times():
    require("transformers")
    rms_norm = runpy.run_path(str(LLAMA))["rms_norm"]
    for dtype in [torch.float32, torch.bfloat16] * 10:
        x, w = (torch.randn(*shape, dtype=dtype, device="cuda") for shape in [(2, 3, 40), (40,)])
        assert devspan.opcheck(rms_norm, x, w) is None
