"""`devspan.op` on NumPy's arrays."""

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
from ops import values


@settings(ops.few_examples, max_examples=200)
@given(ops.cases(), st.booleans())
def test_random_declarations_shapes_and_strides(case, is_reversed):
    x = np.flip(case.x) if is_reversed and case.x.ndim else case.x
    y = case.op(x, case.w)
    assert y.flags.c_contiguous
    assert_allclose(y, 2 * np.sin(x) * case.w, rtol=1e-5, strict=True)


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
