"""devspan.torch.op on prebuilt modules, with CPU tensors."""

import contextlib
import subprocess
import sys

import pytest
import torch

import devspan


def passes_opcheck(op, *arguments):
    return set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}


def test_the_schema_comes_from_the_signature(m):
    name = f"{m.__name__}::split"
    devspan.torch.op(m.split, name=name)
    assert str(getattr(torch.ops, m.__name__).split.default._schema) == (
        f"{name}(Tensor(a0!) low, Tensor x, Tensor(a2!) high, SymInt limit, bool negate) -> ()"
    )


def test_each_kind_of_parameter_passes_opcheck(m):
    x = torch.arange(4.0)
    assert passes_opcheck(devspan.torch.op(m.saxpy), 2.0, x.double(), x.double())
    assert passes_opcheck(devspan.torch.op(m.split), x.clone(), x, x.clone(), 2, False)
    assert passes_opcheck(devspan.torch.op(m.add_all), [x, x], None, 2.0, x.clone())
    assert passes_opcheck(devspan.torch.op(m.add_rank), torch.ones(2, 3))
    assert passes_opcheck(devspan.torch.op(m.negate), [x.sum(), x.max()], x.mean())
    assert passes_opcheck(devspan.torch.op(m.negate), [x.sum()], None)
    describe = devspan.torch.op(m.describe, mutates=["y"])
    assert passes_opcheck(describe, x, torch.zeros(20, dtype=torch.uint8))


def test_autograd_is_told_of_the_write(m):
    op = devspan.torch.op(m.saxpy)
    x, y = torch.ones(3, requires_grad=True), torch.ones(3)
    product = (x * y).sum()
    op(a=2.0, x=torch.ones(3), y=y)
    assert y.tolist() == [3, 3, 3]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_only_a_detached_parameter_takes_a_tensor_that_requires_grad(m):
    y = torch.ones(3, requires_grad=True)
    with pytest.raises(ValueError, match=r"argument 'y': .*requires grad"):
        m.saxpy(2.0, torch.ones(3), y)
    m.add_rank(y)
    assert y.tolist() == [2, 2, 2]


def test_it_compiles_with_dynamic_shapes_and_exports(m):
    split = devspan.torch.op(m.split)

    class Model(torch.nn.Module):
        def forward(self, x):
            low, high = torch.empty_like(x), torch.empty_like(x)
            split(low, x, high, x.shape[0] - 2, False)
            return high - low

    compiled = torch.compile(Model(), fullgraph=True, dynamic=True, backend="aot_eager")
    assert compiled(torch.arange(4.0)).tolist() == [0, -1, 2, 3]
    assert compiled(torch.arange(5.0)).tolist() == [0, -1, -2, 3, 4]
    exported = torch.export.export(Model(), (torch.ones(4),)).module()
    assert exported(torch.arange(4.0)).tolist() == [0, -1, 2, 3]


def test_results_become_tensors_and_need_a_fake(m):
    with pytest.raises(TypeError, match=r"iota\(\): .*pass fake="):
        devspan.torch.op(m.iota)
    op = devspan.torch.op(m.iota, fake=lambda x: (x.new_empty(x.shape), x.new_empty(2)))
    compiled = torch.compile(lambda x: torch.cat(op(x)), fullgraph=True, backend="aot_eager")
    assert compiled(torch.ones(3)).tolist() == [0, 1, 2, 0, 1]


def test_a_second_op_leaves_the_first_working(m):
    y = torch.ones(1)
    for op in [devspan.torch.op(m.saxpy), devspan.torch.op(m.saxpy)]:
        op(1.0, torch.ones(1), y)
    assert y.item() == 3


def test_refusals(m):
    with pytest.raises(TypeError, match=r"saxpy\(\): argument 'y': .* y = y\.to\(torch\.float32\)"):
        devspan.torch.op(m.saxpy)(2.0, torch.ones(3), torch.ones(3).double())
    with pytest.raises(TypeError, match=r"parameter 'stream': expected .* got devspan::stream_ref"):
        devspan.torch.op(m.label)
    with pytest.raises(TypeError, match=r"pass mutates=\[...\]"):
        devspan.torch.op(m.describe)
    with pytest.raises(TypeError, match="bind it with devspan::python::def"):
        devspan.torch.op(len)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_an_op_that_writes_and_returns_nothing_still_runs(m, backend, requires_grad):
    require_positive = devspan.torch.op(m.require_positive)

    @torch.compile(fullgraph=True, backend=backend)
    def checked(x):
        require_positive(x - 1)
        return x

    torch.compiler.reset()
    assert checked(torch.full((2,), 2.0, requires_grad=requires_grad)).tolist() == [2, 2]
    with pytest.raises(RuntimeError, match="not positive"):
        checked(torch.ones(2, requires_grad=requires_grad))


CORRECTED = """
import sys, torch, devspan, {module} as m
op = devspan.torch.op(m.describe, mutates=sys.argv[1:], name={name!r})

@torch.compile(fullgraph=True)
def first_letter(x):
    y = torch.zeros(1, dtype=torch.uint8)
    op(x, y)
    return y + 0

print(first_letter(torch.ones(2)).item())
"""


@pytest.mark.parametrize("name", [None, "mine::describe"])
def test_a_corrected_signature_is_not_served_from_the_compilers_cache(m, name):
    command = [sys.executable, "-c", CORRECTED.format(module=m.__name__, name=name)]
    subprocess.run(command, check=True)
    assert int(subprocess.check_output([*command, "y"])) == ord("f")


def test_a_corrected_fake_is_not_served_from_the_compilers_cache(m):
    def compiled_with(fake):
        torch.compiler.reset()
        op = devspan.torch.op(m.clear_and_count, fake=fake, name="mine::count")
        return torch.compile(lambda x: op(x, x.clone()) + 1, fullgraph=True)(torch.ones(3))

    with contextlib.suppress(AssertionError):  # inductor may notice the shape, once it has cached
        compiled_with(lambda x, y: x.new_empty(2))
    assert compiled_with(lambda x, y: x.new_empty(3)).tolist() == [1, 2, 3]


def test_what_a_direct_call_refuses_is_refused_or_right(m):
    op = devspan.torch.op(m.saxpy)
    negated_ones, y = torch._neg_view(-torch.ones(2)), torch.ones(2)
    op(2.0, negated_ones, y)
    assert y.tolist() == [3, 3]
    for x, y, message in [
        (torch.ones(2, device="meta"), torch.ones(2), "'x': expected a tensor with memory"),
        (torch.ones(2).to_sparse(), torch.ones(2), "'x': expected a strided tensor"),
        (torch.ones(2), negated_ones, "'y': expected stored values"),
        (torch.ones(2, 1), torch.ones(2), "'x': expected rank 1"),
    ]:
        for call in (m.saxpy, op):
            with pytest.raises((TypeError, ValueError), match=message):
                call(2.0, x, y)
        assert y.tolist() == [1, 1]
    assert op(2.0, torch.ones(2, device="meta"), torch.ones(2, device="meta")) is None
