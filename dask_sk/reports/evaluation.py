"""The page on a model's errors."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from dask_sk.evaluation.mistakes import coverage
from dask_sk.learn.explanation import Attribution
from dask_sk.messages import counted, show_number
from dask_sk.options.paths import Place
from dask_sk.reports import measures
from dask_sk.reports.explanation import LEVELS, colours, runs
from dask_sk.reports.page import image_source, svg, write_page
from dask_sk.reports.tables import Table
from dask_sk.results import EvaluateResult

_SHARES = np.array([1, 0.95, 0.9, 0.8, 0.7, 0.5])
_CURVE = np.arange(5, 101) / 100


class Neighbour(NamedTuple):
    id: str
    label: str
    similarity: float
    text: str
    agrees: bool  # whether it has the example's own label


class Example(NamedTuple):
    """A wrong answer. ``towards`` and ``against`` say what its colours mean."""

    id: str
    true: str
    label: str
    attribution: Attribution
    is_cut: bool
    towards: str
    against: str
    neighbours: list[Neighbour]


class Pair(NamedTuple):
    title: str
    documents: int
    examples: list[Example]


class Errors(NamedTuple):
    wrong: int
    pairs: list[Pair]
    suspects: list[Example]
    changed: list[dict[str, Any]]  # a few of a comparison's rows, each with its text
    has_training: bool


def write_evaluation_page(
    output: Place, result: EvaluateResult, errors: Errors, figure: Any, table: Table | None
) -> None:
    """Write the page, with a ``figure`` and a ``table`` of margins, or a figure of numbers."""
    helpers = {"runs": runs, "counted": counted, "measures": measures, "colours": colours()}
    own = {"classes": _worst_first(result), "image": image_source(svg(figure)), "margins": table}
    given = {"result": result, "errors": errors, "top": LEVELS}
    write_page(output, "evaluation.html", **given, **own, **helpers)


def _worst_first(result: EvaluateResult) -> list[dict[str, Any]]:
    """The classes that have documents, each with the one for which it is most often taken."""
    scores = result.get("classes", {})
    rows: list[dict[str, Any]] = [{"name": name, **each} for name, each in scores.items()]
    for at, counts in enumerate(np.array(result.get("confusion", []))):
        counts[at] = 0
        if counts.any():
            rows[at]["rival"] = rows[counts.argmax()]["name"], int(counts.max())
    return sorted((row for row in rows if row["support"]), key=lambda row: row["f1"])


def by_margin(margins: ndarray, is_right: ndarray, measure: str) -> tuple[Any, Table]:
    """How right the answers are, against the share of them that is given."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(5.2, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="rows answered (%)", ylabel=f"{measure} (%)", xlim=(0, 102))
    axes.plot(100 * _CURVE, 100 * coverage(margins, is_right, _CURVE)[1])
    axes.set_ylim(top=min(axes.get_ylim()[1], 100.5))
    axes.grid(alpha=0.25)
    rows = [
        [f"{np.mean(margins >= least):.0%}", show_number(least), f"{right:.1%}"]
        for least, right in dict(zip(*coverage(margins, is_right, _SHARES), strict=True)).items()
    ]
    return figure, Table("", ["rows answered", "least margin", measure], rows, labels=0)
