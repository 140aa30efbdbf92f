"""`devspan.kernel` up to the launch. It needs NVRTC, and no GPU."""

import copy
import functools
import inspect
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import devspan
from devspan import _nvrtc
from fake_gpus import environment_with

kernel = functools.partial(devspan.kernel, arch="sm_90")

RAW = 'extern "C" __global__ void add(const float* __restrict__ x, float y[], int n) { *y += *x; }'
TEMPLATE = """
using namespace devspan;
template <class T> using in = strided_view<const T, 2>;
template <class T> __global__ void scale(in<T> x, strided_view<T, 2> y, T by = T(2)) {
  const auto [rows, columns] = y.shape();
  for (auto [i, j] : indices({rows, columns})) atomic_add(y(i, j), widen(by) * widen(x(i, j)));
}"""


def names(function):
    return str(inspect.signature(function))


class Described:
    """Enough of an array to choose an instance."""

    def __init__(self, dtype):
        self.dtype = dtype


@pytest.fixture
def compilations(monkeypatch):
    """The options of each run of NVRTC."""
    runs, real = [], _nvrtc.Nvrtc.compile

    def compile(self, text, headers, options, expressions):
        runs.append(options)
        return real(self, text, headers, options, expressions)

    monkeypatch.setattr(_nvrtc.Nvrtc, "compile", compile)
    return runs


def test_the_release_of_nvrtc_is_the_one_that_ci_installed():
    release = _nvrtc.find_nvrtc().version[0]
    assert str(release) in os.environ.get("DEVSPAN_TEST_NVRTC", "12 13").split()


def test_names_and_types_come_from_the_source():
    add = kernel(RAW)
    assert (add.__name__, names(add)) == ("add", "(x, y, n)")
    assert "x: DeviceArray[dtype=float32, contiguous=True, writable=False] | int" in add.__doc__


@pytest.mark.parametrize(
    ("parameter", "default"),
    [
        ("float a = 0.1f", float(np.float32(0.1))),
        ("double a = -0.0", -0.0),
        ("unsigned long long a = ~0ULL", 2**64 - 1),
        ("int a = -LIMIT", -7),
        ("bool a = true", True),
        ("__half a = __half(1.5)", 1.5),
        ("mode a = mode::slow", 5),
        ("float2 a = {1, -2}", 1 - 2j),
        ("devspan::dims<2> a = {3, 4}", (3, 4)),
        ("const float* __restrict__ a = nullptr", None),
        ("devspan::device_span<float> a = {}", None),
    ],
)
def test_defaults(parameter, default):
    source = "enum class mode { slow = 5 };\nconstexpr int LIMIT = 7;\n"
    made = kernel(f"{source}__global__ void k(float* y, {parameter}) {{}}")
    assert repr(inspect.signature(made).parameters["a"].default) == repr(default)


def test_a_default_that_is_no_constant_is_left_to_the_caller():
    source = "__device__ int seven;\n__global__ void k(int* y, int a = seven, int b = 2) {}"
    assert names(kernel(source)) == "(y, a, b=2)"


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float32", "float64", "int8", "uint64", "complex64"]
)
def test_a_template_is_compiled_for_its_arrays(dtype, compilations):
    scale = kernel(f"{TEMPLATE} // {dtype}")
    assert not compilations
    with pytest.raises(TypeError, match=r"scale\(\): argument 'x': .*Described"):
        scale(Described(dtype), Described(dtype))
    assert len(compilations) == 1
    assert f"dtype={dtype}" in scale._any_instance().__doc__


@pytest.mark.parametrize(
    ("source", "name", "signature"),
    [
        ("namespace a::b { __global__ void k(int* y) {} }", None, "(y)"),
        ("namespace { __global__ void k(int* y) {} }", "k", "(y)"),
        ("static __global__ void __launch_bounds__(64, 2) k(int* y) {}", None, "(y)"),
        ('extern "C" {\n__global__ void k(int* y);\n__global__ void k(int*) {} }', None, "(y)"),
        ("#define MAKE(t) __global__ void k_##t(t* y) {}\nMAKE(int)", "k_int", "(arg0)"),
        ("#define BOTH int* x, int* y\n__global__ void k(BOTH) {}", "k", "(arg0, arg1)"),
        ("#if 0\n__global__ void k(int* x) {}\n#else\n__global__ void k(int* y) {}\n#endif",
         None, "(y)"),
        ("#ifdef A\n__global__ void k(float* x) {}\n#else\n__global__ void k(int* y) {}\n#endif",
         None, "(y)"),
        ("template <int N> __global__ void k(int* y, int n = N) {}", "k<3>", "(y, n=3)"),
        ("__global__ void k(int* lambda) {} // __global__ void other() {}", None, "(lambda_)"),
        ("#define T 1\n#define N 2\n#define size 3\n__global__ void k(int* y) {}", None, "(y)"),
        ("typedef long int64_t;\n__global__ void k(int64_t* y) {}", None, "(y)"),
        ("__global__ void k(half* y) { half h = *y; }", None, "(y)"),
        ("__global__ void k(int* y) { half h{}; }", None, "(y)"),
        ("const int half = 1;\n__global__ void k(int* y) { *y = half; }", None, "(y)"),
        ("int two() { return 2; }\n__global__ void k(int* y) { *y = two(); }", None, "(y)"),
        ("__global__ void k(uint8_t* y) { *y = FLT_MAX < INFINITY; }", None, "(y)"),
    ],
)  # fmt: skip
def test_ways_to_write_a_kernel(source, name, signature):
    assert names(kernel(source, name)) == signature


