"""A public declaration, in either language, and how it is shown in Markdown."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from itertools import groupby


@dataclass
class Entry:
    name: str
    signatures: list[str]  # several where overloads share one contract
    contract: str  # in Markdown
    file: str
    line: int
    members: list[Entry] = field(default_factory=list)


def faults_of(entries: list[Entry]) -> list[str]:
    """Return what keeps these declarations, or their members, from being published."""
    faults = []
    for entry in entries:
        place = f"{entry.file}:{entry.line}: {entry.name}"
        if not entry.contract:
            faults.append(f"{place} has no contract; write one on its declaration")
        if any("detail::" in text or "DEVSPAN_DETAIL" in text for text in entry.signatures):
            faults.append(f"{place} shows a private name in its signature")
        faults += faults_of(entry.members)
    return faults


def link_to(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def filled(text: str, first: str = "", later: str = "") -> str:
    """Wrap each line of `text`. The very first starts with `first`, and the rest with `later`."""
    lines: list[str] = []
    for line in text.split("\n"):
        hanging = later + ("  " if line.startswith("- ") else "")
        lines += textwrap.wrap(
            line,
            120,
            initial_indent=later if lines else first,
            subsequent_indent=hanging,
            break_long_words=False,
            break_on_hyphens=False,
        ) or [""]
    return "\n".join(lines)


def as_list(members: list[Entry]) -> str:
    items = []
    for member in members:
        spans = [f"`{' '.join(text.split())}`" for text in member.signatures]
        if len(spans) == 1 and len(spans[0]) + len(member.contract) < 115:
            items.append(filled(f"{spans[0]}: {member.contract}", "- ", "  "))
        else:
            items.append(
                "- " + "<br>\n  ".join([*spans, filled(member.contract, "  ", "  ").lstrip()])
            )
    return "\n".join(items)


def as_blocks(entries: list[Entry], language: str) -> list[str]:
    """Return a heading for each name, and under it each signature, contract and list of members."""
    blocks = []
    for name, overloads in groupby(entries, lambda entry: entry.name):
        blocks.append("### " + name.replace("<", "\\<"))
        for entry in overloads:
            if entry.signatures:
                blocks.append("\n".join([f"```{language}", *entry.signatures, "```"]))
            blocks.append(filled(entry.contract))
            if entry.members:
                blocks.append(as_list(entry.members))
    return blocks
