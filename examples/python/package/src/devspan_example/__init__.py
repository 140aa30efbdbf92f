"""``silu`` takes a GPU array of any framework. ``devspan_example.ops`` wraps it for PyTorch."""

from ._native import silu

__all__ = ["silu"]
