"""Every type of parameter means the same directly, in `torch.op` and in `jax.op`."""

import copy
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest

import devspan
from needs import require
from values import DRAW, SIZE, WRONG, padded

torch, jax = require("torch"), require("jax")


@pytest.fixture(autouse=True)
def on_the_cpu():
    with jax.default_device(jax.devices("cpu")[0]):
        yield


def blank():
    return np.zeros(SIZE, np.uint8)


@pytest.mark.parametrize("kind", DRAW)
def test_the_three_calls_agree(m, kind):
    function = getattr(m, f"record_{kind}")
    torch_op, jax_op = devspan.torch.op(function), devspan.jax.op(function)
    source = random.Random(kind)
    for _ in range(15):
        value, stored = DRAW[kind](source)
        direct, tensor = blank(), torch.from_numpy(blank())
        function(direct, value)
        torch_op(tensor, value)
        results = [direct, tensor, jax_op(blank(), value)]
        assert [each.tolist() for each in results] == [padded(stored)] * 3, value


@pytest.mark.parametrize("kind", WRONG)
def test_the_ops_refuse_what_a_direct_call_does(m, kind):
    function = getattr(m, f"record_{kind}")
    torch_op, jax_op = devspan.torch.op(function), devspan.jax.op(function)
    tensor = torch.from_numpy(blank())
    for value in WRONG[kind]:
        with pytest.raises(Exception, match="argument 'value'"):
            torch_op(tensor, value)
        with pytest.raises(Exception, match="argument 'value'"):
            jax_op(blank(), value).block_until_ready()
    assert not tensor.any()


def test_a_jax_op_refuses_a_sequence_that_is_too_long_before_reading_it(m):
    with pytest.raises(TypeError, match=r"argument 'value'.*at most 2147483648 items"):
        devspan.jax.op(m.record_integers)(blank(), range(2**31 + 1))


@pytest.mark.parametrize(
    ("kind", "value"),
    [("uint64", 2**64 - 3), ("string", "mean"), ("integers", [3, -4]), ("optional_seed", None)],
)
def test_values_survive_compilation(m, kind, value):
    function = getattr(m, f"record_{kind}")
    torch_op, jax_op = devspan.torch.op(function), devspan.jax.op(function)
    direct, tensor = blank(), torch.from_numpy(blank())
    function(direct, value)
    torch.compiler.reset()
    torch.compile(lambda t: torch_op(t, value=value), backend="aot_eager", fullgraph=True)(tensor)
    assert tensor.tolist() == direct.tolist()
    assert jax.jit(lambda t: jax_op(t, value))(blank()).tolist() == direct.tolist()


def test_a_registered_function_sees_a_large_seed_as_it_was_given(m):
    op, seen = devspan.torch.op(m.record_uint64), []
    op.register_kernel("cpu", lambda _, seed: seen.append(seed))
    op(torch.from_numpy(blank()), 2**63 + 1)
    assert seen == [2**63 + 1]


def test_defaults_apply_in_ops(m):
    y = torch.zeros((), dtype=torch.float64)
    op = devspan.torch.op(m.shift)
    op(y)
    torch.compile(lambda y: op(y, how=1), backend="aot_eager", fullgraph=True)(y)
    assert y.item() == 1.5
    with pytest.raises(TypeError, match="missing a required argument: 'y'"):
        op(by=1.0)
    assert devspan.jax.op(m.record_optional_string)(blank() + 1)[:2].tolist() == [0, 1]


@pytest.mark.parametrize(("dtype", "add"), [(np.float32, 0.5), (np.int32, 2**24 + 1)])
def test_overloads_may_take_different_kinds_of_number(m, dtype, add):
    table, index, out = np.arange(4, dtype=dtype), np.array(2, np.int32), np.zeros((), dtype)
    assert devspan.jax.op(m.take)(table, index, add, out).item() == 2 + add
    tensors = [torch.tensor(each) for each in (table, index, out)]
    devspan.torch.op(m.take)(*tensors[:2], add, tensors[2])
    assert tensors[2].item() == 2 + add


