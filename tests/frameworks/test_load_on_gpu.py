"""One source, built by load_inline, called from CuPy, Numba, PyTorch and JAX on a GPU."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import devspan
from needs import require
from pages import code_block

cupy, torch, jax, numba = (require(name) for name in ("cupy", "torch", "jax", "numba.cuda"))

SOURCE = """
#include <atomic>

std::atomic<int> captured_calls{0};
int captures() { return captured_calls; }

template <class T>
__global__ void saxpy_kernel(T a, devspan::device_span<const T> x, devspan::device_span<T> y) {
  const devspan::index_t i = devspan::index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < y.size()) y[i] += a * x[i];
}

void note_capture(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  devspan::check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  if (status == cudaStreamCaptureStatusActive) ++captured_calls;
}

template <class T>
void saxpy(T a, devspan::device_span<const T> x, devspan::device_span<T> y) {
  x.require_shape(y.shape(), "x");
  if (y.empty()) return;
  devspan::launch_scope scope{y, x};
  note_capture(scope.stream());
  saxpy_kernel<<<(y.size() + 255) / 256, 256, 0, scope.stream()>>>(a, x, y);
  scope.finish();
}

void total(devspan::device_span<const float> x, devspan::strided_view<float, 0> result) {
  note_capture(result.stream());
  devspan::sum(x, result);
}

// It waits for the sum, so it can be in no graph.
void divide_by_total(devspan::device_span<float> y) {
  const float factor = 1 / static_cast<float>(devspan::sum(y));
  devspan::transform(y, y, [factor] __device__(float value) { return value * factor; });
}

devspan::device_array<float, 1> doubled(const devspan::device_array<const float, 1>& x) {
  auto y = devspan::python::empty_like(x);
  devspan::transform(x, y, [] __device__(float value) { return 2 * value; });
  return y;
}

auto doubled_halves(const devspan::device_array<const float, 1>& x) {
  const auto y = doubled(x).reshape({2, -1});
  return std::tuple{y.select(0, 0), y.select(0, 1).reshape({2, -1})};
}

devspan::device_array<float> doubled_by_allocate(devspan::device_span<const float> x) {
  auto y = devspan::device_array<float>::allocate(x.shape(), x.stream());
  devspan::transform(x, y, [] __device__(float value) { return 2 * value; });
  return y;
}
"""

FUNCTIONS = {
    "saxpy<float>": ["a", "x", "y"],
    "saxpy<double>": ["a", "x", "y"],
    "total": ["x", "result"],
    "divide_by_total": ["y"],
    "doubled": ["x"],
    "doubled_halves": ["x"],
    "doubled_by_allocate": ["x"],
    "captures": [],
}

X = np.arange(1000, dtype="float32")
LARGE = 2**23  # many blocks, and the sums below are still exact in float32
SCALAR = jax.ShapeDtypeStruct((), "float32")


@pytest.fixture(scope="module")
def readme():
    """The README's example, in a process that runs while the other tests do."""
    checks = "assert y.tolist() == [3] * 1000 and z.tolist() == [3] * 9"
    code = code_block("README.md", "python", "load_inline") + checks
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        yield process


@pytest.fixture(scope="module")
def lib(readme):
    return devspan.load_inline(SOURCE, FUNCTIONS)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("make", "read"),
    [
        (cupy.asarray, lambda array: array.get()),
        (numba.to_device, lambda array: array.copy_to_host()),
        (lambda values: torch.tensor(values, device="cuda"), lambda array: array.cpu().numpy()),
    ],
    ids=["cupy", "numba", "torch"],
)
def test_a_direct_call(lib, make, read, dtype):
    y = make(X.astype(dtype))
    lib.saxpy(2, make(X.astype(dtype)), y)
    assert_array_equal(read(y), 3 * X)
    result = cupy.zeros((), "float32")
    lib.total(make(np.ones(LARGE, "float32")), result)
    assert result.item() == LARGE


def test_a_refusal_gives_the_remedy_of_the_framework(lib):
    with pytest.raises(TypeError, match=r"total\(\): argument 'x': .*x\.astype\("):
        lib.total(cupy.ones(3), cupy.ones((), "float32"))
    with pytest.raises(ValueError, match=r"saxpy\(\): argument 'y': .*y\.contiguous\(\)"):
        lib.saxpy(2.0, torch.ones(3, device="cuda"), torch.ones(6, device="cuda")[::2])


@pytest.fixture(scope="module")
def torch_step(lib):
    """Returns 2 * sum(2x + y), by way of all three ops."""
    saxpy, total = devspan.torch.op(lib.saxpy), devspan.torch.op(lib.total)
    doubled = devspan.torch.op(lib.doubled, fake=lambda x: x.new_empty(x.shape))

    def step(x, y):
        y, result = y.clone(), x.new_empty(())
        saxpy(2.0, x, y)
        total(doubled(y), result)
        return result

    return step


