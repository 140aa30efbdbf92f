"""The names by which XLA, and the programs that JAX exports, call bound functions."""

from __future__ import annotations

import threading
from typing import NamedTuple

import jax

from ._functions import is_loaded_module
from ._signature import Signature

_targets: dict[str, tuple[object, ...]] = {}  # what each registered name stands for
_registering = threading.Lock()


class Target(NamedTuple):
    """What an exported program refers to. Both are the same from run to run."""

    name: str  # of the handler, in XLA
    function: str  # which of the handler's functions is meant


def register_target(signature: Signature, handler: str, name: str | None) -> Target:
    """Make a function known to XLA, once. `handler` is the key of one in its record."""
    record = signature.record
    if "revision" not in record and jax.__version_info__ < (0, 8, 1):  # the handler would crash it
        raise signature.refusal(
            f"a module built with devspan 0.2.0 needs JAX 0.8.1 or later, got {jax.__version__}; "
            "rebuild the module, or upgrade JAX"
        )
    target = name or f"devspan.{record['full_name']}.{handler}"
    meaning = (record["full_name"], handler)
    # A module from `load` is named after its build, which a given name must outlast.
    is_renamed = name is not None and is_loaded_module(record["full_name"].rpartition(".")[0])
    function = f"<{name}>" if is_renamed else record["full_name"]
    with _registering:
        if target not in _targets:
            for platform in ("cpu", "CUDA"):
                jax.ffi.register_ffi_target(target, record[handler], platform=platform)
            if is_renamed or record.get("is_kernel"):
                record["add_name"](function)
            _targets[target] = meaning
    if _targets[target] != meaning:
        raise ValueError(
            signature.message(
                f"the name {target!r} is taken by another function or build, and XLA cannot "
                "replace it; choose another name, or restart Python"
            )
        )
    return Target(target, function)
