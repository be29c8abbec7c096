"""The labels of FASTA files, whose records have none: their names, or else their folders'."""

import re
from collections import Counter
from dataclasses import replace

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.readers.locations import is_stream
from dask_sk.readers.names import SPLITS, distinguishing_parts, is_usual_label, label_named
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source

_PIECE = re.compile(r"^chr|\d|^$", re.IGNORECASE)  # of a class that is in several files


def with_fasta_labels(sources: list[Source], request: Request) -> list[Source]:
    """The same sources. FASTA files are compared with each other, however each was given."""
    files = [each for each in sources if each.format == "fasta" and not is_stream(each.given)]
    if not files or request.labels == "ignored":
        return sources
    names, place = distinguishing_parts(files), "file"
    if _are_in_label_folders(files, names, request):
        names, place = [file.folder_name for file in files], "folder"
    if any(names):
        request.report.note(
            f"Each record is one document, labelled by its {place}: {listed(dict.fromkeys(names))}."
        )
    labels = dict(zip(files, map(label_named, names), strict=True))
    return [replace(each, label=labels[each]) if each in labels else each for each in sources]


def _are_in_label_folders(files: list[Source], names: list[str], request: Request) -> bool:
    folders = Counter(file.folder_name for file in files)
    if all(map(is_usual_label, names)) or folders.keys() & SPLITS:
        return False
    if all(map(is_usual_label, folders)):
        return True
    if len(folders) == 1:
        return False
    if len(set(names)) == len(names):
        are_named = all(file.given.endswith(file.base_name) for file in files)
        return not are_named or min(folders.values()) > 1
    if request.labels == "required" and not all(map(_PIECE.search, names)):
        raise InputError(
            f"The labels could be the folders ({listed(folders, 5)}) or the files' names "
            f"({listed(dict.fromkeys(names), 5)}). Join each label's files into one, with `cat`."
        )
    return True
