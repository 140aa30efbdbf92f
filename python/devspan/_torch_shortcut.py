"""Spares an op's usual call all but one of its trips through PyTorch's dispatcher.

A `custom_op` enters Python three times: for autograd, to count the writes, and for the function.
Where no gradient is wanted and nothing else lies between, the first of those can do it all.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from ._signature import Signature
from ._torch_op import Op

Kernel = Callable[..., Any]

_BACKENDS = (torch._C.DispatchKey.CPU, torch._C.DispatchKey.CUDA)


def _any_requires_grad(*arguments: Any) -> bool:
    return any(
        _any_requires_grad(*each) if type(each) is list else getattr(each, "requires_grad", False)
        for each in arguments
    )


any_requires_grad = getattr(torch._C, "_any_requires_grad", _any_requires_grad)  # 2.6 lacks it


def with_shortcut(op: Op, signature: Signature, run: Kernel, usual: Kernel) -> Kernel:
    """Return an autograd kernel that calls `run` itself where it can, and otherwise `usual`."""
    types = list(signature.parameters.values())
    if all(any(each.kind == "array" for each in side) for side in (types, signature.results)):
        return usual  # a result could share an argument's memory, which PyTorch must check
    written = [at for at, name in enumerate(signature.parameters) if name in signature.written]
    leads_to_backend: dict[int, bool] = {}  # for each set of dispatch keys
    is_grad_enabled = torch.is_grad_enabled
    count_writes = torch._C._increment_version

    def kernel(keys: Any, *arguments: Any) -> Any:
        bits = keys.raw_repr()
        if bits not in leads_to_backend:
            below = keys & torch._C._after_ADInplaceOrView_keyset
            leads_to_backend[bits] = below.highestPriorityTypeId() in _BACKENDS
        if (
            not leads_to_backend[bits]
            or op.has_other_kernels
            or forward_ad._current_level >= 0
            or (any_requires_grad(*arguments) and is_grad_enabled())
        ):
            return usual(keys, *arguments)
        for at in written:
            if (given := arguments[at]) is not None:
                count_writes(given if type(given) is list else (given,))
        return run(*arguments)

    return kernel
