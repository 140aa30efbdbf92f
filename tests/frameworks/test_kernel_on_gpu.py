"""`devspan.kernel` on a GPU."""

import gc
import os
import runpy
import struct
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import devspan
from needs import require

cupy, torch, jax, numba = (require(name) for name in ("cupy", "torch", "jax", "numba.cuda"))

SAXPY = """
using namespace devspan;
template <class T> __global__ void saxpy(T a, strided_view<const T, 2> x, strided_view<T, 2> y) {
  for (auto [i, j] : indices(y)) y(i, j) = round_to<T>(widen(y(i, j)) + widen(a) * widen(x(i, j)));
}"""
RAW = """extern "C" __global__ void add(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += x[i];
}"""
X = np.arange(600, dtype="float32").reshape(20, 30) % 32


@pytest.fixture(scope="module")
def saxpy():
    return devspan.kernel(SAXPY)


@pytest.fixture(scope="module")
def add():
    return devspan.kernel(RAW)


def fresh(source=RAW):
    """Return a kernel that no context has loaded."""
    return devspan.kernel(f"{source} // {uuid.uuid4()}")


def run_python(code, environment=None):
    command = [sys.executable, "-c", f"import devspan, numpy as np\nif True:\n{code}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int16", "complex64"])
@pytest.mark.parametrize(
    ("make", "read"),
    [
        (cupy.asarray, lambda array: array.get()),
        (numba.to_device, lambda array: array.copy_to_host()),
        (lambda values: torch.tensor(values, device="cuda"), lambda array: array.cpu().numpy()),
    ],
    ids=["cupy", "numba", "torch"],
)
def test_one_template_for_every_framework(saxpy, make, read, dtype):
    y = make(X.astype(dtype))
    saxpy(2, make(X.astype(dtype)), y)
    assert_array_equal(read(y), 3 * X)


def test_pycuda_in_its_own_context_with_no_toolchain():
    require("pycuda")
    code = f"""
        import pycuda.autoinit, pycuda.driver as driver, pycuda.gpuarray as gpuarray
        x, y = (gpuarray.to_gpu(np.ones((2, 2), "float32")) for _ in range(2))
        devspan.kernel({SAXPY!r} + "// {uuid.uuid4()}")(2, x, y)
        devspan.kernel({RAW!r})[1, 4](x.gpudata, int(y.gpudata), 4)
        assert driver.Context.get_current() == pycuda.autoinit.context
        print(y.get().tolist())"""
    bare = {**os.environ, "PATH": "", "CXX": "no compiler"}
    assert run_python(code, bare) == "[[4.0, 4.0], [4.0, 4.0]]\n"


def test_any_layout_and_any_grid(saxpy):
    for sized in (saxpy, saxpy[1, 1], saxpy[(2, 3, 2), (3, 2, 5)], saxpy[lambda y: len(y), 7]):
        whole = cupy.zeros((30, 41), "float32")
        sized(1, y=whole.T[1::2, ::-1], x=cupy.asarray(X))
        assert_array_equal(whole.get().T[1::2, ::-1], X)
        assert not whole.T[::2].any()


