"""Markdown tables."""

from collections.abc import Iterable, Sequence


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print each row as it comes."""
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def ratio_row(label: str, ours: float, peer: float, per_second: float = 1e6) -> list[str]:
    """Return two times and their ratio. By default the times are in microseconds."""
    return [label, f"{per_second * ours:.2f}", f"{per_second * peer:.2f}", f"{ours / peer:.2f}"]
