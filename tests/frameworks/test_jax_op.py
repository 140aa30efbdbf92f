"""devspan.jax.op on prebuilt modules, and xla.hpp, on JAX's CPU backend."""

import ctypes
import os
import shutil
import subprocess
from pathlib import Path

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec
from numpy.testing import assert_array_equal

import devspan
from pages import code_block

X = np.arange(8, dtype="float32")
LIKE_X = jax.ShapeDtypeStruct(X.shape, X.dtype)
enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64


def refused_at_run_time(message, call):
    # JAX raises ValueError or JaxRuntimeError, by how the program was dispatched.
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
        jax.block_until_ready(jax.jit(call)())


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: jax.jit(f, static_argnames="a")])
@pytest.mark.parametrize("capturable", [False, True])
def test_the_arrays_of_the_caller_never_change(m, wrap, capturable):
    f = wrap(devspan.jax.op(m.saxpy, capturable=capturable))
    x, y = jnp.array(X), jnp.ones(8)
    assert_array_equal(f(2, x, y), 2 * X + 1)
    assert_array_equal(f(y=x, x=x, a=0.5), 1.5 * X)
    assert_array_equal(x, X)
    assert_array_equal(y, 1)


def test_the_overload_is_chosen_by_element_type(m):
    with enable_x64(True):
        result = devspan.jax.op(m.saxpy)(0.1, jnp.ones(2, "float64"), jnp.zeros(2, "float64"))
    assert result.tolist() == [0.1, 0.1]


@pytest.mark.parametrize("low", [X, LIKE_X])
@pytest.mark.parametrize("high", [X, LIKE_X])
def test_several_outputs_come_as_a_tuple_and_may_be_pure(m, low, high):
    results = jax.jit(lambda x: devspan.jax.op(m.split)(low, x, high, -5, True))(X)
    assert isinstance(results, tuple)
    assert_array_equal(results, [np.where(X > 5, -X, 0), np.where(X > 5, 0, -X)])


def test_a_pure_output_works_under_vmap_and_shard_map(m):
    def twice(x):
        return devspan.jax.op(m.add_all)([x], None, 2, jax.ShapeDtypeStruct(x.shape, x.dtype))

    split = PartitionSpec("devices")
    mesh = Mesh(jax.devices("cpu"), "devices")
    assert_array_equal(jax.shard_map(twice, mesh=mesh, in_specs=split, out_specs=split)(X), 2 * X)
    assert_array_equal(jax.vmap(twice, 1, 1)(X.reshape(2, 4)), 2 * X.reshape(2, 4))


def test_vmap_gives_each_item_its_own_copy_of_an_unbatched_output(m):
    f = devspan.jax.op(m.saxpy)
    rows = X.reshape(2, 4)
    assert_array_equal(jax.vmap(lambda x: f(2, x, jnp.ones(4)))(rows), 2 * rows + 1)


def test_any_rank_takes_a_whole_batch_in_one_call(m):
    f = devspan.jax.op(m.add_rank, vmap_method="broadcast_all")
    assert_array_equal(f(X), X + 1)
    assert_array_equal(jax.vmap(f)(X.reshape(2, 4)), X.reshape(2, 4) + 2)


def test_lists_optionals_and_a_traced_rank_0_view(m):
    f = devspan.jax.op(m.add_all)
    assert_array_equal(f([], None, None, X), 0)
    assert_array_equal(jax.jit(lambda bias: f([X, X, X], bias, 2.0, LIKE_X))(1.0), 6 * X + 2)


def test_a_mutable_list_or_optional_comes_back_as_one(m):
    f = devspan.jax.op(m.negate)
    assert f([X[1], X[2]], X[3]) == ([-1, -2], -3)
    assert f([X[1]], None) == ([-1], None)
    assert f([], None) == ([], None)


def test_a_zero_keeps_its_sign(m):
    multiply = devspan.jax.op(m.multiply)
    signs = [np.signbit(multiply(X + 1, X + 1, zero, LIKE_X)[0]) for zero in (0.0, -0.0, 0.0)]
    assert signs == [False, True, False]


def test_a_numpy_array_that_jax_would_change_is_refused(m):
    f = devspan.jax.op(m.describe, mutates=["y"])
    letters = np.zeros(7, "uint8")
    assert bytes(f(np.array([0.1, np.inf]), letters)) == b"float32"  # rounding is JAX's rule
    for given, message in [
        (np.array([2**40]), "int64 ones that do not fit int32"),
        (np.array([1e300]), "float64 ones that do not fit float32"),
        (np.ma.masked_less(X, 3), "masked elements"),
    ]:
        with pytest.raises(TypeError, match=f"argument 'x': .*{message}"):
            f(given, letters)


def test_a_name_is_the_target_and_stands_for_one_function(m):
    name = f"{m.__name__}.my_saxpy"
    for f in (devspan.jax.op(m.saxpy, name=name), devspan.jax.op(m.saxpy, name=name)):
        step = jax.jit(lambda x, f=f: f(2.0, x, x))
        assert f"@{name}(" in step.lower(X).as_text()
        assert_array_equal(step(X), 3 * X)
    with pytest.raises(ValueError, match="is taken by another function"):
        devspan.jax.op(m.unnamed, name=name)
    with pytest.raises(ValueError, match="expected a name such as"):
        devspan.jax.op(m.saxpy, name='"$x')


def test_empty_arrays_pass(m):
    assert devspan.jax.op(m.saxpy)(2.0, X[:0], X[:0]).shape == (0,)


