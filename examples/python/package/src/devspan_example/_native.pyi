from typing import TypeVar

_Array = TypeVar("_Array")

def silu(x: _Array, /) -> _Array: ...
