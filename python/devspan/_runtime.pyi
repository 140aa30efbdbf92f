from collections.abc import Callable
from types import ModuleType
from typing import Any

def define(module: ModuleType, entry: int, /) -> None:
    """Add to a module the functions of the library with this entry point."""

def element_type(array: object, /) -> str:
    """Return the name of an array's element type."""

def cpp_types() -> dict[str, str]:
    """Return the C++ spelling of each element type, by its name."""

def make_kernel(compiled: object, /) -> Callable[..., None]:
    """Return the launcher of a `CompiledKernel`. It takes the sizes, and then the arguments.

    The sizes are `None` for the default grid, the result of `check_sizes`, or a function that
    takes a dict of the arguments and returns such a result.
    """

def describe_kernel(launcher: object, /) -> tuple[str, list[dict[str, Any]]]:
    """Return the documentation, and a record for each overload, as in `__devspan__`."""

def name_kernel(launcher: object, sizes: object, name: str, /) -> None:
    """Let XLA's calls find the kernel, with these sizes, by a name. It is then kept for good."""

def check_sizes(grid: object, block: object, shared_bytes: object, /) -> bytes:
    """Return the sizes of a launch in the launcher's form, or raise if no GPU could have them."""
