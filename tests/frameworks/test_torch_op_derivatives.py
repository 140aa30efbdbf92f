"""devspan.torch.op never gives a wrong derivative."""

import pytest
import torch
from torch.autograd import forward_ad

import devspan

NO_GRADIENT = r"devspan: saxpy\(\): argument 'y': expected no gradient"


@pytest.fixture
def saxpy(m):
    return devspan.torch.op(m.saxpy)


@pytest.fixture(params=["eager", "aot_eager", "inductor"])
def run(request):
    """Runs a function as it is, or compiled."""
    torch.compiler.reset()
    if request.param == "eager":
        return lambda function: function
    return torch.compile(fullgraph=True, backend=request.param)


def tracked():
    return torch.ones(2, requires_grad=True)


@pytest.mark.parametrize("written", ["a new tensor", "a slice", "an argument", "a tracked tensor"])
def test_a_gradient_through_a_written_tensor_raises_in_backward(saxpy, run, written):
    def loss(x, given):
        if written == "a tracked tensor":
            y = x - 1
            saxpy(2.0, torch.ones(2), y)
        else:
            y = {"a new tensor": torch.zeros(2), "a slice": torch.zeros(4)[1:3]}.get(written, given)
            saxpy(2.0, x, y)
        return (x + y).sum()

    x = tracked()
    total = run(loss)(x, torch.zeros(2))
    assert total.item() == 6
    with pytest.raises(RuntimeError, match=NO_GRADIENT):
        torch.autograd.grad(total, x)


def test_a_gradient_that_avoids_the_written_tensor_is_right(saxpy, run):
    def loss(x, statistics):
        saxpy(2.0, x, statistics)
        return (3 * x).sum()

    x, statistics = tracked(), torch.zeros(2)
    run(loss)(x, statistics).backward()
    assert (x.grad.tolist(), statistics.tolist()) == ([3, 3], [2, 2])


def test_every_written_tensor_is_guarded(m):
    x, low, high = tracked(), torch.zeros(2), torch.zeros(2)
    devspan.torch.op(m.split)(low, x, high, 0, False)
    terms = [x.sum(), torch.tensor(1.0)]
    devspan.torch.op(m.negate)(terms, None)
    cleared = x * 2
    devspan.torch.op(m.clear_and_count, fake=lambda x, y: x.new_empty(2))(torch.ones(2), cleared)
    for written in (low, high, *terms, cleared):
        with pytest.raises(RuntimeError, match=r"devspan: .* expected no gradient"):
            written.sum().backward(retain_graph=True)


def test_the_operator_is_guarded_under_its_name_and_after_export(m):
    op = devspan.torch.op(m.saxpy, name=f"{m.__name__}::guarded")

    class Model(torch.nn.Module):
        def forward(self, x):
            y = torch.zeros(2)
            getattr(torch.ops, m.__name__).guarded(2.0, x, y)
            return x + y

    exported = torch.export.export(Model(), (torch.ones(2),)).module()
    for model in (Model(), exported):
        with pytest.raises(RuntimeError, match=NO_GRADIENT):
            model(tracked()).sum().backward()
    del op


def test_what_can_take_no_history_is_refused_with_nothing_written(saxpy):
    for y in (torch.zeros(2, requires_grad=True), torch.zeros(2, 2).unbind()[1]):
        with pytest.raises(ValueError, match=NO_GRADIENT):
            saxpy(2.0, tracked(), y)
        assert not y.any()


def test_a_refused_call_leaves_no_history(saxpy):
    y = torch.zeros(3)
    with pytest.raises(ValueError, match="expected shape"):
        saxpy(2.0, tracked(), y)
    assert not y.requires_grad


def test_an_optimisers_step_needs_no_torch_no_grad(m):
    split = devspan.torch.op(m.split)
    weight, state = tracked(), torch.zeros(2)
    for step in (2.0, 3.0):
        split(weight, torch.full((2,), step), state, 10, False)
        assert torch.autograd.grad((weight**2).sum(), weight)[0].tolist() == [2 * step] * 2


def test_an_autograd_function_supplies_the_derivatives(saxpy):
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            y = x.clone()
            saxpy(2.0, x, y)
            return y

        backward = jvp = staticmethod(lambda ctx, change: 3 * change)

    x = torch.ones(2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Triple.apply, x, check_forward_ad=True)


def test_register_autograd_still_serves_an_op_that_only_returns(m):
    op = devspan.torch.op(m.iota, fake=lambda x: (x.new_empty(x.shape), x.new_empty(2)))
    op.register_autograd(lambda ctx, first, second: 5 * first)
    x = tracked()
    op(x)[0].sum().backward()
    assert x.grad.tolist() == [5, 5]
    with forward_ad.dual_level(), pytest.raises(ValueError, match=r"devspan: iota.*dual tensor"):
        op(forward_ad.make_dual(torch.ones(2), torch.ones(2)))


@pytest.mark.parametrize("dual", ["x", "y"])
def test_a_tangent_is_refused_with_nothing_written(saxpy, dual):
    with forward_ad.dual_level():
        given = {"x": torch.ones(2), "y": torch.zeros(2)}
        given[dual] = forward_ad.make_dual(given[dual], torch.ones(2))
        with pytest.raises(ValueError, match=f"devspan: saxpy.*'{dual}'.*dual tensor"):
            saxpy(a=2.0, **given)
        assert not given["y"].any()


def test_inside_a_dual_level_only_a_tangent_is_refused(saxpy, run):
    def twice(x):
        y = torch.zeros(2)
        saxpy(2.0, x, y)
        return y

    with forward_ad.dual_level():
        assert run(twice)(torch.ones(2)).tolist() == [2, 2]
        with pytest.raises(Exception, match="dual tensor"):  # the newest PyTorch refuses it itself
            run(twice)(forward_ad.make_dual(torch.ones(2), torch.ones(2)))


def test_the_transforms_of_torch_func_are_refused(saxpy):
    def total(x):
        y = torch.zeros_like(x)
        saxpy(2.0, x, y)
        return (x + y).sum()

    with pytest.raises(ValueError, match=NO_GRADIENT):
        torch.func.grad(total)(torch.ones(2))
    with pytest.raises(ValueError, match=r"devspan: saxpy.*dual tensor"):
        torch.func.jvp(total, (torch.ones(2),), (torch.ones(2),))


def test_plain_tensors_pass_in_inference_mode_inside_a_dual_level(saxpy):
    y = torch.zeros(2)
    with forward_ad.dual_level():
        saxpy(2.0, torch.ones(2), y)
        with torch.inference_mode():
            saxpy(2.0, torch.ones(2), y)
    assert y.tolist() == [4, 4]