def test_any_view_takes_every_element_type(m):
    f = devspan.jax.op(m.describe, mutates=["y"])
    names = ["bool", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"]
    names += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    names += [f"float8_{each}" for each in ("e4m3fn", "e5m2", "e8m0fnu", "e4m3fnuz", "e5m2fnuz")]
    names += ["float8_e4m3", "float8_e3m4", "float8_e4m3b11fnuz"]
    with enable_x64(True):
        for name in names:
            assert (
                bytes(f(jnp.ones(2, name), jnp.zeros(20, "uint8"))).rstrip(b"\0") == name.encode()
            )
    refused_at_run_time("'x': expected an element type", lambda: f(jnp.ones(2, "int4"), X))


def test_a_refusal_inside_jit_has_the_message(m):
    saxpy, split = devspan.jax.op(m.saxpy), devspan.jax.op(m.split)
    for message, call in {
        r"saxpy\(\): argument 'y': expected float32 elements, got int8": lambda: saxpy(
            2, X, X.astype("int8")
        ),
        r"saxpy\(\): expected shape \(8,\), got \(3,\)": lambda: saxpy(2, X, X[:3]),
        "'limit': expected a value from -32768 to 32767": lambda: split(X, X, X, 40000, False),
        "'y': expected GPU memory": lambda: devspan.jax.op(m.on_gpu)(X),
        "my own failure": lambda: devspan.jax.op(m.throws)(X),
    }.items():
        refused_at_run_time(message, call)
    assert_array_equal(saxpy(2, X, X), 3 * X)


def test_a_bad_argument_is_refused_while_tracing(m):
    saxpy, split = devspan.jax.op(m.saxpy), devspan.jax.op(m.split)
    for message, call in {
        "'a': expected a static scalar.*rank-0 view": lambda: jax.jit(saxpy)(2.0, X, X),
        "'a': expected a scalar of type float, got str": lambda: saxpy("2", X, X),
        "'limit': expected a scalar of type int": lambda: split(X, X, X, 1.5, False),
        "'limit': expected an integer that fits": lambda: split(X, X, X, 2**64, False),
        "'x': expected an array, since it is read": lambda: saxpy(2, LIKE_X, X),
        "'y': expected a JAX array, got NoneType": lambda: saxpy(2, X, None),
        "'terms': expected a list": lambda: devspan.jax.op(m.add_all)(X, None, None, X),
        r"saxpy\(\): missing a required argument: 'y'": lambda: saxpy(2, X),
        r"'x': .*tracer.*devspan\.jax\.op": lambda: jax.jit(lambda x: m.saxpy(2, x, X.copy()))(X),
    }.items():
        with pytest.raises(TypeError, match=message):
            call()


@pytest.mark.parametrize(
    ("name", "mutates", "message"),
    [
        ("twice", [], "cannot return any; take each as a mutable view"),
        ("keep", ["x"], "take a view, not an array"),
        ("describe", None, r"pass mutates=\[...\]"),
        ("describe", [], "writes to nothing"),
        ("describe", "y", "expected a list as mutates"),
        ("saxpy", ["x"], r"expected mutates to name some of \['y'\], got 'x'"),
        ("count", None, "the overloads differ"),
    ],
)
def test_a_function_that_xla_cannot_call_is_refused(m, name, mutates, message):
    with pytest.raises((TypeError, ValueError), match=message):
        devspan.jax.op(getattr(m, name), mutates=mutates)


@pytest.mark.parametrize(
    ("kind", "words"), [("string", "a string"), ("complex", "an array"), ("float", "a scalar")]
)
def test_a_missing_attribute_is_asked_for_by_its_kind(m, kind, words):
    (record,) = m.__devspan__[f"record_{kind}"]
    target = f"by hand: {record['full_name']}"
    jax.ffi.register_ffi_target(target, record["handler"], platform="cpu")
    call = jax.ffi.ffi_call(target, jax.ShapeDtypeStruct((64,), "uint8"))
    with jax.default_device(jax.devices("cpu")[0]):
        refused_at_run_time(
            f"'value': expected {words} attribute of that name, got none",
            lambda: call(**{"devspan.function": record["full_name"]}),
        )


def test_a_handler_of_ones_own(tmp_path):
    (tmp_path / "own.cpp").write_text(code_block("docs/frameworks.md", "c++", "xla::handle"))
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    command = [os.environ.get("CXX", "g++"), "-std=c++17", "-shared", "-fPIC", "own.cpp"]
    command += ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror", "-o", "own.so"]
    command += [f"-I{devspan.get_include()}", "-isystem", jax.ffi.include_dir()]
    command += ["-isystem", toolkit / "include", f"-L{toolkit}/lib64", "-lcudart_static"]
    subprocess.run(command, cwd=tmp_path, check=True)

    names = {"jax": jax, "library": ctypes.CDLL(str(tmp_path / "own.so")), "x": X, "y": X}
    exec(code_block("docs/frameworks.md", "python", "register_ffi_target"), names)
    assert_array_equal(names["y2"], 3 * X)

    call, unaliased = names["call"], jax.ffi.ffi_call("accumulate", LIKE_X)
    assert_array_equal(call(X, X, a=np.float32(0.5)), 1.5 * X)
    dropped_alias = {"devspan.alias.1": np.int64(0)}
    assert_array_equal(unaliased(X, 2 * X, a=0.5, **dropped_alias), 2.5 * X)
    for message, misuse in {
        "'a': expected a scalar attribute of that name, got none; pass a=": lambda: call(X, X),
        "'a': expected a scalar that converts to float32": lambda: call(X, X, a=True),
        "input_output_aliases": lambda: unaliased(X, X, a=2.0),
        "'x': expected an operand for this const view, got only 0": lambda: unaliased(a=2.0),
        "expected one result for each mutable view, 1 in all, got 2": lambda: jax.ffi.ffi_call(
            "accumulate", [LIKE_X] * 2
        )(X, a=2.0),
    }.items():
        refused_at_run_time(message, misuse)