@pytest.mark.parametrize(("length", "expected"), [(None, -1), (0, 0), (2, 2)])
def test_a_list_of_arrays_may_be_optional(m, length, expected):
    def many(make):
        return None if length is None else [make(()) for _ in range(length)]

    cleared, count = devspan.jax.op(m.clear_all)(many(jax.numpy.ones), jax.numpy.zeros(()))
    assert (cleared, count) == (many(jax.numpy.zeros), expected)
    tensors, count = many(torch.ones), torch.zeros(())
    devspan.torch.op(m.clear_all)(tensors, count)
    assert (tensors, count) == (many(torch.zeros), expected)


@pytest.mark.parametrize("name", ["float8_e8m0fnu", "float8_e4m3fnuz"])
def test_xla_has_every_element_type(m, name):
    op = devspan.jax.op(m.describe, mutates=["y"])
    letters = op(jax.numpy.ones(2, getattr(jax.numpy, name)), np.zeros(len(name), np.uint8))
    assert bytes(letters.tolist()).decode() == name


def test_expand_dims_batches_a_mutable_array_that_vmap_does_not(m):
    op = devspan.jax.op(m.add_to_rows, vmap_method="expand_dims")
    x, y = np.arange(6, dtype=np.float32).reshape(3, 2), np.ones(2, np.float32)
    assert jax.vmap(op, in_axes=(0, None))(x, y).tolist() == (x + y).tolist()


def test_a_read_only_tensor_suits_only_a_const_view(m):
    wrapper = getattr(torch.utils.dlpack, "ReadOnlyTensorWrapper", None)
    if wrapper is None:
        pytest.skip("this PyTorch has no ReadOnlyTensorWrapper")
    x, y = torch.ones(2), torch.ones(2)
    m.saxpy(2.0, wrapper(x), y)
    with pytest.raises((TypeError, ValueError), match=r"argument 'y'.*read-only"):
        m.saxpy(2.0, x, wrapper(y))
    assert y.tolist() == [3, 3]


def test_the_shortcut_counts_writes_and_yields_to_modes_and_kernels(m):
    op, x, y = devspan.torch.op(m.saxpy), torch.ones(2), torch.ones(2)
    op(2.0, x, y)
    assert (x._version, y._version > 0, y.tolist()) == (0, True, [3, 3])

    class Skipping(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, *_, **__):
            return None

    with Skipping():
        op(2.0, x, y)
    op.register_kernel("cpu", lambda *_: None)
    op(2.0, x, y)
    assert y.tolist() == [3, 3]


def shaped_like(x):
    return x.new_empty(x.shape), x.new_empty(2)


def no_gradient(_ctx, gradient, _other):
    return -gradient


USE_PICKLE = """
import pickle, sys, jax, numpy as np, torch
saxpy, iota, pure = pickle.load(sys.stdin.buffer)
x, y = torch.ones(2, requires_grad=True), torch.ones(2)
saxpy(2.0, x.detach(), y)
iota(x)[0].sum().backward()
with jax.default_device(jax.devices("cpu")[0]):
    print(y.tolist(), x.grad.tolist(), pure(2.0, y.numpy(), y.numpy()).tolist())
"""


def test_ops_are_copied_and_pickled_with_their_registrations(m):
    iota = devspan.torch.op(m.iota, fake=shaped_like)
    iota.register_autograd(no_gradient)
    ops = [devspan.torch.op(m.saxpy), iota, devspan.jax.op(m.saxpy)]
    for copies in (copy.deepcopy(ops), pickle.loads(pickle.dumps(ops))):
        assert copies[:2] == ops[:2]
        assert copies[2](2.0, np.ones(1, np.float32), np.ones(1, np.float32)).tolist() == [3]
    code = f"import sys; sys.path = {sys.path!r}\n{USE_PICKLE}"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(ops))
    assert printed == b"[3.0, 3.0] [-1.0, -1.0] [9.0, 9.0]\n"
