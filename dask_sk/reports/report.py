"""A report's folder: its results, tables, figures and page, and how to repeat its run."""

import json
import platform
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import dask_sk
from dask_sk.errors import InputError, without_secrets
from dask_sk.evaluation.experiments import MULTI_SOURCE, SINGLE_DOMAIN, SINGLE_SOURCE
from dask_sk.inference import show_ngrams
from dask_sk.options import commands
from dask_sk.options.declaring import Options, flag_of
from dask_sk.options.groups import ClusterOptions
from dask_sk.options.paths import Inputs, Place, is_place, paths_of
from dask_sk.reports.destinations import check_is_unread, is_inside
from dask_sk.reports.files import write_text
from dask_sk.reports.page import image_source, svg, write_page
from dask_sk.reports.tables import Table
from dask_sk.results import Repeatable
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.folder import Folder

_LIBRARIES = ("dask", "distributed", "numba", "numpy", "scikit-learn", "scipy", "zarr")
_WITHOUT_EFFECT = ("output", "store", "gram", "tile_size", *ClusterOptions.declared())
_RESULTS = "results.json"
_OF_SUBSUMPTION_STUDY = {
    *("results.csv", "selection.svg"),
    *(f"{name}.tex" for name in ("accuracy", "f_measure", "features", "selection")),
}


def report_folder(output: Place, inputs: Sequence[Inputs], store: Place | None) -> Folder:
    """The folder for a report's files, checked before any work."""
    folder = Folder.at(output)
    if store is not None and is_inside(folder, Folder.at(store)):
        raise InputError("--output is inside --store. Give the report a folder of its own.")
    folder.check_writable(deletes=False)
    ours = {_RESULTS, "report.html", "phrases.csv", *_OF_SUBSUMPTION_STUDY}
    ours |= _of_study([SINGLE_DOMAIN, MULTI_SOURCE, SINGLE_SOURCE], several_domains=True)
    for name in sorted(folder.names() & ours):
        check_is_unread(folder.child(name), paths_of(inputs))
    return folder


def _of_study(experiments: Iterable[str], several_domains: bool) -> set[str]:
    tables = {f"{name}.{suffix}" for name in experiments for suffix in ("csv", "tex")}
    figures = ["accuracy_by_alpha.svg", *["source_by_target.svg"] * several_domains]
    return {"results.csv", *tables, *figures}


def _files_of(result: Mapping[str, Any]) -> set[str]:
    """The files of a report that depend on its content."""
    if "phrases" in result:
        return {"phrases.csv", *(_OF_SUBSUMPTION_STUDY if result["study"] else ())}
    return _of_study((one["experiment"] for one in result["results"]), len(result["domains"]) > 1)


def _remove_outdated(folder: Folder, result: Repeatable) -> None:
    """Delete what the last report wrote and this one does not. Other files are the user's."""
    if (data := folder.read(_RESULTS)) is not None:
        with suppress(ValueError, KeyError, TypeError):
            if "dask-sk" in (earlier := json.loads(data.tobytes()))["versions"]:
                for name in folder.names() & _files_of(earlier) - _files_of(result):
                    folder.remove(name)


def record(
    inputs: Sequence[Inputs], options: Options, corpus: Corpus, folder: Folder, *libraries: str
) -> Repeatable:
    settings = options.as_keywords(_WITHOUT_EFFECT)
    if settings["ngrams"] != "auto":
        settings["ngrams"] = show_ngrams(settings["ngrams"])
    settings |= {name: list(each) for name, each in settings.items() if isinstance(each, tuple)}
    settings["skip_rows"] = settings["skip_rows"] and sorted(settings["skip_rows"])
    ours = {"dask-sk": dask_sk.__version__, "python": platform.python_version()}
    names = [without_secrets(each) if is_place(each) else "FRAME" for each in paths_of(inputs)]
    return {
        "settings": {"inputs": names, **settings},
        "corpus_sha256": corpus.digest(0, len(corpus)),
        "versions": ours | {name: version(name) for name in (*_LIBRARIES, *libraries)},
        "output": str(folder),
    }


def write_report(
    folder: Folder, command: str, result: Repeatable, tables: dict[str, Table], **values: Any
) -> None:
    """Write a report's files. ``values`` go to its template, and their ``figures`` to files too."""
    _remove_outdated(folder, result)
    write_text(folder.child(_RESULTS).url, json.dumps(result, indent=1) + "\n")
    for name, table in tables.items():
        table.write_latex(folder, name)
    values |= {"result": result, "tables": tables.values(), "images": {}}
    for name, figure in values.pop("figures").items():
        write_text(folder.child(f"{name}.svg").url, (image := svg(figure)).decode())
        values["images"][name] = image_source(image)
    line = _command_line(command, result["settings"])
    write_page(folder.child("report.html").url, f"{command}.html", command=line, **values)


def _command_line(command: str, settings: dict[str, Any]) -> str:
    words = ["dask-sk", command, *settings["inputs"]]
    for name, option in commands.of_command(command).declared().items():
        value = settings.get(name)
        if isinstance(value, bool):
            words += [flag_of(name if value else f"no_{name}")] * (value != option.default)
        elif value is not None:
            for each in value if isinstance(value, list) else [value]:
                words += [flag_of(name), str(each)]
    return shlex.join([*words, "--output", command])
