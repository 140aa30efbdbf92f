"""The real frameworks, and how each makes and reads an array on a GPU."""

import numpy as np

from support import require

cupy, torch, jax, numba = (require(name) for name in ("cupy", "torch", "jax", "numba.cuda"))

VALUES = np.arange(6, dtype="float32")
MAKE = {
    "cupy": cupy.asarray,
    "torch": lambda values: torch.tensor(values, device="cuda"),
    "jax": jax.numpy.asarray,
    "numba": numba.to_device,
}
READ = {
    "cupy": lambda array: array.get(),
    "torch": lambda array: array.cpu().numpy(),
    "jax": np.asarray,
    "numba": lambda array: array.copy_to_host(),
}
CONSUME = {
    "cupy": cupy.from_dlpack,
    "torch": torch.from_dlpack,
    "jax": jax.dlpack.from_dlpack,
    "numba": numba.as_cuda_array,
}


def ones(value=1.0):
    return torch.full((1000,), value, device="cuda")
