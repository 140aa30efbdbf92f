"""python::def, called with NumPy arrays."""

import sys

import numpy as np
import pytest


def ones(dtype="float32", size=3):
    return np.ones(size, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("a", [2, 2.0, 0.1])
def test_the_overload_is_chosen_by_the_arrays_even_if_a_scalar_needs_converting(m, dtype, a):
    y = ones(dtype)
    m.saxpy(a, ones(dtype), y)
    np.testing.assert_allclose(y, 1 + a, rtol=1e-6)


def test_overloads_may_differ_in_arity(m):
    assert (m.count(), m.count(ones()), m.count(4, 5)) == (0, 3, 9)
    with pytest.raises(TypeError, match=r"count\(\): argument 'x': expected float32"):
        m.count(ones("int8"))


def test_arguments_may_be_passed_by_name(m):
    y = ones()
    m.saxpy(y=y, x=ones(), a=3.0)
    m.unnamed(1.0, ones(), arg2=y)
    assert y.tolist() == [5, 5, 5]
    assert "x: HostArray[dtype=float32, rank=1, writable=False]" in m.saxpy.__doc__


def test_any_type_that_the_binder_knows_works(m):
    total = ones()
    m.add_all([ones(), ones()], None, None, total)
    assert total.tolist() == [2, 2, 2]
    m.add_all([ones()], ones(size=()), 3, total)
    assert total.tolist() == [6, 6, 6]
    m.add_rank(total.reshape(1, 3, 1))
    assert total.tolist() == [9, 9, 9]
    assert m.label("stream ", None) == "on stream 1"
    assert [array.shape for array in m.twice(ones())] == [(3,), (3,)]


@pytest.mark.parametrize(
    ("position", "value", "kind", "message"),
    [
        (0, ones("float64"), TypeError, "'low': expected float32 elements, got float64"),
        (1, ones(size=(3, 1)), TypeError, "'x': expected rank 1, got rank 2"),
        (2, np.broadcast_to(ones(), 3), ValueError, "'high': expected writable data"),
        (2, "text", TypeError, "'high': expected an array"),
        (3, 40000, TypeError, "'limit': expected a scalar that converts to int16, got int 40000"),
        (3, 1.5, TypeError, "'limit': expected a scalar that converts to int16, got float 1.5"),
        (4, "yes", TypeError, "'negate': expected a scalar that converts to bool, got str"),
    ],
)
def test_a_refusal_names_the_function_and_the_argument(m, position, value, kind, message):
    low, high = ones(), ones()
    arguments = [low, ones() * 5, high, 2, False]
    arguments[position] = value
    references = sys.getrefcount(low)
    with pytest.raises(kind, match=rf"^devspan: split\(\): argument {message}"):
        m.split(*arguments)
    assert low.tolist() == high.tolist() == [1, 1, 1]
    assert sys.getrefcount(low) == references


def test_the_remedy_is_in_the_terms_of_the_caller(m):
    with pytest.raises(TypeError, match=r"host\); pass arg1\.astype\('float32'\)$"):
        m.unnamed(2.0, ones("int8"), ones())
    with pytest.raises(TypeError, match=r"; first set y = y\.astype\('float32'\)$"):
        m.add_rank(ones("int8"))


def test_a_refusal_inside_a_container_is_named(m):
    with pytest.raises(TypeError, match="argument 'terms': expected float32 elements, got int8"):
        m.add_all([ones(), ones("int8")], None, None, ones())
    with pytest.raises(TypeError, match="argument 'terms': expected a list, each item an array"):
        m.add_all(7, None, None, ones())
    with pytest.raises(TypeError, match="argument 'bias': expected rank 0"):
        m.add_all([], ones(), None, ones())


def test_the_closest_overloads_give_the_reason(m):
    with pytest.raises(TypeError, match="argument 'y': expected float32 elements") as refusal:
        m.saxpy(2.0, ones(), ones("float64"))
    assert "'x'" not in str(refusal.value)
    with pytest.raises(TypeError, match="argument 'x': expected rank 1") as refusal:
        m.saxpy(2.0, ones(size=(3, 1)), ones())
    assert "elements" not in str(refusal.value)
    with pytest.raises(TypeError, match=r"'x': expected float32 .*\nor: .*'x': expected float64"):
        m.saxpy(2.0, ones("int8"), ones())


def test_an_error_in_the_body_names_the_function(m):
    with pytest.raises(ValueError, match=r"^devspan: saxpy\(\): expected shape \(3,\), got \(4,\)"):
        m.saxpy(2.0, ones(), ones(size=4))
    with pytest.raises(RuntimeError, match=r"^my own failure$"):
        m.throws(ones())


def test_the_exception_of_a_producer_is_passed_on(m):
    class Unwilling:
        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, **_):
            raise BufferError("not today")

    with pytest.raises(BufferError, match="not today") as refusal:
        m.saxpy(2.0, Unwilling(), ones())
    if sys.version_info >= (3, 11):
        assert refusal.value.__notes__ == ["devspan: saxpy(): argument 'x'"]


def test_a_refused_call_leaves_a_capsule_unconsumed(m):
    capsule, y = ones().__dlpack__(), ones()
    with pytest.raises(TypeError, match="argument 'y'"):
        m.saxpy(2.0, capsule, ones("int8"))
    m.saxpy(2.0, capsule, y)
    assert y.tolist() == [3, 3, 3]
