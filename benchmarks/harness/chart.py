"""Draws the README's chart: a group of bars for each workload, as shares of HotSpot's time."""

from html import escape
from statistics import geometric_mean

from .comparison import Result
from .process import Broken

SERIES = {
    "HotSpot 25": "#9aa0a6",
    "HotSpot, AOT cache": "#5f6368",
    "Tubruk, first run": "#e0b084",
    "Tubruk, later runs": "#a8480f",
}
WIDTH, MARGIN, TOP, PLOT_HEIGHT, BOTTOM = 960, 44, 76, 220, 52
BAR = 13


def shares(plain: Result, aot: Result) -> list[float]:
    """Each is a ratio of runs that were made in turn, or a quotient of two such ratios."""
    later = plain.figures["x later"]
    return [1, later / aot.figures["x later"], plain.figures["x first"], later]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def draw(plain: list[Result], aot: list[Result]) -> str:
    """Return an SVG image. The lists hold the same workloads, against HotSpot without and with its AOT cache."""
    pairs = [pair for pair in zip(plain, aot, strict=True) if all(it.status == "ok" for it in pair)]
    if not pairs:
        raise Broken("no workload ran, so there is no chart")
    groups = {one.name: shares(one, other) for one, other in pairs}
    groups["geometric mean"] = [geometric_mean(column) for column in zip(*groups.values(), strict=True)]
    tallest = max(share for group in groups.values() for share in group)
    floor, unit, step = TOP + PLOT_HEIGHT, PLOT_HEIGHT / tallest, (WIDTH - MARGIN - 16) / len(groups)
    title = "Time from start to exit, as a share of HotSpot's (lower is better)"
    parts = [f"<title>{escape(title)}</title>", box(0, 0, WIDTH, floor + BOTTOM, "#fff")]
    parts.append(text(MARGIN, 26, title, 'font-size="16" font-weight="bold"'))
    for index, (name, colour) in enumerate(SERIES.items()):
        left, mean = MARGIN + index * 215, groups["geometric mean"][index]
        parts += [box(left, 41, 12, 12, colour), text(left + 18, 52, f"{name}: {mean:.2f}", 'font-size="13"')]
    for quarter in range(int(tallest * 4) + 1):
        level = floor - quarter / 4 * unit
        parts.append(box(MARGIN, level, WIDTH - MARGIN - 16, 1, "#e3e3e3"))
        parts.append(text(MARGIN - 6, level + 4, f"{quarter / 4:g}", 'text-anchor="end"'))
    for index, (name, group) in enumerate(groups.items()):
        middle = MARGIN + (index + 0.5) * step
        for place, (share, colour) in enumerate(zip(group, SERIES.values(), strict=True)):
            parts.append(
                box(middle + (place - len(group) / 2) * BAR, floor - share * unit, BAR - 1, share * unit, colour)
            )
        parts.append(text(middle + BAR + 1, floor - group[-1] * unit - 4, f"{group[-1]:.2f}", 'font-size="10"'))
        for line, word in enumerate(name.replace("-", "- ").split()):
            parts.append(text(middle, floor + 17 + line * 13, word, 'text-anchor="middle"'))
    frame = f'viewBox="0 0 {WIDTH} {floor + BOTTOM}" font-family="sans-serif" font-size="11" fill="#202124"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
