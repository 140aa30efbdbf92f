"""`devspan.op`: declarations, shapes, and the plain call on NumPy's arrays."""

import copy
import inspect
import pickle
import subprocess
import sys

import def_ops as m
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import devspan
import ops
from devspan._op_declaration import read_declaration
from devspan._op_shapes import infer_shapes
from ops import values

WAVE = "x[..., n], w[n], gain -> y[..., n]"


@settings(ops.few_examples, max_examples=200)
@given(ops.cases(), st.booleans())
def test_random_declarations_shapes_and_strides(case, is_reversed):
    x = np.flip(case.x) if is_reversed and case.x.ndim else case.x
    y = case.op(x, case.w)
    assert y.flags.c_contiguous
    assert_allclose(y, 2 * np.sin(x) * case.w, rtol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("declaration", "shapes", "expected"),
    [
        ("a[m, k], b[k, n] -> c[m, n]", {"a": (2, 3), "b": (3, 4)}, [(2, 4)]),
        (
            "a[n] -> b[n + 1], c[(n + 7) // 8], d[n % 4], e[()]",
            {"a": (9,)},
            [(10,), (2,), (1,), ()],
        ),
        ("a[h*d], b[h] -> c[d]", {"a": (12,), "b": (4,)}, [(3,)]),
        ("a[(n + 1) // 2], b[2*n - 1] -> c[n]", {"a": (2,), "b": (5,)}, [(3,)]),
        ("a[..., n],\n  word='->' -> c[..., 2, n]", {"a": (7, 1, 3)}, [(7, 1, 2, 3)]),
        ("a[n] -> a", {"a": (5,)}, [(5,)]),
    ],
)
def test_shapes(declaration, shapes, expected):
    assert infer_shapes(read_declaration(declaration), shapes, {}) == expected


@pytest.mark.parametrize(
    ("declaration", "phrase"),
    [
        ("x[..., n], w[n], gain", "such as"),
        ("x[..., n], w[n], gain ->", "such as"),
        ("x[..., n] w[n] -> y[..., n]", "Python argument list"),
        ("x[n]) + (w[n] -> y[n]", "Python argument list"),
        ("x[n], w[n], gain=exit() -> y[n]", "a literal"),
        ("x[n], w[n], gain -> y[exit()]", "names, integers"),
        ("x[n], w[n], gain -> y[n ** 2]", "names, integers"),
        ("x[n, ...], w[n], gain -> y[n]", "first entry"),
        ("x[n], x[n], gain -> y[n]", "distinct"),
        ("x[n], w[n], gain -> y", "its axes"),
        ("x[n], w[n], gain -> y[..., n]", r"an input with '\.\.\.'"),
        ("x[n], w[n], gain, z -> y[n]", "got 'z'"),
        ("x[n], w[n] -> y[n]", "'gain' is missing"),
        ("x[n], gain -> y[n], w[n]", "'w': expected a mutable parameter"),
        ("x[n], w[n], y[n], gain -> x", "'x': expected a mutable parameter"),
        ("x[n], w, gain -> y[n]", "'w': expected an array with axes"),
        ("x[n], w[n], gain[n] -> y[n]", "'gain': expected a plain value"),
        ("x[n], w[n], gain -> y[k]", "'k', which nothing defines"),
        ("x[a*b], w[n], gain -> y[n]", "'a', which nothing defines"),
        ("x[k // 2], w[n], gain -> y[n]", "'k', which nothing defines"),
        ("x[n], w[n], gain -> y[gain]", "an integer scalar"),
        ("x[n], w[n], gain -> y[n" + " + 1" * 30 + "]", "at most 16"),
        ("x[" + "(" * 2000 + "n" + ")" * 2000 + "] -> y[n]", "Python argument list"),
        ("x[n]" * 2000, "at most 4096"),
        (f"x[n], w[n], gain -> y[0x{'f' * 4000}]", "a double can hold, got one of 16000 bits"),
        (f"x[n], w[n], gain={'9' * 400} + 1j -> y[n]", "a double can hold"),
    ],
    ids=range(26),
)
def test_a_bad_declaration_is_refused_at_once(declaration, phrase):
    with pytest.raises(ValueError, match=rf"^devspan: wave\(\): .*{phrase}"):
        devspan.op(m.wave, declaration)


