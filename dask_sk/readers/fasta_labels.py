"""The labels of FASTA files, whose records have none: their names, or else their folders'."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.options.paths import Input, is_place
from dask_sk.readers.fasta import FASTA
from dask_sk.readers.labels import spelling_key
from dask_sk.readers.locations import is_stream
from dask_sk.readers.names import SPLITS, distinguishing_parts, is_usual_label, label_named
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source

_PIECE = re.compile(r"^chr|\d|^$", re.IGNORECASE)  # of a class that is in several files


def with_fasta_labels(sources: list[Source], request: Request) -> list[Source]:
    """The same sources. FASTA files are compared with each other, however each was given."""
    files = [each for each in sources if each.format == "fasta" and not is_stream(each.given)]
    if not files:
        return sources
    names, place = distinguishing_parts(files), "file"
    if _are_in_label_folders(files, names, request):
        names, place = [file.folder_name for file in files], "folder"
    classes = set(map(spelling_key, request.remembered.get("classes", ())))
    if request.labels == "optional" and classes and classes.isdisjoint(map(spelling_key, names)):
        return sources  # They are new sequences for a model, in files such as chr1.fa and chr2.fa.
    if any(names) and request.labels != "ignored":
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


def refuse_stray_test_file(inputs: Sequence[Input], tests: Sequence[Input]) -> None:
    """Refuse what `--test pos.fa neg.fa` leaves: one class to test, and one more input."""
    ours, theirs = _named_files(inputs), _named_files(tests)
    if len(tests) == len(theirs) == 1 and len(ours) not in (0, 2):
        raise InputError(
            f"--test takes one input, so it has only {theirs[0]}, and {ours[-1]} would be taken "
            "for training data. Repeat --test for each label's file, or give it a folder or a "
            "quoted pattern."
        )


def _named_files(inputs: Sequence[Input]) -> list[str]:
    paths = (os.fspath(each) for each in inputs if is_place(each))
    named = (path for path in paths if not glob.has_magic(path))
    return [path for path in named if Source(None, path, path).suffix in FASTA.suffixes]
