"""Reads the options that `kernel`, `load` and `load_inline` share."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Union

AnyPath = Union[str, "os.PathLike[str]"]

DEBUG_FLAG = "-DDEVSPAN_DEBUG"


def words_of(option: str, given: Sequence[AnyPath] | None) -> list[str]:
    if isinstance(given, (str, os.PathLike)):
        raise TypeError(f"devspan: expected a list as {option}, got {given!r}; put it in brackets")
    return [os.fspath(word) for word in given or ()]


def with_debug_flag(flags: list[str], debug: bool) -> list[str]:
    is_on = debug or os.environ.get("DEVSPAN_DEBUG", "") not in ("", "0")
    return [*flags, DEBUG_FLAG] if is_on and DEBUG_FLAG not in flags else flags


def architecture_names(arch: str | Sequence[str]) -> list[str]:
    """Return the architectures that a user named, as such as ["80", "90a"]."""
    names = set()
    for given in arch if isinstance(arch, (list, tuple)) else [arch]:
        match = isinstance(given, str) and re.fullmatch(r"(?:sm_)?(\d+)\.?(\d[af]?)", given)
        if not match:
            raise ValueError(
                f"devspan: expected an arch such as 'sm_90', '9.0' or '90a', got {given!r}"
            )
        names.add(match[1] + match[2])
    return sorted(names)


def architecture_flags(arch: str | Sequence[str]) -> list[str]:
    """Return nvcc's flags for them."""
    return [f"-gencode=arch=compute_{name},code=sm_{name}" for name in architecture_names(arch)]