@pytest.mark.parametrize(
    ("function", "declaration", "options", "phrase"),
    [
        (m.wave3, "x[n], w[n], gain -> y[n]", {}, "'x': expected a parameter with rank 1"),
        (m.wave3, "x[..., a, b, n], w[n], gain -> y[..., n]", {}, "a rank of 4 or more"),
        (m.lengths, "p[..., 3] -> norm[...]", {}, "a last axis of 4"),
        (m.both, "x[n], twice[n] -> square[n]", {}, "'twice': expected a const parameter"),
        (m.wave, WAVE, {"grad": m.total_grad}, "'grad_sum' matches nothing"),
        (m.wave, WAVE, {"grad": m.wave}, "grad=wave: .*'grad_<output>'"),
        (m.accumulate, "y[n], x[n] -> y", {"grad": m.accumulate}, "could mean two things"),
        (m.accumulate, "y[n], x[n] -> y", {"zeros": ["y"]}, "zeros: .*got 'y'"),
        (m.wave, WAVE, {"zeros": ["grad_w"]}, "zeros: .*got 'grad_w'"),
        (m.wave, WAVE, {"zeros": "y"}, "a list as zeros"),
        (m.wave, WAVE, {"dtypes": {"x": "float32"}}, "dtypes: .*got 'x'"),
        (m.wave, WAVE, {"dtypes": {"y": "int8"}}, "dtypes: expected float32"),
        (m.wave, WAVE, {"dtypes": {"y": float}}, "dtypes: expected an element type"),
        (m.wave, WAVE, {"name": "a b"}, "expected a name"),
        (m.returns, "x[n] -> x", {}, "returns nothing"),
        (len, "x[n] -> y[n]", {}, "expected a function from"),
    ],
    ids=range(16),
)
def test_what_does_not_fit_the_function_is_refused_at_once(function, declaration, options, phrase):
    with pytest.raises((ValueError, TypeError), match=phrase):
        devspan.op(function, declaration, **options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            (values(2, 64), values(32)),
            ValueError,
            "argument 'w': expected shape (n,) with n = 64, from 'x', got (32,)",
        ),
        ((values(3), values(1, 3)), ValueError, "argument 'w': expected shape (n,), got (1, 3)"),
        (
            (values(3), np.ones(3)),
            TypeError,
            "argument 'w': expected float32 elements, got float64",
        ),
        ((values(3), None), TypeError, "argument 'w': expected an array, got NoneType"),
        (([1.0], values(1)), TypeError, "argument 'x': expected an array of PyTorch"),
        ((values(3),), TypeError, "missing a required argument: 'w'"),
        ((values(3), values(3), "2"), TypeError, "argument 'gain'"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error) as caught:
        ops.wave()(*arguments)
    assert f"devspan: wave(): {message}" in str(caught.value)


def test_lengths_that_do_not_work_out():
    with pytest.raises(ValueError, match=r"'x': expected shape \(\.\.\., 2 \* d\), got \(5,\)"):
        ops.gate()(values(5))
    with pytest.raises(ValueError, match=r"with \.\.\. = \(2,\), from 'y', got \(1,\)"):
        ops.accumulate()(values(2), values(1))
    with pytest.raises(ValueError, match=r"count \+ 5 to be a length of 0 or more, got -1"):
        ops.plain_values()(values(1), -6, 0, "", [])


def test_several_outputs_and_an_optional_input():
    gate, x, bias = ops.gate(), values(2, 3, 8), values(4)
    assert str(inspect.signature(gate)) == "(x, bias=None)"
    for (y, positives), added in [(gate(x), 0), (gate(bias=bias, x=x), bias)]:
        assert_allclose(y, x[..., :4] * x[..., 4:] + added, rtol=1e-6)
        assert_array_equal(positives, (y > 0).sum(-1, "int32"), strict=True)


def test_an_array_on_both_sides_is_copied():
    y = values(3, 2).T
    before = y.copy()
    assert_allclose(ops.accumulate()(y, before), 3 * before, rtol=1e-6)
    assert_array_equal(y, before)


def test_a_layout_that_the_parameter_cannot_view_is_copied():
    lengths = devspan.op(m.lengths, "p[..., 4] -> norm[...]")
    misaligned = values(13)[1:].reshape(3, 4)
    packed = np.zeros((3, 4), "float32, uint8")["f0"]
    for p in (values(4, 2, 3).T, misaligned, packed, values(4)):
        assert_allclose(
            lengths(p), np.hypot(p[..., 0], p[..., 1]) + p[..., 2] * p[..., 3], rtol=1e-5
        )
    assert not ops.wave()(packed, values(4)).any()


def test_plain_values():
    x = values(1)
    y = ops.plain_values()(x, np.int8(1), 2**63, "four", [1, 2])
    assert y.tolist() == [x[0], 8, 4, 2, -1, 0]


def test_an_outputs_element_type():
    assert ops.wave()(np.ones(2), np.ones(2)).dtype == "float64"
    assert devspan.op(m.untyped, "x[n] -> y[1]")(values(3)).dtype == "float32"
    told = devspan.op(m.untyped, "x[n] -> y[1]", dtypes={"y": np.int16})
    assert_array_equal(told(values(3)), np.array([3], "int16"), strict=True)


def test_it_is_copied_and_pickled_and_imports_no_framework():
    wave = ops.wave()
    assert copy.deepcopy(wave) is wave is pickle.loads(pickle.dumps(wave))
    code = """if True:
        import pickle, sys, numpy as np
        op = pickle.load(sys.stdin.buffer)
        print(op(np.ones(1), np.zeros(1)), {"torch", "jax"} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(wave))
    assert printed == b"[0.] set()\n"
