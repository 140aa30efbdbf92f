"""`devspan.opcheck` on NumPy's arrays: it finds each planted bug, and nothing in a right op."""

import re

import def_ops as m
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

import devspan
import ops
from findings import findings
from ops import flawed, values

BUGS = {
    "skips one": r"unwritten: argument 'y': element \(1, 2\) was not set",
    "adds to y": r"unwritten: argument 'y': element \(0, 0\) .* pass zeros=\['y'\]",
    "writes past y": r"overrun: argument 'y': memory changed at offset 20, .* shape \(4, 5\)",
    "writes before y": r"overrun: argument 'y': memory changed at offset -2,",
    "reads past w": r"overrun: argument 'w': element \(0, 0\) of 'y' is nan",
    "changes x": r"modified: argument 'x': element \(0, 3\) changed from \S+ to 5$",
    "takes x for dense": r"strides: argument 'x': element \(0, 1\) of 'y' .* is column-major",
    "takes grad_y for dense": r"strides: argument 'grad_y': element \(0, 1\) of 'grad_x'",
    "mixes rows": r"independent: argument 'y': element \(1, 0\) of 'y' .* split into 1 and 3",
    "is 3% off in the last column": r"gradient: argument 'x': element \(0, 4\) of 'grad_x' is",
    "keeps the last row only": r"gradient: argument 'w': element \(0,\) of 'grad_w' is",
}
# A wrong value in the forward pass also makes the gradient's sums disagree.
CONSEQUENCES = {"skips one", "mixes rows", "keeps the last row only"}


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_found_and_the_arguments_stay(bug):
    whole, w = values(6, 5), values(5)
    found = findings(flawed(), whole[1:5], w, bug)
    assert any(re.match(BUGS[bug], line) for line in found), found
    assert len(found) == 1 or bug in CONSEQUENCES, found
    assert_array_equal(whole, values(6, 5))
    assert_array_equal(w, values(5))


def test_a_gradient_that_is_summed_needs_zeros():
    (found,) = findings(flawed(zeros=()), values(4, 5), values(5), "")
    assert re.match(r"unwritten: argument 'grad_w': .* zeros=\['grad_w'\]", found)


def test_one_item_is_enough_to_test_independence():
    (found,) = findings(flawed(), values(5), values(5), "mixes rows")
    assert found.startswith("independent: argument 'y': element (0,)")


def test_one_wrong_column_among_many():
    (found,) = findings(flawed(), values(3, 700), np.ones(700, "f"), "is 3% off in the last column")
    assert re.match(r"gradient: argument 'x': element \(\d, 699\)", found)


def test_a_gradient_that_is_not_conjugated():
    wrong = devspan.op(m.turn, "z[...], by -> y[...]", grad=m.turn_unconjugated)
    (found,) = findings(wrong, values(3, 2).view("complex64"), 1 + 2j)
    assert found.startswith("gradient: argument 'z': the real part of element (0, 0)")


@ops.few_examples
@given(ops.cases())
def test_random_declarations_and_layouts_pass(case):
    assert devspan.opcheck(case.op, case.x, case.w) is None


@pytest.mark.parametrize("seed", range(20))
def test_right_ops_pass(seed):
    random = np.random.default_rng(seed)

    def normal(*shape):
        return (random.normal(size=shape) * 4.0 ** (seed % 3 - 1)).astype("float32")

    centred = normal(50, 40)
    for op, *arguments in [
        (flawed(), normal(2, 3, 5), normal(5), ""),
        (ops.wave(), normal(3, 4).astype("float64"), normal(4).astype("float64")),
        (ops.gate(), normal(3, 8), normal(4) if seed % 2 else None),
        (ops.total(), centred - centred.mean()),
        (ops.accumulate(), normal(7), normal(7)),
        (ops.both(), normal(2, 3)),
        (ops.turn(), normal(3, 2).view("complex64"), 1 + 2j),
        (devspan.op(m.rough, "x[...] -> y[...]", grad=m.rough_grad), normal(90).round(2)),
        (devspan.op(m.lengths, "p[..., 4] -> norm[...]"), normal(2, 3, 4)),
        (ops.plain_values(), normal(2), 3, 2**63, "word", [1, 2], 0.0),
    ]:
        assert devspan.opcheck(op, *arguments) is None


def test_keywords_and_values_that_are_not_finite():
    x = np.array([[np.nan, np.inf, 1, 0]], "float32")
    assert devspan.opcheck(ops.wave(), x, gain=3.0, w=values(4)) is None


def test_bad_arguments():
    with pytest.raises(TypeError, match=r"expected the result of devspan\.op, got"):
        devspan.opcheck(m.wave, values(2))
    with pytest.raises(TypeError, match="argument 'w': expected an array, got list"):
        devspan.opcheck(ops.wave(), values(2), [1, 2])
    with pytest.raises(ValueError, match=r"argument 'w': expected shape \(n,\) with n = 2"):
        devspan.opcheck(ops.wave(), values(2), values(3))
