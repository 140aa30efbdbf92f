"""What a view parameter takes, and how an op's array is made to suit it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._op_declaration import Item
from ._op_shapes import Shape


class View(NamedTuple):
    """An entry of a record's "views". The defaults are `any_view`'s, which takes anything."""

    dtype: str = ""  # of one lane
    lanes: int = 1
    rank: int | None = None
    layout: str = ""  # "span", "contiguous", "strided" or "host"
    alignment: int = 1

    @property
    def needs_row_major(self) -> bool:
        return self.layout in ("span", "contiguous") or self.lanes > 1

    @property
    def array_rank(self) -> int | None:
        """The rank of the array that it takes, which has an axis for the lanes."""
        return None if self.rank is None else self.rank + (self.lanes > 1)

    def takes(self, dtype: str, is_on_host: bool | None) -> bool:
        is_in_its_memory = (
            is_on_host is None or not self.layout or is_on_host == (self.layout == "host")
        )
        return is_in_its_memory and self.dtype in ("", dtype)

    def fault_with(self, item: Item) -> str | None:
        """Return why no array with these axes could be passed, if that is so."""
        last = item.axes[-1].value if item.axes else -1
        if self.lanes > 1 and last not in (None, self.lanes):
            return f"expected a last axis of {self.lanes} for the lanes, got {item.shape_text()}"
        rank, named = self.array_rank, item.named_rank
        if rank is None or (rank > named if item.has_batch else rank == named):
            return None
        need = f"a rank of {named + 1} or more" if item.has_batch else f"rank {named}"
        return f"expected a parameter with {need} for {item.shape_text()}, got one of rank {rank}"

    def folded(self, shape: Shape) -> Shape | None:
        """Return the shape with its leading axes merged or added, or None if it suits as it is."""
        rank = self.array_rank
        if rank is None or rank == len(shape):
            return None
        if rank > len(shape):
            return (1,) * (rank - len(shape)) + shape
        merged = len(shape) - rank + 1
        return (math.prod(shape[:merged]), *shape[merged:])


def views_in(record: Mapping[str, Any]) -> dict[str, View]:
    """Return an entry for each parameter. A module that release 0.2 built has none."""
    entries = record.get("views") or [None] * len(record["names"])
    return {name: View(*entry or ()) for name, entry in zip(record["names"], entries)}
