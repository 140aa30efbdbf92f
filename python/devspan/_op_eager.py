"""Carries out a stage's plans at once, on arrays of NumPy, CuPy or PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ._op_stage import Input, Output, Plan, Stage

MOST_PLANS = 1024  # kept for each stage

Runner = Callable[[Sequence[Any]], list[Any]]  # from a stage's inputs to its outputs


class Kit(Protocol):
    """How one framework makes arrays. It is asked once for each plan."""

    def adapter(self, needs: Input, example: Any) -> Callable[[Any], Any] | None:
        """Return what makes an input like `example` suit its parameter, if anything is needed."""

    def maker(self, output: Output, like: Any) -> Callable[[], Any]:
        """Return what allocates an output, on the device of the array `like`."""

    def copy(self, array: Any) -> Any:
        """Return a row-major copy."""


def runner_for(plan: Plan, kit: Kit, examples: Sequence[Any], like: Any) -> Runner:
    """Return the call for inputs with the shapes, types and devices of `examples`."""
    function, constants, arrange = plan.function, plan.constants, plan.arrange
    adapters = [(each.position, kit.adapter(each, examples[each.position])) for each in plan.inputs]
    adapting = [(at, adapt) for at, adapt in adapters if adapt]
    makers = [
        (each.copy_of, kit.copy if each.copy_of is not None else kit.maker(each, like))
        for each in plan.outputs
    ]
    folding = [
        (len(examples) + at, each.folded)
        for at, each in enumerate(plan.outputs)
        if each.folded is not None
    ]

    def run(values: Sequence[Any]) -> list[Any]:
        outputs = []
        for source, make in makers:
            outputs.append(make() if source is None else make(values[source]))  # type: ignore[call-arg]
        arguments = [*values, *outputs, *constants]
        for at, adapt in adapting:
            arguments[at] = adapt(arguments[at])
        for at, shape in folding:
            arguments[at] = arguments[at].reshape(shape)
        function(*arrange(arguments))
        return outputs

    return run


class Runners(dict[Any, Runner]):
    """A stage's calls, by all that their plans depend on."""

    def add(self, key: Any, runner: Runner) -> Runner:
        if len(self) >= MOST_PLANS:
            self.clear()
        self[key] = runner
        return runner


def first_array(stage: Stage, values: Sequence[Any]) -> Any:
    """Return the array whose framework and device the outputs get."""
    for at in stage.array_positions:
        if values[at] is not None:
            return values[at]
    raise stage.refusal(stage.array_positions[0], "expected an array, got None")
