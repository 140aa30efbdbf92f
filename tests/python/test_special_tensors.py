"""PyTorch tensors whose memory is not all that they are. Without a GPU, the CPU's are tested."""

import pytest

from support import describe, require

torch = require("torch")
forward_ad = torch.autograd.forward_ad


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return request.param


def test_a_dual_tensor_is_refused(m, device):
    x = torch.ones(4, device=device)

    class Identity(torch.autograd.Function):
        @staticmethod
        def forward(_, given):
            return torch.from_dlpack(m.echo(given)).clone()

        @staticmethod
        def jvp(_, tangent):
            return tangent

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        with pytest.raises(ValueError, match="dual tensor"):
            m.describe(dual)
        assert describe(m, x).shape == describe(m, dual.detach()).shape == [4]
        assert m.detached_size(dual) == 4
        assert forward_ad.unpack_dual(Identity.apply(dual)).tangent.sum() == 4


def test_a_detached_parameter_takes_a_tensor_that_requires_grad(m):
    x = torch.ones(2, 3, requires_grad=True)
    with pytest.raises(ValueError, match="requires grad"):
        m.host_sum(x)
    assert m.detached_sum(x) == m.detached_size(x) == 6
    with pytest.raises(ValueError, match="resolve_neg"):
        m.detached_sum(torch._neg_view(x))


class Subclass(torch.Tensor):
    pass


@pytest.mark.parametrize("kind", [torch.Tensor, torch.nn.Parameter, Subclass])
def test_the_flags_of_every_kind_of_tensor_are_read_at_each_call(m, device, kind):
    x = torch.Tensor._make_subclass(kind, torch.ones(4, device=device))
    assert describe(m, x).shape == [4]
    with pytest.raises(ValueError, match="requires grad"):
        m.describe(x.requires_grad_())
    assert describe(m, x.requires_grad_(False)).shape == [4]
    torch._C._set_neg(x, True)
    with pytest.raises(ValueError, match="resolve_neg"):
        m.describe(x)


class Wrapper(torch.Tensor):
    @classmethod
    def __torch_dispatch__(cls, *_):
        raise NotImplementedError


@pytest.mark.parametrize("offset", [0, 4, 1 << 34])
def test_a_tensor_with_no_storage_is_refused(m, device, offset):
    with torch._subclasses.FakeTensorMode():
        fake = torch.empty(offset + 4, device=device)[offset:]
    wrapper = torch.Tensor._make_wrapper_subclass(
        Wrapper, (4,), strides=(1,), storage_offset=offset, device=device
    )
    freed = torch.ones(8, device=device)[min(offset, 4) :]
    freed.untyped_storage().resize_(0)
    for tensor in (fake, wrapper, freed, torch.empty(4, device="meta")):
        for call in (m.describe, m.host_sum if device == "cpu" else m.take_span):
            with pytest.raises(TypeError, match="no storage"):
                call(tensor)
    with pytest.raises(TypeError, match="no storage"):
        torch.func.vmap(m.describe)(torch.ones(2, 3, device=device))


def test_a_kept_weight_outlives_a_change_of_the_layers_type(m, device):
    layer = torch.nn.Linear(64, 64, device=device).requires_grad_(False)
    expected = layer.weight.clone()
    m.keep(layer.weight)
    layer.half()
    litter = [torch.zeros_like(expected) for _ in range(20)]
    kept = torch.from_dlpack(m.kept())
    assert kept.data_ptr() not in [each.data_ptr() for each in litter]
    assert torch.equal(kept, expected)
    m.release_on_a_thread()


@pytest.mark.parametrize(
    "name",
    ["float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn_x2", "complex32"],
)
def test_the_newer_element_types_are_named(m, device, name):
    x = torch.empty(6, dtype=getattr(torch, name), device=device)
    assert describe(m, x).dtype == name
    if device == "cuda":
        assert m.empty_like(x).dtype == x.dtype
