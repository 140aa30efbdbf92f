"""``silu`` for JAX: it has a gradient, and works under ``jit``, ``vmap`` and ``scan``."""

import jax

import devspan.jax

from . import _native

# Both take any rank and only launch a kernel: so a batch is one call, and XLA may capture it.
_silu_into = devspan.jax.op(_native.silu_into, vmap_method="broadcast_all", capturable=True)
_gradient_into = devspan.jax.op(_native.gradient_into, vmap_method="broadcast_all", capturable=True)


@jax.custom_vjp
def silu(x: jax.Array) -> jax.Array:
    """Return ``x * sigmoid(x)``."""
    return _silu_into(x, jax.ShapeDtypeStruct(x.shape, x.dtype))


def _forward(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    return silu(x), x


def _backward(x: jax.Array, grad_y: jax.Array) -> tuple[jax.Array]:
    return (_gradient_into(x, grad_y, jax.ShapeDtypeStruct(x.shape, x.dtype)),)


silu.defvjp(_forward, _backward)
