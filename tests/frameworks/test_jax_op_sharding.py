"""Under shard_map and explicit meshes, an op agrees with the same function in jax.numpy."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

import devspan
from meshes import mesh_of, using

X = np.arange(1, 9, dtype="float32")
W = 10 ** (X % 3)

# The mesh's shape, and how x and w are split over it.
LAYOUTS = [
    ({"i": 2}, P("i"), P("i")),
    ({"i": 4}, P("i"), P("i")),
    ({"i": 2, "j": 2}, P(("i", "j")), P(("i", "j"))),
    ({"i": 2, "j": 2}, P("j"), P("j")),
    ({"i": 2, "j": 2}, P("i"), P("j")),
]


@pytest.fixture(params=["a pure output", "an old value"])
def multiply(m, request):
    """x * y through an op, with a gradient."""
    op = devspan.jax.op(m.multiply)
    is_pure = request.param == "a pure output"

    def plain(x, y):
        return op(x, y, 1.0, jax.ShapeDtypeStruct(x.shape, x.dtype) if is_pure else x)

    product = jax.custom_vjp(plain)
    product.defvjp(
        lambda x, y: (plain(x, y), (x, y)), lambda xy, g: (plain(g, xy[1]), plain(g, xy[0]))
    )
    return product


def square(multiply, x, w):
    return multiply(x, x) * w


def scanned(multiply, x, w):
    start = x + 0 * w
    return jax.lax.scan(lambda y, _: (multiply(y, start), None), start, length=2)[0] * w


def looped(multiply, x, w):
    return jax.lax.fori_loop(0, 2, lambda _, y: multiply(y, x), x) * w


def mapped(multiply, x, w):
    return jax.vmap(multiply)(jnp.stack([x, 2 * x]), jnp.stack([x, x])).sum(0) * w


@pytest.mark.parametrize("body", [square, scanned, looped, mapped])
@pytest.mark.parametrize(("shape", "x_spec", "w_spec"), LAYOUTS)
@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_values_and_gradients_under_shard_map(multiply, body, shape, x_spec, w_spec, kind):
    mesh = mesh_of(shape, kind)
    out_spec = x_spec if x_spec == w_spec else P(("i", "j"))
    specs = {"mesh": mesh, "in_specs": (x_spec, w_spec), "out_specs": out_spec}

    def evaluate(times):
        sharded = jax.shard_map(lambda x, w: body(times, x, w), **specs)

        def loss(x, w):
            values = sharded(x, w)
            return (values * (jnp.arange(values.size) % 5)).sum(), values

        x, w = (jax.device_put(a, NamedSharding(mesh, s)) for a, s in [(X, x_spec), (W, w_spec)])
        with using(mesh) if kind == AxisType.Explicit else contextlib.nullcontext():
            return jax.tree.leaves(jax.jit(jax.grad(loss, (0, 1), has_aux=True))(x, w))

    for ours, theirs in zip(evaluate(multiply), evaluate(jnp.multiply)):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_gradient_is_not_summed_over_the_devices(multiply, wrap):
    specs = {"mesh": mesh_of({"i": 2}, AxisType.Auto), "in_specs": P("i"), "out_specs": P("i")}
    squares = jax.shard_map(lambda x: multiply(x, x), **specs)
    gradient = wrap(jax.grad(lambda x: (squares(x) * 10.0 ** jnp.arange(4)).sum()))
    assert_array_equal(gradient(X[:4]), [2, 40, 600, 8000])


def test_a_result_varies_as_all_the_operands_do_and_no_more(m):
    saxpy = devspan.jax.op(m.saxpy)
    mesh = mesh_of({"i": 2, "j": 2}, AxisType.Auto)

    def run(out_specs):
        specs = {"mesh": mesh, "in_specs": (P("i"), P()), "out_specs": out_specs}
        return jax.jit(jax.shard_map(lambda x, y: saxpy(2.0, x, y), **specs))(X, X[:4])

    assert_array_equal(run(P("i")), 2 * X + np.tile(X[:4], 2))
    with pytest.raises(ValueError, match="replicat"):
        run(P())


@pytest.mark.parametrize("body", [square, scanned, looped])
@pytest.mark.parametrize(("shape", "spec", "_"), LAYOUTS[1:4])
def test_values_gradients_and_shardings_under_an_explicit_mesh(multiply, body, shape, spec, _):
    mesh = mesh_of(shape, AxisType.Explicit)
    x, w = jax.device_put((X, W), NamedSharding(mesh, spec))

    def evaluate(times):
        gradient = jax.jit(jax.grad(lambda x: body(times, x, w).sum()))
        return times(x, x), jax.jit(lambda x: body(times, x, w))(x), gradient(x)

    with using(mesh):
        for ours, theirs in zip(evaluate(multiply), evaluate(jnp.multiply)):
            assert_array_equal(ours, theirs)
            assert ours.sharding.is_equivalent_to(theirs.sharding, 1)
