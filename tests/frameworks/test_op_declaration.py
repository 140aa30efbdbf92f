"""`devspan.op`: the shapes that a declaration gives, and the declarations that are refused."""

import def_ops as m
import pytest

import devspan
from devspan._op_declaration import read_declaration
from devspan._op_shapes import infer_shapes

WAVE = "x[..., n], w[n], gain -> y[..., n]"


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
