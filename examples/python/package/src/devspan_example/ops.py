"""A PyTorch custom op that works under ``torch.compile`` and in CUDA graphs."""

import torch

from . import _native


@torch.library.custom_op("devspan_example::silu", mutates_args=(), device_types="cuda")
def silu(x: torch.Tensor) -> torch.Tensor:
    """Return ``x * sigmoid(x)`` for float16, bfloat16 or float32."""
    return _native.silu(x)


@silu.register_fake
def _describe_result(x: torch.Tensor) -> torch.Tensor:
    return x.new_empty(x.shape)
