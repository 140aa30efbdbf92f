"""Draws the benchmarks' charts as SVG."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

COLOURS = ("#0b7a3b", "#d9480f", "#868e96", "#1c64c8")
LEFT, TOP, WIDTH, ROW = 180, 66, 520, 22


def draw(
    path: Path, title: str, rivals: Sequence[str], shares: Mapping[str, Sequence[float]]
) -> None:
    """Draw one row for each case: a bar for the first rival, and a dot for each other."""
    bottom = TOP + ROW * len(shares)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{bottom + 44}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="22" font-size="15" font-weight="bold">{title}</text>',
        f'<text x="{LEFT + WIDTH // 2}" y="{bottom + 36}" text-anchor="middle">'
        "useful bytes per second, as a share of the copy rate</text>",
    ]
    for i, (rival, colour) in enumerate(zip(rivals, COLOURS)):
        parts.append(f'<circle cx="{LEFT + 5 + 110 * i}" cy="42" r="5" fill="{colour}"/>')
        parts.append(f'<text x="{LEFT + 15 + 110 * i}" y="46">{rival}</text>')
    for percent in range(0, 101, 25):
        x = LEFT + WIDTH * percent // 100
        parts.append(f'<path d="M{x} {TOP - 6}V{bottom}" stroke="#ced4da"/>')
        parts.append(f'<text x="{x}" y="{bottom + 16}" text-anchor="middle">{percent}%</text>')
    for i, (name, (ours, *peers)) in enumerate(shares.items()):
        y = TOP + ROW * i
        parts.append(f'<text x="{LEFT - 8}" y="{y + 12}" text-anchor="end">{name}</text>')
        parts.append(
            f'<rect x="{LEFT}" y="{y}" width="{WIDTH * ours:.0f}" height="16" '
            f'fill="{COLOURS[0]}" fill-opacity="0.45"/>'
        )
        parts.append(f'<text x="782" y="{y + 12}" text-anchor="end">{ours:.0%}</text>')
        parts.extend(
            f'<circle cx="{LEFT + WIDTH * share:.0f}" cy="{y + 8}" r="5" fill="{colour}" '
            'stroke="white"/>'
            for share, colour in zip(peers, COLOURS[1:])
        )
    path.write_text("\n".join([*parts, "</svg>\n"]))


def draw_curves(
    path: Path, title: str, lengths: Sequence[int], curves: Mapping[str, Sequence[float]]
) -> None:
    """Draw shares of the copy rate against lengths. Curves come in pairs, the second dashed."""
    left, top, width, height = 60, 66, 700, 300
    first, last = math.log2(lengths[0]), math.log2(lengths[-1])

    def x_of(length: int) -> float:
        return left + width * (math.log2(length) - first) / (last - first)

    def y_of(share: float) -> float:
        return top + height * (1 - share)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{top + height + 44}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="22" font-size="15" font-weight="bold">{title}</text>',
        f'<text x="{left + width // 2}" y="{top + height + 36}" text-anchor="middle">'
        "share of the copy rate, by the length of a row</text>",
    ]
    for percent in range(0, 101, 25):
        y = y_of(percent / 100)
        parts.append(f'<path d="M{left} {y:.0f}h{width}" stroke="#ced4da"/>')
        parts.append(f'<text x="{left - 8}" y="{y + 4:.0f}" text-anchor="end">{percent}%</text>')
    parts.extend(
        f'<text x="{x_of(2**power):.0f}" y="{top + height + 16}" text-anchor="middle">'
        f"{2**power}</text>"
        for power in range(math.ceil(first), math.floor(last) + 1, 3)
    )
    for i, (name, shares) in enumerate(curves.items()):
        pen = f'fill="none" stroke="{COLOURS[i // 2]}" stroke-width="2"'
        pen += ' stroke-dasharray="4 3"' * (i % 2)
        points = " ".join(f"{x_of(n):.0f},{y_of(share):.0f}" for n, share in zip(lengths, shares))
        parts.append(f'<polyline points="{points}" {pen}/>')
        parts.append(f'<path d="M{left + 175 * i} 42h22" {pen}/>')
        parts.append(f'<text x="{left + 175 * i + 28}" y="46">{name}</text>')
    path.write_text("\n".join([*parts, "</svg>\n"]))
