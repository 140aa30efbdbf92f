"""Keeps an op from losing derivatives.

A direct call refuses a tensor that autograd tracks. An op's function runs below autograd, where it
cannot tell, and PyTorch records nothing for the tensors that it writes. So the op gets a kernel of
its own above autograd, which makes a derivative that would be wrong an error.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch._library.autograd import make_autograd_impl
from torch._subclasses.fake_tensor import is_fake
from torch.autograd import forward_ad

from ._signature import Signature
from ._torch_op import Op
from ._torch_shortcut import with_shortcut

_NEGATED, _CONJUGATED = torch._C.DispatchKey.Negative, torch._C.DispatchKey.Conjugate

Named = list[tuple[str, torch.Tensor]]  # tensors, each with its parameter's name

# torch.compile traces the backward even of a program that never runs it. So the error comes from an
# operator, when that runs. It reads the gradient on the host, which no CUDA graph can.
_library = torch.library.Library("devspan", "FRAGMENT")
_library.define(
    "_require_zero_gradient(Tensor gradient, str message) -> Tensor",
    tags=[torch.Tag.cudagraph_unsafe] if hasattr(torch.Tag, "cudagraph_unsafe") else [],
)


def _require_zero_gradient(gradient: torch.Tensor, message: str) -> torch.Tensor:
    """Return a zero. A compiled backward passes zeros for the outputs that the loss ignores."""
    if gradient.any():
        raise RuntimeError(message)
    return gradient.new_zeros(())


_library.impl("_require_zero_gradient", _require_zero_gradient, "CompositeExplicitAutograd")
torch.library.register_fake(
    "devspan::_require_zero_gradient", lambda gradient, _: gradient.new_empty(()), lib=_library
)


class _WrittenByDevspan(torch.autograd.Function):  # type: ignore[misc]
    """Records that a tensor now depends on `sources`, by a rule that nobody knows."""

    @staticmethod
    def forward(ctx: Any, message: str, written: torch.Tensor, *sources: torch.Tensor) -> Any:
        ctx.devspan_message = message
        ctx.inputs = [(each.shape, each.dtype, each.device) for each in (written, *sources)]
        ctx.mark_dirty(written)
        return written

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        zero = torch.ops.devspan._require_zero_gradient(gradient, ctx.devspan_message).real
        return None, *(zero.to(device, dtype).expand(shape) for shape, dtype, device in ctx.inputs)


def tensors_among(names: Iterable[str], arguments: Sequence[Any]) -> Named:
    return [
        (name, item)
        for name, argument in zip(names, arguments)
        for item in (argument if isinstance(argument, (list, tuple)) else [argument])
        if isinstance(item, torch.Tensor)
    ]


def guard_derivatives(op: Op, signature: Signature, run: Callable[..., Any]) -> None:
    """Put the checks in front of the autograd kernel of `op`, whose function `run` calls."""
    usual_kernel = make_autograd_impl(op._opoverload, op)

    def checked_kernel(keys: Any, *arguments: Any) -> Any:
        tensors = tensors_among(signature.parameters, arguments)
        if keys.has(_NEGATED) or keys.has(_CONJUGATED):
            _require_stored_outputs(signature, tensors)
        if forward_ad._current_level >= 0:
            _require_no_tangent(signature, tensors)
        sources = [tensor for _, tensor in tensors if tensor.requires_grad]
        if not sources or not torch.is_grad_enabled():
            return usual_kernel(keys, *arguments)

        to_mark = _outputs_to_mark(signature, tensors)
        results = usual_kernel(keys, *arguments)
        for name, written in to_mark:
            others = [source for source in sources if source is not written]
            _WrittenByDevspan.apply(_no_gradient(signature, name), written, *others)
        return results

    kernel = with_shortcut(op, signature, run, checked_kernel)
    for key in ("AutogradCPU", "AutogradCUDA"):  # these outrank the usual kernel's "Autograd"
        op._lib.impl(op._name, kernel, key, with_keyset=True)


def _no_gradient(signature: Signature, name: str) -> str:
    return signature.message(
        f"argument {name!r}: expected no gradient through a tensor that the op writes in place, "
        "got one; wrap the call in a torch.autograd.Function, or if none is wanted, detach() the "
        "arguments or call under torch.no_grad()"
    )


def _require_stored_outputs(signature: Signature, tensors: Named) -> None:
    """PyTorch resolves a lazy input for an op, but cannot write a result back to one."""
    for name, tensor in tensors:
        if name in signature.written and (tensor.is_neg() or tensor.is_conj()):
            raise ValueError(
                signature.message(
                    f"argument {name!r}: expected stored values, got a lazily negated or "
                    f"conjugated tensor; first set {name} = {name}.resolve_neg().resolve_conj()"
                )
            )


def _require_no_tangent(signature: Signature, tensors: Named) -> None:
    for name, tensor in tensors:
        # A traced tensor has none, and asking would add a node to the graph.
        if not is_fake(tensor) and forward_ad.unpack_dual(tensor).tangent is not None:
            raise ValueError(
                signature.message(
                    f"argument {name!r}: expected a tensor with no tangent, got a dual tensor, "
                    "whose tangent would be lost; detach() it, or wrap the call in a "
                    "torch.autograd.Function with a jvp"
                )
            )


def _outputs_to_mark(signature: Signature, tensors: Named) -> Named:
    """Return the written tensors that are to get a history. Raise if one needs it and cannot."""
    written = [
        (name, tensor)
        for name, tensor in tensors
        if name in signature.written and (tensor.is_floating_point() or tensor.is_complex())
    ]
    # As in an optimiser's step, a leaf stays a leaf, and its gradient is that of its new value.
    # That loses nothing unless a gradient could flow from it to another argument.
    has_other_source = any(
        tensor.requires_grad
        and not (name in signature.written and (_is_leaf(tensor) or _is_marked(tensor)))
        for name, tensor in tensors
    )
    for name, tensor in written:
        if has_other_source if _is_leaf(tensor) else not _takes_history(tensor):
            raise ValueError(_no_gradient(signature, name))
    return [(name, tensor) for name, tensor in written if not _is_leaf(tensor)]


def _is_leaf(tensor: torch.Tensor) -> bool:
    """Whether it is, or views, a tensor whose gradient is accumulated."""
    whole = tensor._base if tensor._is_view() else tensor
    return bool(whole.requires_grad and whole.is_leaf)


def _is_marked(tensor: torch.Tensor) -> bool:
    return hasattr(tensor.grad_fn, "devspan_message")


def _takes_history(tensor: torch.Tensor) -> bool:
    """Whether `mark_dirty` would accept it. It refuses the views from `unbind`, for example."""
    autograd = torch._C._autograd
    if tensor.is_inference() or torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return False
    return not tensor._is_view() or (
        autograd._get_creation_meta(tensor) == autograd.CreationMeta.DEFAULT
    )
