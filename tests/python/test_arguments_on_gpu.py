"""Which arrays of CuPy, PyTorch, JAX and Numba a function takes or refuses, on a GPU."""

import numpy as np
import pytest

from gpu_arrays import MAKE, READ, VALUES, cupy, numba, ones, torch
from support import describe


@pytest.mark.parametrize("source", MAKE)
@pytest.mark.parametrize("target", ["cupy", "torch", "numba"])
def test_any_two_frameworks_mix(m, source, target):
    y = MAKE[target](VALUES)
    m.axpy(2, MAKE[source](VALUES), y)
    assert (READ[target](y) == 3 * VALUES).all()


@pytest.mark.parametrize(
    "name", ["bool", "int8", "uint8", "int64", "float16", "bfloat16", "complex128", "float8_e4m3fn"]
)
def test_element_types(m, name):
    assert describe(m, torch.empty(2, dtype=getattr(torch, name), device="cuda")).dtype == name
    if "float8" not in name and name != "bfloat16":
        assert describe(m, cupy.empty(2, name)).dtype == name


def test_mismatches_are_refused_and_cuda_still_works(m):
    with pytest.raises(TypeError, match="expected float32 elements, got float64"):
        m.take_span(cupy.ones(100000))
    with pytest.raises(TypeError, match="on the host"):
        m.take_span(torch.ones(3))
    with pytest.raises(ValueError, match="contiguous"):
        m.take_span(ones()[::2])
    with pytest.raises(ValueError, match="overlap"):
        m.axpy(1, ones(), ones()[:1].expand(1000))
    assert ones().sum() == 1000


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-1],
        lambda a: a.T,
        lambda a: a[:, ::2],
        lambda a: (a + 1j).real,
        lambda a: (a * 1j)[::-2, ::-3],
        lambda a: cupy.broadcast_to(a, (3, *a.shape)),
        lambda a: a[2, 3],
    ],
)
def test_cupy_layouts(m, view):
    x = view(cupy.arange(600 * 500, dtype="float32").reshape(600, 500))
    for given in (x, x.__dlpack__(stream=1)):
        y = cupy.ones(x.shape, x.dtype)
        m.axpy(2, given, y)
        assert (y == 1 + 2 * x).all()


def test_a_numba_broadcast(m):
    x, y = numba.to_device(np.broadcast_to(VALUES, (1000, 6))), cupy.zeros((1000, 6), "float32")
    m.axpy(1, x, y)
    assert (y.get() == VALUES).all()


def test_lazy_and_sparse_tensors_are_refused(m):
    z = torch.ones(4, dtype=torch.complex64, device="cuda")
    for tensor, words in [
        (z.conj(), "resolve_conj"),
        (z.conj().imag, "resolve_neg"),
        (ones().to_sparse(), "sparse_coo"),
    ]:
        with pytest.raises(ValueError, match=words):
            m.describe(tensor)


def test_parameters_bind_only_while_grad_mode_is_off(m):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(_, x):
            return m.doubled(x, False)

    weights = torch.nn.Parameter(ones())
    with pytest.raises(ValueError, match=r"no_grad.*autograd.Function"):
        m.take_span(weights)
    with torch.no_grad():
        assert m.take_span(weights) == weights.data_ptr()
    assert (Double.apply(weights) == 2).all()
