"""`devspan.op` in JAX, on four CPU devices."""

import contextlib
import subprocess
import sys
from pathlib import Path

import def_ops as m
import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from jax.test_util import check_grads

import devspan
import ops
from meshes import mesh_of, using
from ops import values


def reference(x, w):
    return 2 * jnp.sin(x) * w


def assert_close(found, expected):
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-4, strict=True), found, expected
    )


def with_gradients(function, count=2):
    def loss(*inputs):
        y = function(*inputs)
        y = y[0] if isinstance(y, tuple) else y
        return jnp.sum(jnp.abs(y) ** 2), y

    return jax.grad(loss, tuple(range(count)), has_aux=True)


@ops.few_examples
@given(ops.cases(most_levels=2))
def test_nested_vmap_and_gradients_inside_and_outside_it(case):
    def results(function, x, w):
        per_example = ops.mapped(jax.vmap, with_gradients(function), case.axes)
        return per_example(x, w), with_gradients(ops.mapped(jax.vmap, function, case.axes))(x, w)

    run = jax.jit(lambda x, w: (results(case.op, x, w), results(reference, x, w)))
    assert_close(*run(case.x, case.w))


def test_vmap_is_one_call_unless_a_weight_is_mapped():
    x, w = jnp.ones((5, 6, 3)), jnp.ones((5, 3))
    twice = jax.vmap(jax.vmap(ops.wave(), (0, None)), (1, None))
    assert ops.calls_during(lambda: twice(x, w[0]).block_until_ready()) == 1
    assert ops.calls_during(lambda: jax.vmap(ops.wave())(x, w).block_until_ready()) == 5
    assert_close(jax.vmap(ops.total(), 1)(x), x.sum((0, 2)))


def test_jaxs_own_check():
    check_grads(ops.wave(), (values(2, 3), values(3)), order=1, modes=["rev"])


def test_a_gradient_that_nobody_needs_is_not_computed():
    x, w, wave = values(2, 3), values(3), ops.wave()
    for position, count in [(0, 11), (1, 101)]:
        gradient = jax.grad(lambda x, w: (wave(x, w) ** 2).sum(), position)
        assert ops.calls_during(lambda f=gradient: f(x, w).block_until_ready()) == count


def test_one_trace_serves_gradients_by_each_input_in_turn():
    x, w = values(2, 3), values(3)

    def gradients(function):
        return [
            jax.grad(transform(lambda x, w: function(x, w).sum()), position)(x, w)
            for transform in (lambda f: f, jax.checkpoint, jax.jit)
            for position in (0, 1)
        ]

    assert_close(gradients(ops.wave()), gradients(reference))


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit, jax.checkpoint, jax.vmap])
@pytest.mark.parametrize(
    ("make", "plain", "count"),
    [
        (ops.total, jnp.sum, 1),
        (ops.accumulate, lambda y, x: y + 2 * x, 2),
        (ops.both, lambda x: 2 * x, 1),
        (ops.gate, lambda x: x[..., :2] * x[..., 2:], 1),
    ],
    ids=["total", "accumulate", "both", "gate"],
)
def test_every_form_of_gradient(make, plain, count, transform):
    inputs = [jnp.array(values(3, 2, 4))] * count
    assert_close(*(with_gradients(transform(each), count)(*inputs) for each in (make(), plain)))


def test_loops():
    def scanned(function):
        return lambda x, w: jax.lax.scan(lambda y, _: (function(y, w), None), x, length=3)[0]

    x, w = jnp.array(values(2, 3)), jnp.array(values(3))
    assert_close(*(with_gradients(scanned(each))(x, w) for each in (ops.wave(), reference)))
    step = lambda state: (state[0] + 1, ops.accumulate()(state[1], x))  # noqa: E731
    assert_close(jax.lax.while_loop(lambda state: state[0] < 3, step, (0, x))[1], 7 * x)


def test_a_complex_gradient_is_by_jaxs_convention():
    z, turn = jnp.array([1 + 2j, -3j]), ops.turn()
    assert_close(
        *(
            with_gradients(each, 1)(z)
            for each in (lambda z: turn(z, 1 + 2j), lambda z: z * (1 + 2j))
        )
    )


def test_a_derivative_that_was_not_supplied_is_an_error():
    x, w = jnp.array(values(4)), jnp.array(values(4))
    bare = devspan.op(m.wave, "x[..., n], w[n], gain=1 -> y[..., n]")
    for function in (
        lambda: with_gradients(bare)(x, w),
        lambda: with_gradients(ops.gate())(x, w[:2]),
    ):
        with pytest.raises(TypeError, match="no gradient function supplies it"):
            function()

    def loss(x):
        return (ops.wave()(x, w) ** 2).sum()

    for transform in (jax.hessian, lambda f: jax.jacrev(jax.grad(f))):
        with pytest.raises(TypeError, match="no second derivative"):
            transform(loss)(x)
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jacfwd(loss)(x)