def test_overloads():
    source = "__global__ void k(float* y) {}\n__global__ void k(double* y, int n = 3) {}"
    text = kernel(source).__doc__
    assert "dtype=float32" in text
    assert "n: int = 3" in text


@pytest.mark.parametrize(
    ("header", "use"),
    [
        ("cuda/std/complex", "*y = abs(cuda::std::complex<float>(3, 4));"),
        ("cuda/std/limits", "*y = cuda::std::numeric_limits<int64_t>::max();"),
        ("cooperative_groups.h", "cooperative_groups::this_thread_block().sync();"),
        ("cub/block/block_reduce.cuh", "*y = cub::BlockReduce<float, 64>().Sum(*y);"),
        ("mma.h", "nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> f;"),
        ("cstdint", "*y = std::uint64_t{UINT64_MAX} + INT64_MIN;"),
        ("limits.h", "static_assert(INT_MIN == -2147483648LL && UINT_MAX + 1 == 0);"),
        ("cmath", "*y = std::sqrt(*y) + M_PI + NAN;"),
        ("stdio.h", 'printf("%d", 1);'),
    ],
)
def test_headers(header, use):
    body = f"auto [n] = z.shape(); {use}"
    head = "__global__ void k(float* y, devspan::device_span<int> z)"
    source = f"#include <{header}>\n{head} {{ {body} }}"
    assert names(kernel(source)) == "(y, z)"


def test_flags_and_their_macros():
    source = "__global__ void k(devspan::device_span<T> y, int n = N) {}"
    made = kernel(
        source, extra_cuda_cflags=["-DN=4", "-D", "T=double", "-std=c++11", "--use_fast_math"]
    )
    assert names(made) == "(y, n=4)"
    assert "float64" in made.__doc__


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_people_save_it(tmp_path, encoding, newline):
    lines = [
        "#define TWO \\",
        "2",
        "// größe",
        "__global__ void k(int* y, int n = TWO) {}",
        "// é \\",
    ]
    path = tmp_path / 'it\'s "my" $kernel, 1.cu'
    path.write_bytes(newline.join(lines).encode(encoding))
    assert names(kernel(path)) == "(y, n=2)"
    assert names(kernel("\ufeff" + newline.join(lines))) == "(y, n=2)"


def test_an_error_shows_the_users_line_first(tmp_path):
    source = "__global__ void k(float* y) {\n  *y = missing;\n}"
    with pytest.raises(
        RuntimeError, match=r'^devspan: could not build k\nsource:2: error: .*"missing"'
    ):
        kernel(source)
    (tmp_path / "k.cu").write_text(source)
    with pytest.raises(RuntimeError, match=r"^.*\n.*/k\.cu:2: error"):
        kernel(tmp_path / "k.cu")
    inside = (
        "__global__ void k(devspan::device_span<const int> x) {\n\n devspan::atomic_add(x[0], 1); }"
    )
    with pytest.raises(RuntimeError, match=r"^.*\nsource:3: error: .*take a mutable view"):
        kernel(inside)


@pytest.mark.parametrize(
    ("arguments", "error", "phrase"),
    [
        ((RAW, "sub"), ValueError, "got 'sub'; the source has add"),
        (("#define A\n" + RAW, "sub"), ValueError, "got 'sub'; the source has add"),
        (("__device__ void f() {}", "f"), ValueError, "the source has none"),
        (("#define A\n__device__ void f() {}", "f"), ValueError, "the source has none"),
        ((RAW + TEMPLATE,), ValueError, "got add, scale; name the kernel"),
        (("",), ValueError, "got none"),
        ((RAW, "add>(); evil<"), ValueError, "a function's name"),
        ((RAW, 3), ValueError, "a function's name"),
        (("kernels/add.cu",), ValueError, r"pass Path\("),
        ((RAW + "\0",), ValueError, "NUL"),
        ((RAW.encode(),), TypeError, "got bytes"),
        ((" " * (2**24 + 1),), ValueError, "at most"),
        ((Path("no such file.cu"),), FileNotFoundError, "no such file"),
        (("template <int N> __global__ void k(int* y) {}",), ValueError, "name an instance"),
        (("__global__ void k(devspan::host_view<int, 1> y) {}",), TypeError, "parameter 'y'"),
    ],
    ids=range(15),
)
def test_what_can_never_work_is_refused_at_once(arguments, error, phrase):
    with pytest.raises(error, match=phrase):
        kernel(*arguments)


