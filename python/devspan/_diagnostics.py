"""Puts the user's own lines at the top of a compiler's output."""

from __future__ import annotations

import re
from collections.abc import Callable

# nvcc writes "file(3): error: text", and g++ "file:3:7: error: text".
HEADLINE = re.compile(r"(.+?)(?:\((\d+)\)|:(\d+)(?::\d+)?): ((?:\w+ )?error|warning|remark)\b(.*)")
# After an error in a template, nvcc says how it got there. g++ says so before the error.
LATER_STEP = re.compile(r" at line (\d+)(?: of (.+))?$")
EARLIER_STEP = re.compile(r"(.+?):(\d+):\d+: +required from")

# What to add to some of nvcc's messages.
REMEDIES = {
    "a __global__ function call must be configured": (
        "; a kernel cannot be called or bound like a host function, so write one that starts it "
        "with devspan::launch(kernel, {grid, block}, arguments...)"
    ),
}

# How the place of a generated line begins. A binding's later errors follow from its first.
BINDING = "functions["

# Takes a file and a line. Returns how the user knows that place, or None if it is not theirs.
Namer = Callable[[str, int], "str | None"]


def summarise(log: str, name_place: Namer) -> list[str]:
    """Return a line for each error in `log`, at the innermost place that is the user's."""
    errors: list[tuple[str, list[tuple[str, int]]]] = []
    places: list[tuple[str, int]] = []  # of the diagnostic being read
    earlier: list[tuple[str, int]] = []
    for line in log.splitlines():
        if step := EARLIER_STEP.match(line):
            earlier.append((step[1], int(step[2])))
        elif headline := HEADLINE.match(line):
            places, earlier = [(headline[1], int(headline[2] or headline[3])), *earlier], []
            if headline[4].endswith("error"):
                errors.append((headline[4] + headline[5], places))
        elif (step := LATER_STEP.search(line)) and places:
            places.append((step[2] or places[0][0], int(step[1])))

    summary: dict[str, str] = {}
    for message, trail in errors:
        if name := next(filter(None, (name_place(*place) for place in trail)), None):
            text = f"{name}: {message}{REMEDIES.get(message.partition(': ')[2], '')}"
            summary.setdefault(name if name.startswith(BINDING) else text, text)
    return list(summary.values())
