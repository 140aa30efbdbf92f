"""What `opcheck` needs from a framework: to move bytes, and to view them as an array."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._op import framework_of
from ._op_shapes import Shape

if TYPE_CHECKING:
    from typing import TypeAlias

Array: TypeAlias = np.ndarray[Any, Any]

HOLD_UP_CYCLES = 100_000_000  # about 50 ms, which is far longer than a call takes to launch
SPIN = """extern "C" __global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}"""


class Home:
    """A framework and a device. This one is NumPy. Buffers are flat arrays of bytes."""

    is_on_host = True
    has_negative_strides = True

    def bytes_of(self, array: Any) -> Array:
        """Return a copy of the elements, in row-major order."""
        return np.array(array, order="C").reshape(-1).view(np.uint8)

    def decode(self, data: Array, dtype: str) -> Array:
        return data.view(dtype).astype(np.float64)

    def encode(self, numbers: Array, dtype: str) -> Array:
        return numbers.astype(dtype).view(np.uint8)

    def upload(self, data: Array) -> Any:
        return data.copy()

    def download(self, buffer: Any) -> Array:
        return np.asarray(buffer)

    def view(self, buffer: Any, dtype: str, shape: Shape, steps: Sequence[int], start: int) -> Any:
        """`steps` and `start` count elements."""
        size = np.dtype(dtype).itemsize
        return np.ndarray(shape, dtype, buffer, start * size, [step * size for step in steps])

    def held_up_stream(self) -> contextlib.AbstractContextManager[None]:
        """Return a context whose current stream is a new one, which starts its work late."""
        return contextlib.nullcontext()


class CupyHome(Home):
    is_on_host = False

    def __init__(self, device: Any) -> None:
        self.cupy, self.device = sys.modules["cupy"], device

    def bytes_of(self, array: Any) -> Array:
        return super().bytes_of(array.get())

    def upload(self, data: Array) -> Any:
        with self.device:
            return self.cupy.array(data)

    def download(self, buffer: Any) -> Array:
        self.device.synchronize()
        return np.asarray(buffer.get())

    def view(self, buffer: Any, dtype: str, shape: Shape, steps: Sequence[int], start: int) -> Any:
        size = np.dtype(dtype).itemsize
        strides = tuple(step * size for step in steps)
        return self.cupy.ndarray(shape, np.dtype(dtype), buffer.data + start * size, strides)

    @contextlib.contextmanager
    def held_up_stream(self) -> Iterator[None]:
        self.device.synchronize()
        with self.device, self.cupy.cuda.Stream(non_blocking=True):
            self.cupy.RawKernel(SPIN, "spin")((1,), (1,), (np.int64(HOLD_UP_CYCLES),))
            yield


class TorchHome(Home):
    has_negative_strides = False

    def __init__(self, device: Any) -> None:
        self.torch, self.device, self.is_on_host = (
            sys.modules["torch"],
            device,
            device.type == "cpu",
        )

    def bytes_of(self, array: Any) -> Array:
        flat = self.torch.empty(array.numel(), dtype=array.dtype, device="cpu")
        return np.asarray(flat.copy_(array.detach().reshape(-1)).view(self.torch.uint8))

    def decode(self, data: Array, dtype: str) -> Array:
        if not data.size:  # PyTorch cannot change the type of an empty view
            return np.empty(0)
        return np.asarray(self.torch.from_numpy(data).view(getattr(self.torch, dtype)).double())

    def encode(self, numbers: Array, dtype: str) -> Array:
        return self.bytes_of(self.torch.from_numpy(numbers).to(getattr(self.torch, dtype)))

    def upload(self, data: Array) -> Any:
        return self.torch.from_numpy(data).to(self.device, copy=True)

    def download(self, buffer: Any) -> Array:
        if not self.is_on_host:
            self.torch.cuda.synchronize(self.device)
        return np.asarray(buffer.cpu())

    def view(self, buffer: Any, dtype: str, shape: Shape, steps: Sequence[int], start: int) -> Any:
        return buffer.view(getattr(self.torch, dtype)).as_strided(shape, steps, start)

    @contextlib.contextmanager
    def held_up_stream(self) -> Iterator[None]:
        cuda = self.torch.cuda
        cuda.synchronize(self.device)
        with cuda.device(self.device), cuda.stream(cuda.Stream()):
            cuda._sleep(HOLD_UP_CYCLES)
            yield


def home_of(array: Any) -> Home | None:
    framework = framework_of(array)
    if framework == "torch":
        return TorchHome(array.device)
    if framework == "cupy":
        return CupyHome(array.device)
    return Home() if framework == "numpy" else None
