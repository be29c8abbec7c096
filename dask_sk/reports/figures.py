"""The study's figures."""

from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from dask_sk.evaluation.experiments import BASELINE, MULTI_SOURCE, SINGLE_DOMAIN
from dask_sk.inference.kernels import KERNELS
from dask_sk.results import StudyResult, StudyRow

_ACROSS = 4
_STYLES = dict(zip(KERNELS, cycle(["o-", "s-", "^-", "D-", "v-"]), strict=False))
_MOST_LABELLED = 12
_LONGEST_NAME = 24


def _name(domain: str) -> str:
    """A domain's name, short enough for an axis, and never read as mathematics."""
    shown = "".join(c if c.isprintable() else " " for c in domain)
    shown = shown if len(shown) <= _LONGEST_NAME else shown[: _LONGEST_NAME - 1] + "…"
    return shown.replace("$", r"\$")


def alpha_figure(result: StudyResult) -> Figure:
    """The paper's Figure 1: accuracy against α for each domain, kernel and setting."""
    panels: dict[tuple[str, str], list[StudyRow]] = {}
    for one in result["results"]:
        if one["experiment"] in (SINGLE_DOMAIN, MULTI_SOURCE):
            panels.setdefault((one["experiment"], one["target"]), []).append(one)
    across = min(len(result["domains"]), _ACROSS)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(max(2.8 * across, 6), 2.7 * down + 0.7), layout="constrained")
    for number, ((experiment, target), methods) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, number, xscale="log", xlabel="α")
        axes.set_title(f"{_name(target)}\n{experiment.replace('_', '-')}", fontsize=9)
        for one in methods:
            if one["method"] == BASELINE:
                axes.axhline(100 * one["accuracy"], color="grey", linestyle="--", label=BASELINE)
            else:
                alphas, accuracies = np.array(one["accuracy_by_alpha"]).T
                name = one["method"]
                axes.plot(alphas, 100 * accuracies, _STYLES[name], ms=3, label=name)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.25)
    figure.supylabel("accuracy (%)", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def transfer_figure(result: StudyResult) -> Figure:
    """Accuracy by source and target for each method. The diagonal is cross-validated."""
    domains, methods = list(result["domains"]), result["methods"]
    grids = np.empty((len(methods), len(domains), len(domains)))
    for one in result["results"]:
        if one["source"] is not None:
            place = domains.index(one["source"]), domains.index(one["target"])
            grids[methods.index(one["method"])][place] = 100 * one["accuracy"]
    across, side = min(len(methods), 2), max(3.6, 0.22 * len(domains))
    down = -(-len(methods) // across)
    figure = Figure(figsize=((side + 0.8) * across + 1, side * down), layout="constrained")
    names, middle = [_name(domain) for domain in domains], (grids.min() + grids.max()) / 2
    for number, (method, grid) in enumerate(zip(methods, grids, strict=True), 1):
        axes = figure.add_subplot(down, across, number, title=method)
        image = axes.imshow(grid, cmap="Blues", vmin=grids.min(), vmax=grids.max())
        axes.set(xlabel="target", ylabel="source")
        axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        for (row, column), value in np.ndenumerate(grid if len(grid) <= _MOST_LABELLED else []):
            colour = "white" if value > middle else "black"
            size = min(10, 56 / len(grid))
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", c=colour, size=size)
    figure.colorbar(image, ax=figure.axes, label="accuracy (%)", shrink=0.6)
    return figure
