"""Reads the table of a benchmark run, and writes its ratios as an SVG chart."""

import math
import sys
from collections.abc import Iterable, Iterator
from html import escape

SUITES = {
    "natural": ("#0072b2", "IC0/ILU0, natural order"),
    "ordered": ("#009e73", "IC0/ILU0, own order"),
    "fsai": ("#e69f00", "FSAI"),
    "default": ("#d55e00", "no options"),
}
TICKS = (1, 2, 5, 10, 20, 50, 100, 200)
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 720, 130, 40, 50, 8, 10
ROW = BAR * len(SUITES) + GAP


def read_ratios(lines: Iterable[str]) -> dict[str, dict[str, float]]:
    """By problem, then by suite. A row is: names | krysp | baseline | ratio."""
    ratios: dict[str, dict[str, float]] = {}
    for line in lines:
        names, *cells = line.split("|")
        problem, _, suite = names.strip().rpartition(" ")
        if suite in SUITES and len(cells) == 3 and "+" in cells[0]:
            ratios.setdefault(problem.strip(), {})[suite] = float(cells[2])
    return ratios


def x_of(ratio: float) -> float:
    return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(ratio) / math.log(TICKS[-1]), 1)


def label(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>'


def shapes(ratios: dict[str, dict[str, float]]) -> Iterator[str]:
    bottom = TOP + ROW * len(ratios)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 44}"'
    yield ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
    for k, (colour, name) in enumerate(SUITES.values()):
        x = 20 + 185 * k
        yield f'<rect x="{x}" y="16" width="12" height="12" fill="{colour}"/>' + label(x + 17, 26, name)
    for tick in TICKS:
        yield f'<path d="M{x_of(tick)} {TOP - 6}V{bottom}" stroke="#ddd"/>'
        yield label(x_of(tick), bottom + 14, f"{tick}x", 'text-anchor="middle"')
    for row, (problem, by_suite) in enumerate(ratios.items()):
        top = TOP + ROW * row
        yield label(LEFT - 8, top + ROW / 2, problem, 'text-anchor="end"')
        for k, (suite, (colour, _)) in enumerate(SUITES.items()):
            if suite in by_suite:
                y, end = top + BAR * k, x_of(by_suite[suite])
                yield f'<path d="M{LEFT} {y + BAR / 2}H{end}" stroke="{colour}" stroke-width="{BAR - 1}"/>'
                yield label(max(end, LEFT) + 3, y + BAR - 1, f"{by_suite[suite]:.1f}", 'font-size="8"')
    caption = "Times faster than cuSPARSE + cuBLAS, set-up plus solve"
    yield label((LEFT + WIDTH) / 2, bottom + 34, caption, 'text-anchor="middle"') + "</svg>"


if __name__ == "__main__":
    print("\n".join(shapes(read_ratios(sys.stdin))))
