"""Meshes of JAX's CPU devices."""

import jax
import numpy as np
from jax.sharding import Mesh


def mesh_of(shape, kind):
    devices = np.reshape(jax.devices("cpu")[: np.prod([*shape.values()])], [*shape.values()])
    return Mesh(devices, tuple(shape), axis_types=(kind,) * len(shape))


def using(mesh):
    return jax.set_mesh(mesh) if hasattr(jax, "set_mesh") else jax.sharding.use_mesh(mesh)
