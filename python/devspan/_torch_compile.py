"""What `torch.compile` must be told about an op, beyond its schema."""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Callable
from typing import Any

import torch


def fingerprint(schema: str, fake: Callable[..., Any] | None) -> str:
    """Return a digest of what a compiled graph takes for granted about an op."""
    parts: list[object] = [schema]
    pending = [fake.__code__] if fake is not None and hasattr(fake, "__code__") else []
    for code in pending:
        pending += [each for each in code.co_consts if hasattr(each, "co_code")]
        plain = [each for each in code.co_consts if isinstance(each, (int, float, str, tuple))]
        parts += [code.co_code, code.co_names, plain]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def add_to_cache_key(name: str, digest: str) -> None:
    """Key the compiler's disk caches by an op's fingerprint. They know an op only by its name.

    The setting may be local to a thread, so this is called while the op is traced.
    """
    config = getattr(torch.compiler, "config", None)
    if config is None or not hasattr(config, "cache_key_tag"):
        return  # such a PyTorch caches only graphs that already show what each op writes
    if f" <{name}={digest}>" in config.cache_key_tag:
        return
    others = re.sub(rf" <{re.escape(name)}=\w+>", "", config.cache_key_tag)
    config.cache_key_tag = f"{others} <{name}={digest}>"


def keep_in_graphs(op: Any) -> None:
    """Have an op run although nothing depends on it."""
    from torch._higher_order_ops import effects

    effects._register_effectful_op(op._opoverload, effects._EffectType.ORDERED)
    # PyTorch 2.6 drops the node that consumes the effects, and so them too.
    torch.fx.node.has_side_effect(torch.ops.prims._sink_tokens.default)


def may_be_in_graph_pool() -> bool:
    """Whether mode="reduce-overhead" is in use, whose pool must hold every result of an op."""
    return "torch._inductor.cudagraph_trees" in sys.modules