def quarters(value):
    """Return LARGE elements whose sum is `value * LARGE / 4`."""
    return torch.tensor([value, 0.0, 0.0, 0.0], device="cuda").repeat(LARGE // 4)


@pytest.mark.parametrize("mode", ["eager", "default", "reduce-overhead"])
def test_torch(lib, torch_step, mode):
    torch.compiler.reset()
    step = torch_step if mode == "eager" else torch.compile(torch_step, fullgraph=True, mode=mode)
    before = lib.captures()
    for value in range(4):
        assert step(quarters(value), quarters(1)).item() == (2 * value + 1) * LARGE / 2
    assert (lib.captures() > before) == (mode == "reduce-overhead")


@pytest.mark.parametrize("name", ["doubled_halves", "doubled_by_allocate"])
def test_any_result_suits_the_graphs_of_reduce_overhead(lib, name):
    fakes = {
        "doubled_halves": lambda x: (x.new_empty(len(x) // 2), x.new_empty(2, len(x) // 4)),
        "doubled_by_allocate": lambda x: x.new_empty(x.shape),
    }
    op = devspan.torch.op(getattr(lib, name), fake=fakes[name])
    torch.compiler.reset()
    step = torch.compile(lambda x: op(x + 1), fullgraph=True, mode="reduce-overhead")
    for value in range(4):
        x = torch.arange(64.0, device="cuda") * value
        results = step(x)
        joined = torch.cat([each.flatten() for each in results]) if "halves" in name else results
        assert torch.equal(joined, 2 * x + 2)


@pytest.mark.parametrize("mode", ["eager", "reduce-overhead"])
def test_torch_refuses_only_a_gradient_through_the_write(lib, mode):
    saxpy = devspan.torch.op(lib.saxpy)

    def losses(x):
        y = torch.zeros_like(x)
        saxpy(2.0, x, y)
        return (3 * x).sum(), y.sum()

    torch.compiler.reset()
    step = losses if mode == "eager" else torch.compile(losses, fullgraph=True, mode=mode)
    x = torch.ones(4, device="cuda", requires_grad=True)
    for _ in range(4):
        torch.compiler.cudagraph_mark_step_begin()
        assert torch.autograd.grad(step(x)[0], x)[0].tolist() == [3] * 4
    with pytest.raises(RuntimeError, match=r"devspan: saxpy.*expected no gradient"):
        step(x)[1].backward()


def test_torch_on_a_side_stream(torch_step):
    x, y, ready = quarters(0), quarters(1), quarters(3)
    torch_step(x, y)  # loads the kernels, which would wait for the GPU
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # work on any other stream would see x too early
        x.copy_(ready)
        assert torch_step(x, y).item() == 7 * LARGE / 2


def test_torch_opcheck(lib):
    x = torch.tensor(X, device="cuda")
    doubled = devspan.torch.op(lib.doubled, fake=lambda x: x.new_empty(x.shape))
    for op, arguments in ((devspan.torch.op(lib.saxpy), (2.0, x, x + 1)), (doubled, (x,))):
        assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}


@pytest.fixture(params=[False, True], ids=["plain", "capturable"])
def capturable(request):
    assert jax.default_backend() == "gpu"
    return request.param


def test_jax_jit_with_a_large_sum(lib, capturable):
    saxpy, total = (devspan.jax.op(f, capturable=capturable) for f in (lib.saxpy, lib.total))
    step = jax.jit(lambda x, y: total(saxpy(2.0, x + 1, y), SCALAR) + 1)
    y = jax.numpy.zeros(LARGE)
    before = lib.captures()
    for value in (-0.5, -1, -0.5, -0.75, -1):
        assert step(jax.numpy.full(LARGE, value, "float32"), y) == 2 * (value + 1) * LARGE + 1
    assert not y.any()
    assert (lib.captures() > before) == capturable


def test_jax_keeps_the_sign_of_a_zero(lib):
    saxpy, ones = devspan.jax.op(lib.saxpy), jax.numpy.ones(1)
    assert [np.signbit(saxpy(a, ones, ones * -0.0)[0]) for a in (0.0, -0.0)] == [False, True]


def test_jax_scan_and_vmap(lib, capturable):
    saxpy, total = (devspan.jax.op(f, capturable=capturable) for f in (lib.saxpy, lib.total))
    rows = jax.numpy.full((4, LARGE), 0.25)

    def accumulate(y, x):
        y = saxpy(2.0, x, y)
        return y, total(y, SCALAR)

    scanned = jax.jit(lambda rows: jax.lax.scan(accumulate, rows[0] * 0, rows)[1])
    mapped = jax.jit(jax.vmap(lambda x, y: total(saxpy(2.0, x, y), SCALAR), (0, None)))
    scales = jax.numpy.arange(4.0)[:, None]
    for _ in range(3):
        assert_array_equal(scanned(rows), np.arange(1, 5) * LARGE / 2)
        assert_array_equal(mapped(rows * scales, rows[0] * 2), np.arange(1, 5) * LARGE / 2)


def test_jax_grad_through_custom_vjp(lib, capturable):
    saxpy = devspan.jax.op(lib.saxpy, capturable=capturable)

    @jax.custom_vjp
    def triple(x):
        return saxpy(2.0, x, x)

    triple.defvjp(lambda x: (triple(x), None), lambda _, grad: (saxpy(2.0, grad, grad),))
    gradient = jax.jit(jax.grad(lambda x: (triple(x) ** 2).sum()))
    for _ in range(3):
        assert_array_equal(gradient(X), 18 * X)


def test_by_default_a_function_under_jax_may_wait_for_a_result(lib):
    divide = jax.jit(lambda y: devspan.jax.op(lib.divide_by_total)(y + 1) * LARGE)
    for _ in range(3):
        assert_array_equal(divide(jax.numpy.zeros(LARGE)), 1)


def test_a_refusal_inside_jit_has_the_message(lib):
    saxpy = jax.jit(lambda x, y: devspan.jax.op(lib.saxpy)(2.0, x, y))
    with pytest.raises(Exception, match=r"saxpy\(\): argument 'y': expected float32 elements"):
        saxpy(X, X.astype("int32")).block_until_ready()
    assert_array_equal(saxpy(X, X), 3 * X)


def test_the_example_of_the_readme(readme):
    output, _ = readme.communicate()
    assert readme.returncode == 0, output
