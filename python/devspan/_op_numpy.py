"""An op on arrays of NumPy or CuPy, which get the plain call."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from ._op_eager import Runners, first_array, runner_for
from ._op_stage import Input, Output, Stage


def address_of(array: Any) -> int:
    return int(array.data.ptr if hasattr(array, "__cuda_array_interface__") else array.ctypes.data)


class NumpyKit:
    """The `Kit` of NumPy, and of CuPy, which has the same functions."""

    def __init__(self, library: ModuleType) -> None:
        self.library = library

    def adapter(self, needs: Input, example: Any) -> Callable[[Any], Any] | None:
        view, folded = needs.view, needs.folded
        if not isinstance(example, self.library.ndarray):  # another framework's is only folded
            return None if folded is None else lambda array: array.reshape(folded)
        itemsize = example.itemsize
        alignment = max(view.alignment, example.dtype.alignment)

        def adapt(array: Any) -> Any:
            can_be_viewed = array.flags.c_contiguous or not (
                view.needs_row_major or any(step % itemsize for step in array.strides)
            )
            if not can_be_viewed or (alignment > 1 and address_of(array) % alignment):
                array = array.copy()
            return array if folded is None else array.reshape(folded)

        return adapt

    def maker(self, output: Output, like: Any) -> Callable[[], Any]:
        make = self.library.zeros if output.is_zeroed else self.library.empty
        return functools.partial(make, output.shape, self.library.dtype(output.dtype))

    def copy(self, array: Any) -> Any:
        return self.library.array(array, order="C", subok=self.library.__name__ == "numpy")


class NumpyOp:
    def __init__(self, stage: Stage, library: ModuleType) -> None:
        self.stage, self.kit, self.runners = stage, NumpyKit(library), Runners()
        self.is_on_host = library.__name__ == "numpy"

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        stage, like = self.stage, first_array(self.stage, values)
        arrays = [values[at] for at in stage.array_positions]
        sizes = stage.sizing_scalars(values) if stage.sizing else {}
        key = (
            *[
                (type(each), getattr(each, "shape", None), getattr(each, "dtype", None))
                for each in arrays
            ],
            *sizes.values(),
        )
        run = self.runners.get(key) or self.runners.add(
            key, runner_for(stage.plan(values, self.is_on_host), self.kit, values, like)
        )
        if self.is_on_host:
            return run(values)
        with like.device:
            return run(values)
