"""``silu`` takes an array of PyTorch, JAX, CuPy or NumPy. It can be compiled and differentiated."""

import devspan

from . import _native

__all__ = ["silu"]

silu = devspan.op(
    _native.silu, "x[...] -> y[...]", grad=_native.silu_grad, name="devspan_example::silu"
)
