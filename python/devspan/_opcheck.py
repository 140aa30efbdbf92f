"""`opcheck`: tests that an op keeps the promises of its declaration."""

from __future__ import annotations

from typing import Any

from ._op import Op


def opcheck(op: Any, /, *arguments: Any, **keywords: Any) -> None:
    """Call an op's function and its gradient many times, on copies of these arguments.

    The arrays are PyTorch's, CuPy's or NumPy's, and none of them changes. Rounding and the order of
    atomics are allowed for. Small arrays of random float32 or float64 values show the most. It
    needs NumPy.

    Raises:
        AssertionError: It has a line for each finding, with the argument and the first element at
            fault. Each line starts with one of these words:

            - unwritten: an element of an output was not set.
            - overrun: memory beside an array was changed, or was read into the result.
            - modified: an input was changed.
            - strides: another layout of an input gives another result.
            - independent: the items along `...` depend on each other.
            - stream: the work is not on the caller's stream.
            - gradient: it disagrees with finite differences.
        TypeError: `op` is not from `devspan.op`. The op's own errors are raised as they are.
    """
    if not isinstance(op, Op):
        raise TypeError(
            f"devspan: opcheck(): expected the result of devspan.op, got {type(op).__name__}"
        )
    from ._opcheck_promises import findings_for  # it imports NumPy

    findings = findings_for(op._definition, op._signature.bind(arguments, keywords))
    if findings:
        raise AssertionError("\n  ".join([f"devspan: {op.__name__}() failed opcheck:", *findings]))
