"""Sequence logos, in which a base's letter is as tall as its contribution."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.messages import printable
from dask_sk.results import Explained

COLOURS = {"A": "#109648", "C": "#255c99", "G": "#f0a512", "T": "#d62839"}
LINE_BASES = 120
_GLYPH_WIDTH, _LEAST_BASES = 0.92, 60
# In inches: a base's width, a line's letters, the room below and above them, and the left margin.
_BASE, _LETTERS, _BELOW, _ABOVE, _LEFT = 0.11, 0.9, 0.3, 0.45, 0.9


class Line(NamedTuple):
    """Bases that are drawn side by side, from the position ``first``, which counts from 1."""

    first: int
    bases: str
    contributions: Sequence[float]

    def letters(self) -> Iterator[tuple[int, str, float, float]]:
        """Each letter's position, base, foot and height. A negative one is upright too."""
        for at, (base, part) in enumerate(zip(self.bases, self.contributions, strict=True)):
            if part and base in COLOURS:
                yield self.first + at, base, min(part, 0), abs(part)

    @property
    def ticks(self) -> list[int]:
        positions = range(self.first, self.first + len(self.bases))
        return [at for at in positions if at == self.first or at % 10 == 0]


class Logos(NamedTuple):
    """The lines of the first sequences, which share one scale."""

    lines: list[list[Line]]  # of each sequence. Those past the limit have none
    low: float
    high: float
    note: str  # what was left out

    @classmethod
    def of(cls, explanations: Sequence[Explained], most_lines: int) -> "Logos":
        lines = list[list[Line]]()
        for one in explanations:
            text, parts = one["text"].upper(), one["contributions"]
            starts = range(0, len(text), LINE_BASES)[:most_lines]
            spans = (slice(start, start + LINE_BASES) for start in starts)
            lines.append([Line(span.start + 1, text[span], parts[span]) for span in spans])
            most_lines -= len(starts)
        drawn = [part for some in lines for line in some for part in line.contributions]
        total = sum(len(one["text"]) for one in explanations)
        note = (
            f"The logos show the first {len(drawn):,} of {total:,} bases. Explain fewer or shorter "
            "sequences, or end --output in .csv for every base."
        )
        low, high = min([0.0, *drawn]), max([0.0, *drawn])
        return cls(lines, low, high if high > low else 1.0, note * (len(drawn) < total))

    @property
    def width(self) -> int:
        """In bases."""
        return max([_LEAST_BASES, *(len(some[0].bases) for some in self.lines if some)])


@cache
def outline(base: str) -> list[ndarray]:
    """A letter's polygons. It is centred on 0, stands on 0, and is 1 high."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    font = FontProperties(family="DejaVu Sans", weight="bold")
    polygons: Any = TextPath((0, 0), base, size=60, prop=font).to_polygons()
    corner, size = np.vstack(polygons).min(axis=0), np.ptp(np.vstack(polygons), axis=0)
    return [((each - corner) / size - (0.5, 0)) * (_GLYPH_WIDTH, 1) for each in polygons]


def svg_path(base: str) -> str:
    return "".join("M" + " ".join(f"{x:.3f},{y:.3f}" for x, y in each) for each in outline(base))


def logo_figure(logos: Logos, titles: Sequence[str], caption: str) -> Any:
    """A matplotlib figure of the lines, with each sequence's title above its first."""
    from matplotlib.figure import Figure

    rows = [(t, line) for t, some in zip(titles, logos.lines, strict=False) for line in some]
    pitch, width = _BELOW + _LETTERS + _ABOVE, _BASE * logos.width
    figure = Figure(figsize=(_LEFT + width + _BELOW, pitch * len(rows) + _ABOVE))
    across, down = figure.get_size_inches()
    for number, (title, line) in enumerate(rows, 1):
        foot = down - number * pitch + _BELOW
        axes = figure.add_axes((_LEFT / across, foot / down, width / across, _LETTERS / down))
        _draw(axes, line, logos)
        if line.first == 1:
            axes.set_title(printable(title), loc="left", size=9, parse_math=False)
    figure.text(_LEFT / across, 0.1 / down, printable(caption), size=8, parse_math=False)
    return figure


def _draw(axes: Any, line: Line, logos: Logos) -> None:
    from matplotlib.collections import PathCollection
    from matplotlib.path import Path

    paths, colours = [], []
    for position, base, foot, height in line.letters():
        placed = (each * (1, height) + (position, foot) for each in outline(base))
        paths.append(Path.make_compound_path(*(Path(each, closed=True) for each in placed)))
        colours.append(COLOURS[base])
    axes.add_collection(PathCollection(paths, facecolors=colours, linewidths=0), autolim=False)
    axes.hlines(0, line.first - 0.5, line.first + len(line.bases) - 0.5, "grey", linewidth=0.5)
    axes.set_xticks(line.ticks, [f"{at:,}" for at in line.ticks])
    axes.set(xlim=(line.first - 1, line.first + logos.width), ylim=(logos.low, logos.high))
    axes.set_ylabel("contribution", size=8)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
