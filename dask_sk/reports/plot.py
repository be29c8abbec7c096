"""Predicted against true numbers."""

from pathlib import Path
from typing import Any

import numpy as np

from dask_sk.errors import InputError
from dask_sk.messages import counted
from dask_sk.options.paths import Place
from dask_sk.reports.files import output_file
from dask_sk.reports.tables import Table
from dask_sk.results import Grid

_FORMATS = ("svg", "png", "pdf")
_MOST_POINTS = 5000
_SHADES = "░▒▓█"


def _format(output: Place) -> str:
    return Path(output).suffix.lower().removeprefix(".")


def check_plot(output: Place, task: str) -> None:
    if task != "regress":
        raise InputError("--plot draws predicted against true numbers, so it needs --task regress.")
    if _format(output) not in _FORMATS:
        raise InputError(f"--plot is {output}. End it in .svg, .png or .pdf.")


def write_plot(output: Place, truth: np.ndarray, predicted: np.ndarray) -> None:
    with output_file(output) as file:
        scatter(truth, predicted).savefig(file, format=_format(output), dpi=150)


def scatter(truth: np.ndarray, predicted: np.ndarray) -> Any:
    """A scatter plot, in which whole numbers are spread sideways so that points stand apart."""
    from matplotlib.figure import Figure

    chance, title = np.random.default_rng(0), counted(len(truth), "document")
    shown = chance.permutation(len(truth))[:_MOST_POINTS]
    spread = chance.uniform(-0.2, 0.2, len(shown)) * (truth == truth.round()).all()
    figure = Figure(figsize=(4.8, 4.8), layout="constrained")
    title = title if len(shown) == len(truth) else f"{len(shown):,} of {title}"
    axes = figure.add_subplot(xlabel="true", ylabel="predicted", title=title)
    opacity = min(0.7, 12 / len(shown) ** 0.5)
    axes.scatter(truth[shown] + spread, predicted[shown], s=10, alpha=opacity, linewidths=0)
    axes.axline((truth.mean(), truth.mean()), slope=1, color="grey", linestyle="--")
    axes.grid(alpha=0.25)
    return figure


def grid_table(grid: Grid) -> Table:
    """The grid as a table for a terminal, with each cell shaded by its share of the fullest."""
    edges, counts = np.array(grid["edges"]), np.array(grid["counts"])
    names = [f"{middle:.4g}" for middle in (edges[1:] + edges[:-1]) / 2]

    def cell(count: int) -> str:
        shade = _SHADES[(count * len(_SHADES) - 1) // counts.max()]
        return f"{count:,} {2 * shade}" if count else ""

    rows = [[name, *map(cell, row)] for name, row in zip(names, counts.T, strict=True)]
    return Table("Predicted against true", ["predicted \\ true", *names], rows[::-1])
