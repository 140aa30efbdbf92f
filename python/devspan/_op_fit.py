"""Whether a stage's inputs and outputs fit its function. A ValueError gives only the reason."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from ._op_declaration import Item
from ._op_stage import Stage
from ._op_views import views_in
from ._signature import Signature, is_template, records_of, signature_of


def records_for(function: Any) -> list[dict[str, Any]]:
    return records_of(function._any_instance() if is_template(function) else function)


def signature_for(function: Any, written: Collection[str]) -> Signature:
    """Return the signature. Of the parameters that do not say, those in `written` are."""
    record = records_for(function)[0]
    usages = {name: usage for name, (_, _, usage) in zip(record["names"], record["parameters"])}
    signature = signature_of(function, [name for name in written if usages.get(name) == "unknown"])
    if signature.results:
        raise signature.refusal(
            "expected a function that returns nothing; take each output as a mutable view"
        )
    return signature


def check_parameters(stage: Stage, source: str) -> None:
    """Check that the items and the parameters are the same things. `source` gave the items."""
    parameters, written = stage.signature.parameters, stage.signature.written
    outputs = [each.name for each in stage.outputs]
    for item in [*stage.inputs, *stage.outputs]:
        type_ = parameters.get(item.name)
        if type_ is None:
            raise ValueError(
                f"expected some of the parameters {list(parameters)}, got {item.name!r}"
            )
        if type_.kind == "other" or (type_.is_list and type_.kind in ("view", "array", "str")):
            raise ValueError(
                f"{item.name!r}: expected one array or a plain value, got "
                f"{type_.detail or 'a list'}"
            )
        if type_.is_array != item.is_array:
            kinds = ["a plain value", "an array with axes"]
            raise ValueError(
                f"{item.name!r}: expected {kinds[type_.is_array]} in {source}, "
                f"got {kinds[item.is_array]}"
            )
        if item.name in outputs and item.name not in written:
            raise ValueError(
                f"{item.name!r}: expected a mutable parameter for an output, got a const one"
            )
        if item.name in written and item.name not in outputs:
            raise ValueError(
                f"{item.name!r}: expected a const parameter for an input, got a mutable one"
            )
    declared = [each.name for each in [*stage.inputs, *stage.outputs]]
    for name in parameters:
        if name not in declared and name not in stage.signature.defaults:
            raise ValueError(f"expected each parameter in {source}, but {name!r} is missing")
    faults = [stage.faults_with(views_in(each)) for each in records_for(stage.function)]
    if all(faults):
        raise ValueError(faults[0][0])


def new_outputs(inputs: Sequence[Item], outputs: Sequence[Item]) -> list[str]:
    """Return the outputs that do not start as a copy of an input."""
    return [each.name for each in outputs if all(each.name != other.name for other in inputs)]