@pytest.mark.parametrize(
    ("sizes", "error", "phrase"),
    [
        (4, TypeError, r"k\[grid, block\]"),
        ((1, 1025), ValueError, "block of 1 to 1024 along x, got 1025"),
        ((1, (32, 33)), ValueError, "at most 1024 threads, got 1056"),
        ((-1, 32), ValueError, "got -1"),
        (((1, 65536), 32), ValueError, "along y"),
        ((2.0, 32), TypeError, "divide with //"),
        ((1, 32, -4), ValueError, "shared_bytes"),
        ((lambda z: 1, 32), TypeError, "x, y, n, got one that takes 'z'"),
    ],
)
def test_bad_sizes(sizes, error, phrase):
    with pytest.raises(error, match=phrase):
        kernel(RAW)[sizes]


def test_bad_arguments_are_refused_before_the_driver_is_needed():
    add = kernel(RAW)[1, 1]
    with pytest.raises(TypeError, match=r"add\(\).*'n'"):
        add(256, 256)
    with pytest.raises(TypeError, match="argument 'x'"):
        add(np.ones(3, "float32"), 256, 3)
    with pytest.raises((TypeError, OverflowError), match=r"argument 'n'.*int32"):
        add(256, 256, 2**31)


def test_the_cache_follows_every_header(tmp_path, compilations):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/outer.h").write_text('#include "inner.h"\n__global__ void k(int n = N) {}')
    load = functools.partial(kernel, '#include "deep/outer.h"', extra_include_paths=[tmp_path])
    for value, count in [(1, 1), (1, 1), (2, 2)]:
        (tmp_path / "deep/inner.h").write_text(f"#define N {value}")
        assert (names(load()), len(compilations)) == (f"(n={value})", count)


def test_a_header_that_a_macro_names_is_always_read(tmp_path):
    source = '#define FILE "n.h"\n#include FILE\n__global__ void k(int n = N) {}'
    for value in (1, 2):
        (tmp_path / "n.h").write_text(f"#define N {value}")
        assert names(kernel(source, extra_include_paths=[tmp_path])) == f"(n={value})"


def test_threads_compile_once(compilations):
    threads = [threading.Thread(target=kernel, args=(RAW + " // threads",)) for _ in range(6)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert len(compilations) == 1


@pytest.mark.parametrize("source", [RAW, TEMPLATE], ids=["plain", "template"])
def test_pickling_keeps_the_sizes(source):
    sized = kernel(source)[(2, 3), 64, 16]
    again = pickle.loads(pickle.dumps(sized))
    assert (again._given, names(again)) == (((2, 3), 64, 16), names(sized))
    assert copy.deepcopy(sized) is sized


def run(code, environment=None):
    command = [sys.executable, "-c", f"import devspan\n{code}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_without_nvrtc_only_the_cache_serves():
    kernel(RAW)
    hide = """if True:
        import cuda.pathfinder as finder
        def missing(name): raise finder.DynamicLibNotFoundError
        finder.load_nvidia_dynamic_lib = missing\n"""
    assert (
        run(f"{hide}print(devspan.kernel({RAW!r}, arch='sm_90'))").stdout
        == "<devspan kernel add>\n"
    )
    assert "pip install 'devspan[cu1" in run(f"{hide}devspan.kernel({RAW!r}, arch='sm_86')").stderr


@pytest.mark.parametrize(("gpus", "flags"), [("80,90", ["sm_90", "sm_80"]), ("999", ["compute_"])])
def test_the_default_is_every_gpu(tmp_path, gpus, flags):
    done = run(f"devspan.kernel({RAW!r}, verbose=True)", environment_with(gpus, None, tmp_path))
    assert done.returncode == 0, done.stderr
    used = [line.rpartition("-arch=")[2] for line in done.stderr.splitlines()]
    assert [each[: len(flags[0])] for each in used] == flags


def test_nvrtc_that_is_newer_than_the_driver(tmp_path):
    environment = {**environment_with("89", None, tmp_path), "FAKE_DRIVER": "11080"}
    message = run(f"devspan.kernel({RAW!r})", environment).stderr
    assert (
        "is newer than the driver, which runs CUDA 11; run pip install 'devspan[cu12]'" in message
    )
