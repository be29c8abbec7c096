"""Refusing files that lie together and are not one corpus: splits, old versions, and labels."""

import glob
import posixpath
import re
import shlex
from contextlib import suppress
from itertools import groupby, product

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.readers.cells import are_labels
from dask_sk.readers.columns import LABEL_NAMES
from dask_sk.readers.header import HEAD_ROWS
from dask_sk.readers.names import SPLITS
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source, open_lines, read_head, reading_errors
from dask_sk.storage.remote import is_web

_LOGS = {"Delta": "_delta_log/[0-9]*", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


def refuse_splits(files: list[Source], request: Request) -> None:
    """Refuse a folder or pattern that gives several splits. Files named one by one may mix."""
    for given, some in groupby(files, lambda file: file.given):
        # Where each file is a document, only folders count: a file's name may hold any word.
        paths = {posixpath.dirname(f.path) if f.format == "documents" else f.path for f in some}
        shared = len(posixpath.dirname(posixpath.commonprefix([*paths])))
        rest = "/".join(path[shared:] for path in paths).lower()
        splits = sorted(SPLITS.intersection(re.split(r"[\W_\d]", rest)))
        is_chosen = any(f"/{name.lower()}=" in rest for name in request.options.conditions)
        if splits[1:] and not is_chosen and request.labels != "ignored":
            raise InputError(
                f"{given} holds {listed(splits)}, which are splits of a corpus and not labels. "
                "Give the folder or files of one, or a pattern that matches only those."
            )


def refuse_history(files: list[Source]) -> None:
    """Refuse a table with a log, which keeps deleted rows. Delta's first version has none."""
    parts = (file for file in files if file.format == "parquet" and not is_web(file.path))
    roots = {re.sub(r"(/[^/]*=[^/]*)*/[^/]*$", "", file.path): file.filesystem for file in parts}
    for (folder, filesystem), (kind, log) in product(roots.items(), _LOGS.items()):
        root = folder.removesuffix("/data") if kind == "Iceberg" else folder
        with reading_errors(root), suppress(PermissionError):
            found = filesystem.glob(f"{glob.escape(root)}/{log}")
            if not all(re.search(r"_log/0+\.(json|crc)$", each) for each in found):
                raise InputError(
                    f"{root} is a {kind} table with a history, so its files hold deleted rows. "
                    "Export its current rows as Parquet or, in Python, give them as a data frame."
                )


def refuse_label_file(files: list[Source], parts: list[str], request: Request) -> None:
    """Refuse two files of as many lines, if one seems to hold the other's labels."""
    if len(files) != 2 or request.options.literal_labels:
        return
    encoding = request.options.encoding
    heads = [read_head(file, encoding).strip().split("\n")[:HEAD_ROWS] for file in files]
    are_named = [part.lower() in (*LABEL_NAMES, "y", "targets", "classes") for part in parts]
    found = are_named if any(are_named) else [are_labels(h) and len(set(h)) > 1 for h in heads]
    if sum(found) == 1 and (any(are_named) or len({_lines(file, encoding) for file in files}) == 1):
        texts, labels = (shlex.quote(file.name) for file in files[:: -1 if found[0] else 1])
        raise InputError(
            f"{labels} seems to hold a label for each line of {texts}. Join them with `paste "
            f"{texts} {labels} > corpus.tsv` or, if each file is a class, give --literal-labels."
        )


def _lines(file: Source, encoding: str | None) -> int:
    with open_lines(file, encoding, "\n") as lines:
        return sum(1 for _ in lines)
