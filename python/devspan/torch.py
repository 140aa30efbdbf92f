"""A bound function as a PyTorch operator."""

from __future__ import annotations

import collections
import functools
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from ._signature import Signature, dependent_names, is_template, signature_of
from ._torch_autograd import guard_derivatives, tensors_among
from ._torch_compile import add_to_cache_key, fingerprint, keep_in_graphs, may_be_in_graph_pool
from ._torch_op import Op
from ._torch_schema import schema_of

__all__ = ["op"]

_ops_made: collections.Counter[str] = collections.Counter()


def op(
    function: Callable[..., Any],
    *,
    mutates: Sequence[str] | None = None,
    fake: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """Return `function` as a `torch.library.custom_op`, for `torch.compile`, graphs and export.

    It is called as `function` is. If it writes to no argument, give it a gradient with its
    `register_autograd`. A gradient through an argument that it writes raises in `backward`, and a
    forward-mode tangent raises at once.

    Args:
        function: From `kernel`, `load_inline`, `load` or `python::def`. Its mutable views are
            written.
        mutates: Which `any_view` and `any_array` parameters are written. Required if there are any.
        fake: Takes the same arguments, and returns empty tensors shaped like the results. Required
            if the function returns anything.
        name: The operator's "namespace::name". By default one is made up.

    Raises:
        TypeError: PyTorch cannot express the signature, or `mutates` or `fake` is missing.
    """
    signature = signature_of(function, mutates)
    call = function
    if is_template(function):
        signature, call = _leave_defaults_to_instances(function, signature)
    # Release 0.2 read no names from the source, and exported programs hold a named op's schema.
    is_released_schema = name is not None and signature.aliases and not is_template(function)
    names = list(signature.aliases if is_released_schema else signature.parameters)
    schema = schema_of(signature, names)
    if signature.results and fake is None:
        raise signature.refusal(
            "PyTorch must know the results' shapes without running the function; pass fake=, "
            "such as fake=lambda x: x.new_empty(x.shape)"
        )

    full_name = name or _new_name(signature)
    digest = fingerprint(schema, fake)

    def run(*args: Any) -> Any:
        result = call(*made.true_values(args))
        return None if result is None else _as_tensors(result, set())

    def trace(*args: Any) -> Any:
        _require_all_meta_or_none(signature, args)
        add_to_cache_key(full_name, digest)
        return fake(*made.true_values(args)) if fake else None

    written = [each for each, own in zip(names, signature.parameters) if own in signature.written]
    made = torch.library.custom_op(full_name, run, mutates_args=written, schema=schema)
    made.register_fake(trace)
    made.__class__ = Op
    remake = functools.partial(op, function, mutates=mutates, fake=fake, name=name)
    made.describe(signature, name or uuid.uuid4().hex, remake)
    add_to_cache_key(full_name, digest)  # in case register_fake is called again
    guard_derivatives(made, signature, run)
    if not signature.written and not signature.results:
        keep_in_graphs(made)
    return made


def _leave_defaults_to_instances(
    template: Any, signature: Signature
) -> tuple[Signature, Callable[..., Any]]:
    """A default such as `T(1)` differs among a template's instances, so `None` stands for it."""
    left = [name for name in dependent_names(template) if signature.defaults.get(name) is not None]
    parameters = {
        name: type_._replace(container="optional list" if type_.is_list else "optional")
        for name, type_ in signature.parameters.items()
        if name in left
    }

    def call(*args: Any) -> Any:
        given = zip(signature.parameters, args)
        return template(**{key: each for key, each in given if each is not None or key not in left})

    changed = replace(
        signature,
        parameters={**signature.parameters, **parameters},
        defaults={**signature.defaults, **dict.fromkeys(left)},
    )
    return changed, call if left else template


def _require_all_meta_or_none(signature: Signature, arguments: Sequence[Any]) -> None:
    """One meta tensor sends the call to the fake, which would leave the real ones unwritten."""
    tensors = tensors_among(signature.parameters, arguments)
    meta = [name for name, tensor in tensors if tensor.device.type == "meta"]
    real = [name for name, tensor in tensors if tensor.device.type != "meta"]
    if meta and not set(real).isdisjoint(signature.written):
        raise signature.refusal(
            f"argument {meta[0]!r}: expected a tensor with memory, like the one that is written, "
            "got a meta tensor; pass a real tensor"
        )


def _new_name(signature: Signature) -> str:
    """Return a name that is the same from run to run, and that replaces no earlier op."""
    stem = re.sub(r"\W", "_", signature.record["full_name"], flags=re.ASCII)
    _ops_made[stem] += 1
    return f"devspan::{stem}_{_ops_made[stem]}"


def _as_tensors(result: Any, storages: set[int]) -> Any:
    """Return the results as tensors, and copy only those that PyTorch could not take as they are.

    `storages` gathers the results' storages, since no two may share one.
    """
    if isinstance(result, (tuple, list)):
        return type(result)(_as_tensors(each, storages) for each in result)
    if isinstance(result, torch.Tensor):
        storage = result.untyped_storage().data_ptr()
        is_shared = storage in storages
        storages.add(storage)
        return _copy_of(result) if is_shared else result
    if not hasattr(result, "__dlpack__"):
        return result
    foreign = torch.from_dlpack(result)
    return _copy_of(foreign) if foreign.is_cuda and may_be_in_graph_pool() else foreign


def _copy_of(tensor: torch.Tensor) -> torch.Tensor:
    """Return a copy with the same strides, which the fake has promised."""
    extent = 1 + sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))
    covered = tensor.as_strided([extent if tensor.numel() else 0], [1]).clone()
    return covered.set_(covered.untyped_storage(), 0, tensor.shape, tensor.stride())
