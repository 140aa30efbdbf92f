"""`devspan.op` in PyTorch, on the CPU."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import def_ops as m
import pytest
import torch
from hypothesis import given
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import devspan
import ops
from findings import findings


def reference(x, w):
    return 2 * torch.sin(x) * w


def tensors(*shapes, dtype=torch.float32):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def with_gradients(function, *inputs):
    y = function(*inputs)
    return y, torch.autograd.grad((y * y).sum(), inputs)


def compiled(function, backend="aot_eager", **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend=backend, **options)


@ops.few_examples
@given(ops.cases())
def test_values_and_gradients(case):
    inputs = [torch.from_numpy(each).requires_grad_() for each in (case.x, case.w)]
    assert_close(
        with_gradients(case.op, *inputs), with_gradients(reference, *inputs), atol=1e-4, rtol=1e-4
    )


@ops.few_examples
@given(ops.cases(most_levels=2))
def test_nested_vmap_and_gradients_inside_and_outside_it(case):
    def results(function):
        def loss(x, w):
            return (function(x, w) ** 2).sum()

        inputs = [torch.from_numpy(each).requires_grad_() for each in (case.x, case.w)]
        per_example = ops.mapped(torch.vmap, torch.func.grad(loss, (0, 1)), case.axes)(*inputs)
        return per_example, with_gradients(ops.mapped(torch.vmap, function, case.axes), *inputs)

    if case.x.size:  # PyTorch's own vmap cannot reshape an empty batch
        assert_close(results(case.op), results(reference), atol=1e-4, rtol=1e-4)


def test_vmap_is_one_call_unless_a_weight_is_mapped():
    x, w = torch.randn(5, 6, 3), torch.randn(5, 3)
    assert (
        ops.calls_during(lambda: torch.vmap(torch.vmap(ops.wave(), (0, None)), (1, None))(x, w[0]))
        == 1
    )
    assert ops.calls_during(lambda: torch.vmap(ops.wave())(x, w)) == 5
    assert torch.vmap(ops.wave())(x[:0], w[:0]).shape == (0, 6, 3)
    assert_close(torch.vmap(ops.total(), 1)(x), x.sum((0, 2)))
    with pytest.raises(ValueError, match="'x': expected shape"):
        torch.vmap(ops.wave(), (0, None))(w[0], w[0])


def test_pytorchs_own_checks():
    wave = ops.wave(name="tests::wave")
    assert torch.autograd.gradcheck(wave, tensors((2, 3), (3,), dtype=torch.float64))
    outcome = torch.library.opcheck(torch.ops.tests.wave.default, (*tensors((2, 3), (3,)), 1.5))
    assert set(outcome.values()) == {"SUCCESS"}


def test_a_gradient_that_nobody_needs_is_not_computed():
    x, w = tensors((2, 3), (3,))
    assert ops.calls_during(lambda: ops.wave()(x, w.detach()).sum().backward()) == 11
    assert ops.calls_during(lambda: ops.wave()(x.detach(), w).sum().backward()) == 101


@pytest.mark.parametrize("how", ["eager", "compiled", "checkpointed", "func"])
@pytest.mark.parametrize(
    ("make", "plain", "count"),
    [
        (ops.total, torch.sum, 1),
        (ops.accumulate, lambda y, x: y + 2 * x, 2),
        (ops.both, lambda x: (2 * x, x * x), 1),
        (ops.gate, lambda x: (x[..., :2] * x[..., 2:], None), 1),
    ],
    ids=["total", "accumulate", "both", "gate"],
)
def test_every_form_of_gradient(make, plain, count, how):
    def loss_of(function):
        def loss(*inputs):
            result = function(*inputs)
            return (result[0] if isinstance(result, tuple) else result).square().sum()

        return loss

    inputs, loss = tensors(*[(3, 2, 4)] * count), loss_of(make())
    if how == "func":
        found = torch.func.grad(loss, tuple(range(count)))(*inputs)
    elif how == "checkpointed":
        found = torch.autograd.grad(checkpoint(loss, *inputs, use_reentrant=False), inputs)
    else:
        found = torch.autograd.grad(
            (compiled(loss) if how == "compiled" else loss)(*inputs), inputs
        )
    assert_close(found, torch.autograd.grad(loss_of(plain)(*inputs), inputs))


def test_complex_and_lazily_conjugated_tensors():
    (z,) = tensors((3,), dtype=torch.complex64)
    found, expected = ops.turn()(z.conj(), 2j), z.conj() * 2j
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(each.real.square().sum(), z) for each in (found, expected)))


def test_a_derivative_that_was_not_supplied_is_an_error():
    x, w, bias = tensors((2, 4), (4,), (2,))
    wave, gate = ops.wave(), ops.gate()
    bare = devspan.op(m.wave, "x[..., n], w[n], gain=1 -> y[..., n]")
    for function in (lambda: bare(x, w), lambda: gate(x, bias)[0]):
        for y in (function(), compiled(function)()):
            with pytest.raises(RuntimeError, match="no gradient function supplies it"):
                y.sum().backward()

    def loss(x):
        return wave(x, w).square().sum()

    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(loss(x), x, create_graph=True)[0].sum().backward()
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.func.grad(lambda x: torch.func.grad(loss)(x).sum())(x)
    for transform in (torch.func.jacfwd, torch.func.hessian):
        with pytest.raises(RuntimeError, match="no forward mode"):
            transform(loss)(x.detach())
    with forward_ad.dual_level(), torch.no_grad():
        assert_close(wave(x, w), reference(x, w))
        with pytest.raises(RuntimeError, match="no forward mode"):
            wave(forward_ad.make_dual(x, x), w)


def test_dynamic_shapes_compile_once():
    gate, wave = ops.gate(), ops.wave()
    function = compiled(lambda x, w: wave(gate(x)[0], w, gain=2.0), "inductor", dynamic=True)
    for rows, half in [(3, 5), (7, 4)]:
        inputs = tensors((rows, 2, 2 * half), (half,))
        with torch._dynamo.config.patch(error_on_recompile=rows == 7):
            found = with_gradients(function, *inputs)
        expected = with_gradients(
            lambda x, w, h=half: reference(x[..., :h] * x[..., h:], w), *inputs
        )
        assert_close(found, expected, atol=1e-3, rtol=1e-4)


def test_transforms_inside_compile():
    def per_example(function):
        return torch.vmap(torch.func.grad(lambda x, w: function(x, w).square().sum(), 1), (0, None))

    x, w = torch.randn(4, 3), torch.randn(3)
    assert_close(compiled(per_example(ops.wave()))(x, w), per_example(reference)(x, w))


def test_the_gradient_of_a_scalar_is_not_dropped():
    op, x, gain = ops.wave(), torch.ones(2, 2), torch.tensor(2.0, requires_grad=True)
    for call in (
        lambda: op(x, x[0], gain),
        lambda: torch.vmap(op, (0, None, None))(x, x[0], gain),
        lambda: torch.func.grad(lambda gain: op(x, x[0], gain).sum())(gain),
    ):
        with pytest.raises(TypeError, match="'gain': expected a plain value"):
            call()


def test_plain_values_and_meta_tensors():
    op, x = ops.plain_values(), torch.ones(1)
    for function in (op, compiled(op)):
        assert function(x, 1, 2**63, "four", [1, 2], -0.0).tolist() == [1, 8, 4, 2, -1, 0]
    assert op(x.to("meta"), 3, 0, "", []).shape == (8,)
    for device in ("meta", "cpu", "meta"):
        y = torch.ones(17, device=device)
        assert ops.wave()(y, y).device.type == device
    with pytest.raises(TypeError, match="meta"):
        ops.wave()(x, x.to("meta"))
    with pytest.raises(TypeError, match="'w': expected a tensor"):
        ops.wave()(x, x.numpy())


class Layer(torch.nn.Module):
    def __init__(self, op):
        super().__init__()
        self.op, self.w = op, torch.nn.Parameter(torch.ones(3))

    def forward(self, x):
        return self.op(x, self.w)


def run(code, *arguments):
    command = [sys.executable, "-c", f"if True:\n{code}", *map(str, arguments)]
    subprocess.run(command, cwd=Path(__file__).parent, check=True, timeout=300)


def test_a_model_is_copied_pickled_and_exported(tmp_path):
    layer, x = Layer(ops.wave(name="tests::exported")), torch.randn(2, 3)
    for other in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert_close(other(x), layer(x))
    program = torch.export.export(layer, (x,), dynamic_shapes=[{0: torch.export.Dim("rows")}])
    torch.export.save(program, tmp_path / "layer.pt2")
    code = """
        import sys, torch, ops
        ops.wave(name="tests::exported")
        x = torch.randn(5, 3)
        torch.testing.assert_close(torch.export.load(sys.argv[1]).module()(x), 2 * x.sin())"""
    run(code, tmp_path / "layer.pt2")


def test_the_first_call_may_be_compiled_when_the_op_is_older_than_pytorch():
    run("""
        import ops
        wave = ops.wave()
        import torch
        x = torch.ones(3)
        y = torch.compile(lambda x: wave(wave(x, x), x), fullgraph=True, backend="eager")(x)
        torch.testing.assert_close(y, 2 * (2 * x.sin()).sin())""")


def test_dtensor_in_two_processes(tmp_path):
    script = Path(__file__).with_name("dtensor_rank.py")
    ranks = [
        subprocess.Popen([sys.executable, script, str(rank), tmp_path / "store"]) for rank in (0, 1)
    ]
    try:
        assert [each.wait(timeout=300) for each in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()


def test_devspans_opcheck_takes_tensors():
    x = torch.tensor(ops.values(5, 4)).t().requires_grad_()
    w = torch.tensor(ops.values(1)).expand(5)
    devspan.opcheck(ops.flawed(), x, w, "")
    devspan.opcheck(ops.turn(), torch.view_as_complex(torch.tensor(ops.values(3, 2))).conj(), 2j)
    devspan.opcheck(ops.wave(), torch.ones(0, 5), w)
    (found,) = findings(ops.flawed(), x, w, "changes x")
    assert found.startswith("modified: argument 'x': element (0, 3)")
    assert (x._version, x.grad, x.tolist()) == (0, None, ops.values(5, 4).T.tolist())
