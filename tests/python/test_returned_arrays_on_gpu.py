"""Arrays that C++ returns to CuPy, PyTorch, JAX and Numba, on a GPU."""

import operator

import numpy as np
import pytest

from gpu_arrays import CONSUME, MAKE, READ, VALUES, cupy, jax, ones, torch
from support import describe


@pytest.mark.parametrize("name", MAKE)
def test_each_framework_consumes_a_returned_array(m, name):
    assert (READ[name](CONSUME[name](m.echo(cupy.asarray(VALUES)))) == VALUES).all()


@pytest.mark.parametrize("name", MAKE)
@pytest.mark.parametrize("as_part", [False, True])
@pytest.mark.parametrize("size", [6, 0])
def test_a_result_returns_as_the_kind_it_was_like(m, name, as_part, size):
    x = MAKE[name](VALUES[:size])
    y = m.doubled(x, as_part)
    assert type(y) is type(x)
    assert READ[name](y).tolist() == (2 * VALUES[:size]).tolist()


def test_results_come_from_the_frameworks_allocator(m):
    x, before = ones(), torch.cuda.memory_allocated()
    y = m.empty_like(x)
    assert torch.cuda.memory_allocated() - before >= y.nbytes
    u, before = cupy.ones(1000), cupy.get_default_memory_pool().used_bytes()
    v = m.empty_like(u)
    assert cupy.get_default_memory_pool().used_bytes() - before >= v.nbytes


@pytest.mark.parametrize("name", MAKE)
def test_a_result_has_a_shape_known_at_run_time(m, name):
    x = MAKE[name](np.ones((2, 3, 4), "float32"))
    y = m.empty_as(x, np.ones(1, "int32"), [5, 2])
    assert (type(y), describe(m, y)[1:3]) == (type(x), ("int32", [5, 2]))


@pytest.mark.parametrize("shape", [[], [0, 3], [2, 1, 3]])
@pytest.mark.parametrize("kind", [torch.Tensor, type("Subclass", (torch.Tensor,), {})])
def test_a_new_tensor_is_as_pytorch_would_make_it(m, kind, shape):
    x = ones().as_subclass(kind)
    ours, theirs = m.empty_as(x, np.ones(1, "int32"), shape), x.new_empty(shape, dtype=torch.int32)
    facts = operator.attrgetter("__class__", "shape", "dtype", "device")
    assert (facts(ours), ours.stride()) == (facts(theirs), theirs.stride())
    assert ours.resize_(100).shape == (100,)


def test_a_64_bit_result_is_refused_where_jax_would_cut_it(m):
    x = jax.numpy.ones(4)
    with pytest.raises(TypeError, match="jax_enable_x64"):
        m.empty_halves(x)
    with jax.enable_x64(True):
        assert m.empty_halves(x).dtype == "int64"


def test_a_jax_array_returned_unchanged_goes_back_to_jax(m):
    assert (np.asarray(jax.dlpack.from_dlpack(m.echo(jax.numpy.asarray(VALUES)))) == VALUES).all()


@pytest.mark.parametrize("layout", [lambda a: a, lambda a: a[:, 1:4], lambda a: a.T[::-1, ::2]])
def test_consumers_may_ask_for_a_copy(m, layout):
    x = layout(cupy.arange(30, dtype="float32").reshape(5, 6))
    copy = torch.from_dlpack(m.echo(x), copy=True)
    assert copy.data_ptr() != x.data.ptr
    assert copy.tolist() == np.from_dlpack(m.echo(x), device="cpu").tolist() == x.tolist()
