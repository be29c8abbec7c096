"""The study's tables and files."""

import json
import shlex
from statistics import fmean
from typing import Any

from dask_sk.core.experiments import MULTI_SOURCE, SINGLE_DOMAIN, SINGLE_SOURCE
from dask_sk.reports.files import table_file, write_text
from dask_sk.reports.tables import Table
from dask_sk.storage.folder import Folder

Result = dict[str, Any]

BASELINE = "word n-grams"
_LEVEL = 0.05
_MARKS = {"chi_squared_p": "*", "mcnemar_p": "†"}
_TITLES = {
    SINGLE_DOMAIN: "Single-domain accuracy (%), by {folds}-fold cross-validation",
    MULTI_SOURCE: "Multi-source accuracy (%), trained on all the other domains",
    SINGLE_SOURCE: "Single-source accuracy (%), trained on one other domain",
}
_KEYS = ("experiment", "source", "target", "method")
_LONG_COLUMNS = (*_KEYS, "test_documents", "accuracy", "macro_f1", *_MARKS)


def study_tables(result: Result, marks: bool = True) -> dict[str, Table]:
    """A table for each experiment: a row for each target, and a column for each method."""
    marks = marks and BASELINE in result["methods"]
    note = f"Differs from {BASELINE} at p < {_LEVEL}: * by the χ² test, † by McNemar's."
    tables = {}
    for experiment, title in _TITLES.items():
        cells: dict[str, list[Result]] = {}
        for one in result["results"]:
            if one["experiment"] == experiment:
                source = f"{one['source']} → " if experiment == SINGLE_SOURCE else ""
                cells.setdefault(source + one["target"], []).append(one)
        rows = [[name, *(_cell(one, marks) for one in own)] for name, own in cells.items()]
        if len(rows) > 1:
            columns = zip(*cells.values(), strict=True)
            rows.append(
                ["mean", *(f"{100 * fmean(c['accuracy'] for c in m):.1f}" for m in columns)]
            )
        if rows:
            header = ["source → target" if experiment == SINGLE_SOURCE else "target"]
            heading = title.format(folds=result["settings"]["folds"])
            tables[experiment] = Table(heading, header + result["methods"], rows, note * marks)
    return tables


def _cell(one: Result, marks: bool) -> str:
    signs = (sign for test, sign in _MARKS.items() if marks and one.get(test, 1) < _LEVEL)
    return f"{''.join(signs)} {100 * one['accuracy']:.1f}".strip()


def command_line(command: str, settings: Result) -> str:
    """The command that repeats a run with these settings."""
    words = ["dask-sk", command, *settings["inputs"]]
    for name, value in settings.items():
        option = name.replace("_", "-")
        if name in ("lowercase", "baseline"):
            words += [] if value else [f"--no-{option}"]
        elif isinstance(value, bool):
            words += [f"--{option}"] if value else []
        elif name != "inputs" and value is not None:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{option}", str(each)]
    return shlex.join([*words, "--output", command])


def write_study(folder: Folder, result: Result) -> None:
    from dask_sk.reports.page import image_source, svg, write_page
    from dask_sk.reports.study_figures import alpha_figure, transfer_figure

    write_text(folder.child("results.json").url, json.dumps(result, indent=1) + "\n")
    with table_file(folder.child("results.csv").url) as write_rows:
        write_rows([_LONG_COLUMNS, *(map(one.get, _LONG_COLUMNS) for one in result["results"])])
    tables = study_tables(result)
    for name, plain in study_tables(result, marks=False).items():
        plain.write_csv(folder, name)
        tables[name].write_latex(folder, name)
    images = {"accuracy_by_alpha": svg(alpha_figure(result))}
    if len(result["domains"]) > 1:
        images["source_by_target"] = svg(transfer_figure(result))
    for name, image in images.items():
        write_text(folder.child(f"{name}.svg").url, image.decode())
    write_page(
        folder.child("report.html").url,
        "study.html",
        result=result,
        tables=tables.values(),
        images={name: image_source(image) for name, image in images.items()},
        command=command_line("study", result["settings"]),
    )
