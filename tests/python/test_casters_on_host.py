"""Real NumPy arrays, and the parameters that need no memory."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from support import run_python

LAYOUTS = {
    "dense": lambda a: a,
    "transposed": lambda a: a.T,
    "reversed": lambda a: a[::-1, ::-1],
    "stepped": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
}


def square():
    return np.arange(16, dtype="float32").reshape(4, 4)


@pytest.mark.parametrize("of_x", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("of_y", LAYOUTS.values(), ids=LAYOUTS)
def test_numpy_arrays_are_changed_in_place(m, of_x, of_y):
    x, y = of_x(square()), of_y(square())
    expected = y + 2 * x
    m.host_axpy(2, x, y)
    assert (y == expected).all()


def test_read_only_arrays_are_inputs_only(m):
    x, y = np.broadcast_to(np.float32(1), (4, 4)), square()
    m.host_axpy(2, x, y)
    assert (y == square() + 2).all()
    with pytest.raises(ValueError, match="read-only"):
        m.host_axpy(2, y, x)


@pytest.mark.parametrize(
    ("x", "exception", "words"),
    [
        (np.ones((4, 4)), TypeError, "expected float32 elements, got float64"),
        (np.ones(4, "float32"), TypeError, "expected rank 2, got rank 1"),
        (np.ones((4, 5), "float32"), ValueError, r"\(4, 5\) and \(4, 4\)"),
        ([[1.0]], TypeError, "__dlpack__, got list"),
        (np.ones((4, 4), ">f4"), BufferError, "byte order"),
    ],
)
def test_a_mismatch_is_an_error_and_nothing_is_written(m, x, exception, words):
    y = square()
    with pytest.raises(exception, match=words):
        m.host_axpy(2, x, y)
    assert (y == square()).all()


@pytest.mark.parametrize("data", [np.ones(3, "float32"), np.array(["a"]), [1.0], (1.0,), b"abcd"])
def test_host_data_is_no_device_view(m, data):
    with pytest.raises(TypeError, match="on the host"):
        m.take_span(data)


def test_an_integer_is_no_view(m):
    with pytest.raises(TypeError, match=r"device_address.*make_span"):
        m.take_span(0x7F0000000000)


def test_addresses(m):
    address = 0x7F0000000100
    allocation = type("Allocation", (), {"__index__": lambda _: address})()
    for given in (address, np.uint64(address), allocation):
        assert m.take_address(given) == address
    for given, exception, words in [
        (float(address), TypeError, "float, which may have lost"),
        (True, TypeError, "got bool"),
        (np.int32(-256), TypeError, "truncated"),
        (-address, ValueError, "negative"),
        (1 << 64, ValueError, r"2\^63"),
    ]:
        with pytest.raises(exception, match=words):
            m.take_address(given)


def test_streams(m):
    for given in (
        4096,
        SimpleNamespace(__cuda_stream__=lambda: (0, 4096)),
        SimpleNamespace(__cuda_stream__=(0, 4096)),
        SimpleNamespace(ptr=4096),
        SimpleNamespace(cuda_stream=4096),
        SimpleNamespace(handle=ctypes.c_void_p(4096)),
        SimpleNamespace(handle=type("CUstream", (), {"__int__": lambda _: 4096})()),
    ):
        assert m.take_stream(given) == 4096
    assert [m.take_stream(given) for given in (None, 0, 1, 2, -1)] == [1, 1, 1, 2, -1]
    array = SimpleNamespace(ptr=4096, shape=(6,))
    for given in (1.0, True, "default", SimpleNamespace(ptr=1.5), SimpleNamespace(ptr="1"), array):
        with pytest.raises(TypeError, match="stream"):
            m.take_stream(given)


def test_signatures_say_what_is_needed(m):
    assert "DeviceArray[dtype=float32, contiguous=True, writable=True]" in m.take_span.__doc__
    assert "HostArray[dtype=float32, rank=2, writable=False]" in m.host_axpy.__doc__


def test_threads_work_with_the_gil_released(m):
    def work(_):
        x, y = np.ones((64, 64), "float32"), np.zeros((64, 64), "float32")
        for _ in range(300):
            m.host_axpy(1, x.T, y)
        return (y == 300).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(8)))


def test_no_framework_is_imported(m):
    code = f"""if True:
        import sys, numpy, {m.__name__} as m
        m.describe(numpy.ones(3))
        print([name for name in ("torch", "cupy", "jax", "numba") if name in sys.modules])"""
    assert run_python(code).strip() == "[]"


def test_masked_elements_are_refused(m):
    with pytest.raises(ValueError, match=r"masked elements.*filled"):
        m.host_sum(np.ma.array([1, 1000, 2], "float32", mask=[0, 1, 0]))
    assert m.host_sum(np.ma.array([1, 2], "float32")) == 3
