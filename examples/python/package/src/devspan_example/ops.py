"""``silu`` for PyTorch: it has a gradient, and works under ``torch.compile`` and in CUDA graphs."""

from typing import Any

import torch

import devspan.torch

from . import _native


def _empty_like(x: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape)


silu = devspan.torch.op(_native.silu, mutates=[], fake=_empty_like, name="devspan_example::silu")
_gradient_into = devspan.torch.op(_native.gradient_into, name="devspan_example::gradient_into")


@silu.register_kernel("cpu")
def _on_cpu(x: torch.Tensor) -> torch.Tensor:
    y = _empty_like(x)
    _native.silu_into(x, y)
    return y


def _save(ctx: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


@torch.autograd.function.once_differentiable
def _backward(ctx: Any, grad_y: torch.Tensor) -> torch.Tensor:
    (x,) = ctx.saved_tensors
    grad_x = _empty_like(x)
    _gradient_into(x, grad_y, grad_x)
    return grad_x


silu.register_autograd(_backward, setup_context=_save)
