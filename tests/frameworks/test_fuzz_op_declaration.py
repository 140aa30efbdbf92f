"""Fuzzes the reader of an op's declaration, and the shapes that follow from one."""

import def_ops as m
import pytest
from hypothesis import strategies as st

import devspan
from devspan._op_declaration import DEEPEST_AXIS, LONGEST_DECLARATION, read_declaration
from devspan._op_shapes import infer_shapes
from fuzzing import damaged, fuzz, soup

WORDS = [
    *"xywn01[](){},=+-*%#:.'\"\\\n\0 ",
    *["gain", "...", "->", "//", "**", "1j", "1e999", "None", "lambda ", " if ", " for ", "not "],
    *["x[n]", "f'{", "f'''{'\n'}'''", "0x" + "f" * 3600, "9" * 400],
]
RIGHT = st.sampled_from(
    [
        "x[..., n], w[n], gain -> y[..., n]",
        "x[a, 2*n], w[(n + 7) // 8], gain=-1.5 -> y[a % 3, n - 1]",
        "x[()], w[1], gain=1+2j -> y[3]",
    ]
)
LENGTHS = st.fixed_dictionaries({name: st.integers(0, 9) for name in "abc"})
AXES = st.recursive(
    st.sampled_from(["a", "b", "c", "0", "1", "2", "7"]),
    lambda axes: st.builds(
        "({} {} {})".format, axes, st.sampled_from(["+", "-", "*", "//", "%"]), axes
    ),
    max_leaves=6,
)


def require_an_op_or_a_reason(declaration):
    try:
        made = devspan.op(m.wave, declaration)
    except ValueError as refusal:
        assert type(refusal) is ValueError
        assert str(refusal).startswith("devspan: wave(): ")
        assert "expected" in str(refusal)
    else:
        assert sorted(made.__signature__.parameters) == ["gain", "w", "x"]


@fuzz(damaged(RIGHT, WORDS) | st.builds("{}->{}".format, soup(WORDS), soup(WORDS)), share=3)
def test_any_text_makes_an_op_or_is_refused_with_a_reason(declaration):
    require_an_op_or_a_reason(declaration)


@fuzz(soup(WORDS, 3), soup(WORDS, 3), st.integers(1, 2000), st.booleans())
def test_so_does_deep_nesting(opening, closing, depth, is_default):
    depth = min(depth, (LONGEST_DECLARATION - 40) // max(1, len(opening + closing)))
    nested = f"{opening * depth}1{closing * depth}"
    gain, axis = (nested, "n") if is_default else ("1", nested)
    require_an_op_or_a_reason(f"x[n], w[n], gain={gain} -> y[{axis}]")


def length_by_python(axis, lengths):
    try:
        return eval(axis, {}, lengths)
    except ZeroDivisionError:
        return -1


@fuzz(AXES, LENGTHS)
def test_an_outputs_length_is_what_python_computes(axis, lengths):
    declaration = read_declaration(f"x[a, b, c] -> y[{axis}]")
    shapes, expected = {"x": tuple(map(lengths.get, "abc"))}, length_by_python(axis, lengths)
    if expected < 0:
        with pytest.raises(ValueError, match="a length of 0 or more"):
            infer_shapes(declaration, shapes, {})
    else:
        assert infer_shapes(declaration, shapes, {}) == [(expected,)]


@fuzz(AXES, LENGTHS, st.integers(0, 20))
def test_a_name_that_an_axis_defines_gives_that_axis_its_length(axis, lengths, length):
    declaration = read_declaration(f"x[{axis}], w[b, c] -> y[a]")
    try:
        ((a,),) = infer_shapes(declaration, {"x": (length,), "w": (lengths["b"], lengths["c"])}, {})
    except ValueError as refusal:
        assert "expected" in str(refusal)
    else:
        assert a >= 0
        assert length_by_python(axis, {**lengths, "a": a}) == length


def test_a_declaration_at_the_limits_is_read():
    text = f"x[n] -> y[n, n{' + 1' * DEEPEST_AXIS}]".ljust(LONGEST_DECLARATION)
    assert infer_shapes(read_declaration(text), {"x": (2,)}, {}) == [(2, 2 + DEEPEST_AXIS)]
