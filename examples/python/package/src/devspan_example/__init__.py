"""``silu`` takes a GPU array of any framework.

With gradients, it is ``devspan_example.ops.silu`` for PyTorch and ``jax_ops.silu`` for JAX.
"""

from ._native import silu

__all__ = ["silu"]