def test_the_sizes_that_a_kernel_gets():
    sizes = devspan.kernel("""
        __global__ void __launch_bounds__(128)
        k(devspan::device_span<const float3> x, unsigned* y, int n = 2) {
          unsigned shared;
          asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared));
          y[0] = gridDim.x, y[1] = gridDim.y, y[2] = blockDim.x, y[3] = shared;
        }""")
    x, y = cupy.zeros((2, 5, 3), "float32"), cupy.zeros(300, "uint32")
    for sized, expected in [
        (sizes, [3, 1, 128, 0]),
        (sizes[lambda x, n: (x.shape[0], n), 32, lambda x: x.size * x.itemsize], [10, 2, 32, 120]),
        (sizes[np.int64(5), 1, 100_000], [5, 1, 1, 100_000]),
        (sizes[0, 32], [5, 1, 1, 100_000]),
    ]:
        sized(x, y)
        assert y[:4].tolist() == expected
    for bad, phrase in [((1, 256), "at most 128 threads"), ((1, 1, 2**20), "shared memory")]:
        with pytest.raises(ValueError, match=phrase):
            sizes[bad](x, y)
    with pytest.raises(ZeroDivisionError):
        sizes[lambda n: 1 // n, 1](x, y, 0)
    sizes(x, y[:0])
    assert y[:4].tolist() == [5, 1, 1, 100_000]


def test_a_pointer_takes_an_array_or_an_address(add):
    x, y = cupy.ones((2, 4), "float32"), torch.zeros(8, device="cuda")
    add(x, y, 8)
    add[1, 8](x.data.ptr, y.data_ptr(), np.int64(8))
    host = np.ones(8, "float32")
    for bad, phrase in [
        ((x.astype("float64"), y, 8), "'x': expected float32 elements, got float64"),
        ((x.T, y, 8), "'x': .*contiguous"),
        ((x.data.ptr & 0xFFFFFFFF | 256, y, 8), "'x': .*truncated"),
        ((host.ctypes.data, y, 8), "'x': .*host memory"),
        ((x.data.ptr + 1, y, 8), "'x': .*a multiple of 4 bytes"),
        ((0, y, 8), "'x': expected an address, got 0"),
        ((x, jax.numpy.ones(8), 8), "'y': .*read-only|'y': .*immutable"),
        ((x, y, 8.0), "'n'"),
        ((x, y, 2**40), "'n'"),
        ((x, y.data_ptr(), 8), "give the grid yourself"),
    ]:
        with pytest.raises((TypeError, ValueError, OverflowError), match=phrase):
            add(*bad)
    assert y.tolist() == [2] * 8


def test_every_kind_of_parameter():
    k = devspan.kernel("""
        #include <cuda/std/optional>
        struct pair { int a; float b; };
        enum class mode : char { one = 1 };
        __global__ void k(double* y, bool b, signed char c, unsigned long long u, __half h,
                          __nv_bfloat16 g, float f, double2 z, mode m, pair p, devspan::dims<2> d,
                          cuda::std::optional<short> o, const float* bias = nullptr,
                          float e = 0.25) {
          const double all[] = {1. * b, 1. * c, 1. * u, float(h), float(g), f, z.x, z.y,
                                1. * int(m), 1. * p.a, p.b, 1. * d[1], 1. * o.value_or(-1),
                                bias ? *bias : -1, e};
          for (double each : all) *y++ = each;
        }""")[1, 1]
    y = cupy.zeros(15)
    common = (y, True, -3, 2**63, 0.1, 0.1, 3, 1 - 2j, 1, struct.pack("if", 4, 0.5), (6, 7))
    narrow = [float(np.float16(0.1)), torch.tensor(0.1).bfloat16().item()]
    expected = [1, -3, 2**63, *narrow, 3, 1, -2, 1, 4, 0.5, 7]
    k(*common, None)
    assert y.tolist() == [*expected, -1, -1, 0.25]
    k(*common, 9, e=2, bias=cupy.ones(1, "float32"))
    assert y.tolist() == [*expected, 9, 1, 2]
    with pytest.raises((TypeError, ValueError), match=r"'p'.*8 bytes"):
        k(*common[:9], b"short", (6, 7), None)


def test_cupys_own_headers():
    source = """#include <cupy/complex.cuh>
        __global__ void k(complex<float>* y, complex<float> a) { y[threadIdx.x] *= a; }"""
    y = cupy.ones(2, "complex64")
    devspan.kernel(source)[1, 2](y, 2j)
    assert y.tolist() == [2j, 2j]


def test_it_runs_on_the_callers_stream(add):
    x, y = torch.zeros(1, device="cuda"), torch.zeros(1, device="cuda")
    add(x, y, 1)
    x.add_(0)
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.add_(1)
        add(x, y, 1)
        add[1, 1](x.data_ptr(), y, 1)
        assert y.item() == 2


def test_the_first_call_may_be_captured_and_the_graph_outlives_the_kernel():
    x, y = torch.ones(2, 2, device="cuda"), torch.zeros(2, 2, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        fresh(SAXPY)(2, x, y)
        gc.collect()
    fresh()(x, x * 0, 4)
    for _ in range(3):
        graph.replay()
    assert y.tolist() == [[6, 6], [6, 6]]


def test_many_threads_make_the_first_call():
    saxpy, results = fresh(SAXPY), []

    def work(value):
        with cupy.cuda.Stream(non_blocking=True):
            x, y = cupy.full((9, 9), value, "float32"), cupy.zeros((9, 9), "float32")
            for _ in range(50):
                saxpy(1, x, y)
            results.append(y.get().mean())

    threads = [threading.Thread(target=work, args=(value,)) for value in range(8)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert sorted(results) == [50 * value for value in range(8)]


def test_after_a_device_reset():
    code = f"""
        import ctypes, cupy
        add, runtime = devspan.kernel({RAW!r})[1, 1], cupy.cuda.runtime
        for _ in range(3):
            host, y = np.ones(1, "float32"), runtime.malloc(4)
            runtime.memcpy(y, host.ctypes.data, 4, runtime.memcpyHostToDevice)
            add(y, y, 1)
            runtime.memcpy(host.ctypes.data, y, 4, runtime.memcpyDeviceToHost)
            print(*host)
            assert ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxReset_v2(0) == 0"""
    assert run_python(code).split() == ["2.0"] * 3


def test_five_hundred_edits_leave_nothing_on_the_gpu():
    """Each edit has a variable on the GPU, whose address is used again only once it is unloaded."""
    source = """__device__ char ballast[4 << 20];
        __global__ void k(size_t* y) { y[0] = (size_t)ballast, y[1] = %d; }"""
    y = torch.zeros(2, dtype=torch.uint64, device="cuda")
    graph, addresses = torch.cuda.CUDAGraph(), []
    for edit in range(500):
        k = devspan.kernel(source % edit)[1, 1]
        k(y)
        addresses.append(y.tolist()[0])
        if edit == 7:
            with torch.cuda.graph(graph):
                k(y)
    assert len(set(addresses)) < 5
    assert addresses[7] not in addresses[8:]  # the graph keeps it
    graph.replay()
    assert y.tolist() == [addresses[7], 7]


def test_code_for_another_gpu_is_an_error_with_the_fix():
    other = "sm_75" if torch.cuda.get_device_capability() >= (8, 0) else "sm_90"
    x = cupy.ones(1, "float32")
    with pytest.raises(RuntimeError, match=f"compiled it for {other}; leave out arch="):
        devspan.kernel(RAW, arch=other)(x, x, 1)


@pytest.mark.parametrize("mode", ["eager", "default", "reduce-overhead"])
def test_torch_op(saxpy, add, mode):
    ops = devspan.torch.op(saxpy[lambda y: len(y), 32]), devspan.torch.op(add)

    def step(x):
        y, narrow = x + 1, x.bfloat16()
        ops[0](2.0, x, y)
        ops[0](1.0, narrow.clone(), narrow)
        ops[1](narrow.float(), y, y.numel())
        return y

    torch.compiler.reset()
    step = step if mode == "eager" else torch.compile(step, fullgraph=True, mode=mode)
    for shift in range(4):
        x = torch.tensor(X + shift, device="cuda")
        assert torch.equal(step(x), 5 * x + 1)


@pytest.mark.parametrize("capturable", [False, True])
def test_jax_op(saxpy, add, capturable):
    sized = [saxpy, saxpy[lambda y: len(y), 32], add[1, 30], add[2, 30]]
    whole, by_rows, one_row, two_rows = (devspan.jax.op(k, capturable=capturable) for k in sized)

    @jax.jit
    def step(x):
        narrow = x.astype("bfloat16")
        y = whole(2.0, x, by_rows(1.0, narrow, narrow).astype("float32"))
        return two_rows(x, one_row(x, y, x.size), x.size)

    for shift in range(3):
        factors = np.array([6, 5, *[4] * 18])[:, None]
        assert_array_equal(step(X + shift), factors * (X + shift))


@pytest.mark.parametrize("name", ["raw_kernel", "heat_equation", "scatter_add"])
def test_the_examples_check_themselves(name, capsys):
    runpy.run_path(
        str(Path(__file__).parents[2] / f"examples/python/{name}.py"), run_name="__main__"
    )
    assert capsys.readouterr().out
