"""The selection curves of the subsumption experiments."""

from typing import Any

from matplotlib.figure import Figure

from dask_sk.reports.subsumption import STRING_KERNEL, delta_name


def selection_figure(study: dict[str, Any]) -> Figure:
    """Accuracy against the number of features selected, with and without subsumption first."""
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="top N features by gain", ylabel="accuracy (%)")
    curves: dict[float | None, list[tuple[int, float]]] = {}
    for one in study["selection"]:
        curves.setdefault(one["delta"], []).append((one["top_n"], 100 * one["accuracy"]))
    for (delta, points), style in zip(curves.items(), ("o-", "s-"), strict=True):
        axes.plot(*zip(*points, strict=True), style, ms=4, label=delta_name(delta))
    kernel = 100 * study["string_kernel"]["accuracy"]
    axes.axhline(kernel, color="grey", linestyle="--", label=STRING_KERNEL)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside upper center", ncols=3)
    return figure