def test_plain_values_and_bad_arguments():
    op, x = ops.plain_values(), jnp.ones(1)
    for zero, sign in [(0.0, 1), (-0.0, -1)]:
        assert op(x, 1, 2**63, "four", [1, 2], zero).tolist() == [1, 8, 4, 2, sign, 0]
    with pytest.raises(TypeError, match="'gain': expected a static scalar"):
        jax.jit(ops.wave())(x, x, 1.0)
    with pytest.raises(
        ValueError, match=r"'w': expected shape \(n,\) with n = 1, from 'x', got \(2,\)"
    ):
        ops.wave()(x, jnp.ones(2))
    with pytest.raises(TypeError, match="jax_enable_x64"):
        ops.wave()(x, np.array([1e300]))


# The mesh's shape, how x and w are split over it, and whether only the batch is.
LAYOUTS = [
    ({"i": 4}, P("i"), P(), True),
    ({"i": 4}, P(None, "i"), P(), True),
    ({"i": 2, "j": 2}, P("j"), P(), True),
    ({"i": 2, "j": 2}, P("i", "j"), P(), True),
    ({"i": 2, "j": 2}, P(("i", "j")), P(), True),
    ({"i": 2, "j": 2}, P("i", None, "j"), P("j"), False),
    ({"i": 4}, P(), P("i"), False),
]


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit], ids=["auto", "explicit"])
@pytest.mark.parametrize(("shape", "x_spec", "w_spec", "is_batch"), LAYOUTS)
def test_sharding(kind, shape, x_spec, w_spec, is_batch):
    mesh, x, w = mesh_of(shape, kind), values(8, 4, 12), values(12)
    expected = with_gradients(reference)(x, w), with_gradients(jnp.sum, 1)(x)
    with using(mesh) if kind == AxisType.Explicit else contextlib.nullcontext():
        parts = [
            jax.device_put(each, NamedSharding(mesh, spec))
            for each, spec in [(x, x_spec), (w, w_spec)]
        ]
        step = jax.jit(with_gradients(ops.wave("n", "wave3")))
        if kind == AxisType.Explicit and jax.__version_info__ < (0, 10):
            with pytest.raises(TypeError, match=r"explicit mesh needs JAX 0\.10"):
                step(*parts)
            return
        assert_close((step(*parts), jax.jit(with_gradients(ops.total(), 1))(parts[0])), expected)
        assert_close(ops.wave()(*parts), expected[0][1])
        mapped = jax.jit(jax.vmap(ops.wave(), (0, None)))
        assert_close(jax.jit(with_gradients(mapped))(*parts), expected[0])
        if is_batch:
            for each in (step, mapped):
                assert "all-gather" not in each.lower(*parts).compile().as_text()
            assert step(*parts)[1].sharding.is_equivalent_to(parts[0].sharding, 3)


def test_a_batch_that_does_not_divide_among_the_devices():
    sharding = NamedSharding(mesh_of({"i": 4}, AxisType.Auto), P("i"))

    def uneven(function):
        return lambda x, w: function(jax.lax.with_sharding_constraint(x[:6] + 1, sharding), w)

    x, w = jax.device_put(values(8, 3), sharding), values(3)
    assert_close(*(jax.jit(with_gradients(uneven(each)))(x, w) for each in (ops.wave(), reference)))


@pytest.mark.parametrize("check_vma", [True, False])
def test_gradients_through_shard_map(check_vma):
    mesh, x, w = mesh_of({"i": 2, "j": 2}, AxisType.Auto), values(8, 3), values(3)
    sharded = jax.shard_map(
        ops.wave(), mesh=mesh, in_specs=(P("i"), P()), out_specs=P("i"), check_vma=check_vma
    )
    assert_close(jax.jit(with_gradients(sharded))(x, w), with_gradients(reference)(x, w))


def test_an_exported_program_with_symbolic_shapes_loads_in_a_new_process(tmp_path):
    wave = ops.wave("n", "wave3", "tests.wave")
    allowed = [
        jax.export.DisabledSafetyCheck.custom_call(each)
        for each in ("tests.wave", "tests.wave.grad")
    ]
    shapes = jax.export.symbolic_shape("a, b, c, n")
    types = [jax.ShapeDtypeStruct(each, "float32") for each in (shapes, shapes[-1:])]
    exported = jax.export.export(jax.jit(with_gradients(wave)), disabled_checks=allowed)(*types)
    (tmp_path / "wave").write_bytes(exported.serialize())
    code = """if True:
        import sys, jax, ops, test_op_in_jax as tests
        ops.wave("n", "wave3", "tests.wave")
        x, w = ops.values(2, 3, 4, 5), ops.values(5)
        found = jax.export.deserialize(bytearray(open(sys.argv[1], "rb").read())).call(x, w)
        tests.assert_close(found, tests.with_gradients(tests.reference)(x, w))"""
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "wave"], cwd=Path(__file__).parent, check=True
    )
