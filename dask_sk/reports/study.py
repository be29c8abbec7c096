"""The study's tables and files."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from dask_sk.evaluation.experiments import BASELINE, MULTI_SOURCE, SINGLE_DOMAIN, SINGLE_SOURCE
from dask_sk.reports.files import write_csv
from dask_sk.reports.report import write_report
from dask_sk.reports.tables import Table
from dask_sk.results import StudyResult, StudyRow
from dask_sk.storage.folder import Folder

_LEVEL = 0.05
_MARKS = {"chi_squared_p": "*", "mcnemar_p": "†"}
_TITLES = {
    SINGLE_DOMAIN: "Single-domain accuracy (%), by {folds}-fold cross-validation",
    MULTI_SOURCE: "Multi-source accuracy (%), trained on all the other domains",
    SINGLE_SOURCE: "Single-source accuracy (%), trained on one other domain",
}
_KEYS = ("experiment", "source", "target", "method")
_LONG_COLUMNS = (*_KEYS, "test_documents", "accuracy", "macro_f1", *_MARKS)


def study_tables(result: StudyResult, marks: bool = True) -> dict[str, Table]:
    """A table for each experiment: a row for each target, and a column for each method."""
    marks = marks and BASELINE in result["methods"]
    note = (
        f"A mark means that an accuracy differs from that of {BASELINE} in its row, up or down, at "
        f"p < {_LEVEL}. * is the paper's χ² test, of the two totals. † is McNemar's paired test, "
        "of the documents that only one of the two gets right, which finds smaller differences."
    )
    tables = {}
    for experiment, title in _TITLES.items():
        cells: dict[str, list[StudyRow]] = {}
        for one in result["results"]:
            if one["experiment"] == experiment:
                source = f"{one['source']} → " if experiment == SINGLE_SOURCE else ""
                cells.setdefault(source + one["target"], []).append(one)
        rows = [[name, *(_cell(one, marks) for one in row)] for name, row in cells.items()]
        if len(rows) > 1:
            columns = zip(*cells.values(), strict=True)
            means = (fmean(one["accuracy"] for one in column) for column in columns)
            rows.append(["mean", *(f"{100 * mean:.1f}" for mean in means)])
        if rows:
            header = ["source → target" if experiment == SINGLE_SOURCE else "target"]
            heading = title.format(folds=result["settings"]["folds"])
            tables[experiment] = Table(heading, header + result["methods"], rows, note * marks)
    return tables


def _cell(one: Mapping[str, Any], marks: bool) -> str:
    signs = (sign for test, sign in _MARKS.items() if marks and one.get(test, 1) < _LEVEL)
    return f"{''.join(signs)} {100 * one['accuracy']:.1f}".strip()


def write_study(folder: Folder, result: StudyResult) -> None:
    from dask_sk.reports.figures import alpha_figure, transfer_figure

    write_csv(folder, "results", _LONG_COLUMNS, result["results"])
    for name, plain in study_tables(result, marks=False).items():
        write_csv(folder, name, plain.header, plain.rows)
    figures = {"accuracy_by_alpha": alpha_figure(result)}
    if len(result["domains"]) > 1:
        figures["source_by_target"] = transfer_figure(result)
    write_report(folder, "study", result, study_tables(result), figures=figures)
