"""Which files make up a corpus, and the labels, ids and domains that their places give them."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dask_sk.errors import InputError
from dask_sk.readers.doubts import Doubt
from dask_sk.readers.formats import SUFFIX_FORMATS, find_format, in_order
from dask_sk.readers.frames import FrameSource
from dask_sk.readers.locations import Location
from dask_sk.readers.messages import listed
from dask_sk.readers.names import SPLITS, distinguishing_parts, is_usual_label, label_named
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source, is_hidden, read_head, reading_errors

# More text files than this in one folder are documents, not labels.
_MOST_LABEL_FILES = 50
_LINES_OF_A_LABEL_FILE = 10
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|citation|changelog)(\.\w+)?|.*\.readme.*|thumbs\.db|desktop\.ini"
    r"|_(common_)?metadata|.*\.(feat|vocab|crc|py|pyc|ipynb|sh|pdf|docx?|png|jpe?g|gif|npy|pkl|tar)",
    re.IGNORECASE,
)
_DATASET_FILE = re.compile(r"(state|dataset_info|dataset_dict)\.json|cache-.*\.arrow")
_SPARK_FILE = re.compile(r"(^|/)_[^/=]*(/|$)")


def plan_sources(locations: Sequence[Location], request: Request) -> list[Source]:
    """Every file to read, in order, each with its format."""
    loose = (at.source for at in locations if not at.is_folder)
    files = iter(_loose_files([f for f in loose if not isinstance(f, FrameSource)], request))
    several_folders = sum(at.is_folder for at in locations) > 1
    sources: list[Source] = []
    for location in locations:
        if location.is_folder:
            sources += _folder(location.source, several_folders, request)
        else:
            is_frame = isinstance(location.source, FrameSource)
            sources.append(location.source if is_frame else next(files))
    return sources


def _loose_files(files: list[Source], request: Request) -> list[Source]:
    """Files given one by one or by a pattern."""
    if not _are_loose_documents(files, request):
        return _described(files, request)
    root = posixpath.commonpath([posixpath.dirname(file.path) for file in files])
    several_folders = any(posixpath.dirname(file.path) != root for file in files)
    files = [replace(file, id=posixpath.relpath(file.path, root)) for file in files]
    return _documents(files, several_folders, request)


def _are_loose_documents(files: list[Source], request: Request) -> bool:
    if not files or request.options.input_format is not None:
        return bool(files) and request.options.input_format == "documents"
    if len(files) == 1 or any(file.suffix in SUFFIX_FORMATS for file in files):
        return False
    folders = Counter(file.folder_name for file in files)
    in_label_folders = min(folders.values()) > 1 and (
        all(map(is_usual_label, folders)) or (len(folders) > 1 and not folders.keys() & SPLITS)
    )
    return (
        (in_label_folders or len(files) > _MOST_LABEL_FILES)
        and not _named_by_label(files)
        and find_format(files[0], request) == "lines"
    )


def _folder(folder: Source, several_folders: bool, request: Request) -> list[Source]:
    found = _files_under(folder)
    files = _data_files(folder, found, request)
    passed_over = sorted({str(file.id) for file in found} - {str(file.id) for file in files})
    if passed_over:
        request.report.note(f"Passed over in {folder.name}: {listed(passed_over, 5)}.")
    if not _are_documents(files, request):
        described = _described(files, request)
        if several_folders and described[0].format == "lines" and not _named_by_label(files):
            _refuse_unclear(folder, request)
        return described
    if max(map(_depth, files)) > 1:
        return _nested_documents(folder, files, request)
    _refuse_splits(folder, files)
    if _may_be_label_files(files, request):
        _refuse_unclear(folder, request)
    is_label_folder = several_folders and files[0].folder_name.lower() not in SPLITS
    return _documents(files, is_label_folder or _depth(files[0]) == 1, request)


def _may_be_label_files(files: list[Source], request: Request) -> bool:
    """Whether each folder has the same few long files, as when the folders are domains."""
    folders = {file.folder_name for file in files}
    names = Counter(file.file_name for file in files)
    return (
        len(folders) > 1
        and len(names) <= _MOST_LABEL_FILES
        and set(names.values()) == {len(folders)}
        and (len(names) == 1 or not any(map(is_usual_label, folders)))
        and all(_head_lines(file, request) >= _LINES_OF_A_LABEL_FILE for file in files)
    )


def _head_lines(file: Source, request: Request) -> int:
    return read_head(file, request.options.encoding).strip().count("\n") + 1


def _refuse_unclear(folder: Source, request: Request) -> None:
    if request.options.input_format is None:
        raise InputError(
            f"In {folder.name}, each file could be one document, or a label with a document on "
            "each line. Say which with --input-format documents or --input-format lines."
        )


def _files_under(folder: Source) -> list[Source]:
    """The files below a folder, each with its relative path as its id."""
    with reading_errors(folder.name):
        paths = in_order(_walk(folder, folder.path))
    relative = {path: path.removeprefix(folder.path).lstrip("/") for path in paths}
    return [
        Source(folder.filesystem, path, posixpath.join(folder.name, name), id=name)
        for path, name in relative.items()
    ]


def _walk(folder: Source, path: str) -> list[str]:
    """Not fsspec's find, which passes silently over linked and unreadable folders."""
    paths: list[str] = []
    for entry in folder.filesystem.ls(path, detail=True):
        child = entry["name"].rstrip("/")
        if child == path or is_hidden(posixpath.basename(child)):
            continue
        is_linked_folder = entry.get("islink") and folder.filesystem.isdir(child)
        if entry["type"] == "directory" or is_linked_folder:
            paths += _walk(folder, child)
        else:
            paths.append(child)
    return paths


def _depth(file: Source) -> int:
    return str(file.id).count("/")


def _data_files(folder: Source, found: list[Source], request: Request) -> list[Source]:
    """The files that hold the corpus, without those that only accompany it."""
    files = [file for file in found if not _NOT_DATA.fullmatch(file.file_name)]
    files = _without_bookkeeping(folder, files, request)
    if not files:
        raise InputError(
            f"{folder.name} holds no documents. Give a folder of tables, of .review files, "
            "or with a file or a folder for each label."
        )
    if reviews := [file for file in files if file.suffix == ".review"]:
        return reviews
    texts = [file for file in files if file.suffix not in SUFFIX_FORMATS]
    tables = [file for file in files if file.suffix in SUFFIX_FORMATS]
    nested_texts = [file for file in texts if _depth(file) > 0]
    if len(nested_texts) > len(tables):
        return nested_texts
    if texts and tables and request.options.input_format is None:
        raise InputError(
            f"{folder.name} holds both tables ({tables[0].id}) and other files ({texts[0].id}). "
            f"Give the ones to read, as in '{posixpath.join(folder.name, '*' + tables[0].suffix)}'."
        )
    return files


def _without_bookkeeping(folder: Source, files: list[Source], request: Request) -> list[Source]:
    """Without what Spark, Delta Lake and Hugging Face's datasets write beside their tables."""
    names = {file.file_name for file in files}
    if (
        "dataset_dict.json" in names
        and len({file.folder_name for file in files if _depth(file)}) > 1
    ):
        _refuse_splits(folder, files)
    if sum(file.folder_name == "_delta_log" and file.suffix == ".json" for file in files) > 1:
        request.doubts.add(Doubt.DELTA_TABLE, folder.name)
    formats = {SUFFIX_FORMATS.get(file.suffix) for file in files}
    if "arrow" in formats and "state.json" in names:
        return [file for file in files if not _DATASET_FILE.fullmatch(file.file_name)]
    if "parquet" in formats:
        return [file for file in files if not _SPARK_FILE.search(str(file.id))] or files
    return files


def _are_documents(files: list[Source], request: Request) -> bool:
    """Whether each of a folder's files is one document, and not a table or a list of lines."""
    if request.options.input_format is not None:
        return request.options.input_format == "documents"
    if files[0].suffix in SUFFIX_FORMATS or _named_by_label(files):
        return False
    if find_format(files[0], request) != "lines":
        return _depth(files[0]) > 0 and find_format(files[-1], request) == "lines"
    return (
        _depth(files[0]) > 0
        or len(files) > _MOST_LABEL_FILES
        or is_usual_label(files[0].folder_name)
        or all(re.search(r"\d", part) for part in _name_parts(files))
        or all(_head_lines(file, request) == 1 for file in files)
    )


def _name_parts(files: list[Source]) -> list[str]:
    return distinguishing_parts([file.file_name for file in files])


def _named_by_label(files: list[Source]) -> bool:
    return all(map(is_usual_label, _name_parts(files)))


def _refuse_splits(folder: Source, files: list[Source]) -> None:
    tops = {str(file.id).split("/")[0] for file in files if _depth(file) > 0}
    splits = sorted(top for top in tops if top.lower() in SPLITS)
    if splits and (len(splits) > 1 or len(tops) == 1 or max(map(_depth, files)) > 1):
        raise InputError(
            f"{folder.name} holds {listed(splits)}, which are splits of a corpus and not labels. "
            f"Give one of them, such as {posixpath.join(folder.name, splits[-1])}."
        )


def _nested_documents(folder: Source, files: list[Source], request: Request) -> list[Source]:
    """Documents two or more folders down, where it is not plain which level is the label."""
    _refuse_splits(folder, files)
    if request.labels != "required":
        return [replace(file, format="documents") for file in files]
    deepest = max(files, key=_depth)
    raise InputError(
        f"{folder.name} has folders inside folders ({deepest.id}), so it is not clear which are "
        "the labels. Give the folder or folders that directly hold a folder for each label."
    )


def _documents(files: list[Source], named_by_folder: bool, request: Request) -> list[Source]:
    labelled = named_by_folder or is_usual_label(files[0].folder_name)
    if request.labels == "required" and not labelled:
        raise InputError(
            f"{files[0].name} and the files beside it are one document each, and have no labels. "
            "Put them in a folder for each label or, if each file is a label with a document "
            "on each line, give --input-format lines."
        )
    request.report.note(
        "Each file is one document"
        + (", labelled by its folder." if labelled and request.labels != "ignored" else ".")
    )
    return [
        replace(file, format="documents", label=label_named(file.folder_name) if labelled else None)
        for file in files
    ]


def _described(files: list[Source], request: Request) -> list[Source]:
    """Files that hold many documents each."""
    files = [replace(file, format=find_format(file, request), id=None) for file in files]
    lines = [file for file in files if file.format == "lines"]
    labelled_lines = iter(_labelled_lines(lines, request))
    return [
        next(labelled_lines) if file.format == "lines" else _with_review_names(file)
        for file in files
    ]


def _with_review_names(file: Source) -> Source:
    if file.format != "review":
        return file
    stem = posixpath.splitext(file.file_name)[0].lower()
    label = label_named(stem) if is_usual_label(stem) else None
    return replace(file, label=label, domain=file.folder_name)


def _labelled_lines(files: list[Source], request: Request) -> list[Source]:
    if not files:
        return []
    parts = _name_parts(files)
    folders = {file.folder_name for file in files}
    folders_say_more = not any(parts) or all(map(is_usual_label, folders))
    if folders_say_more and len(folders) > 1 and not folders & SPLITS:
        parts, folders = [file.folder_name for file in files], set()
    labelled = any(parts) and request.labels != "ignored"
    request.report.note(
        "Each line is one document"
        + (f", labelled by its file: {listed(dict.fromkeys(parts))}." if labelled else ".")
    )
    if len(files) > 1 and request.options.input_format is None and not _named_by_label(files):
        request.report.note("If each file is one document, give --input-format documents.")
    has_domains = len(folders) > 1 and len(set(parts)) < len(parts) and not folders & SPLITS
    return [
        replace(file, label=label_named(part), domain=file.folder_name if has_domains else None)
        for file, part in zip(files, parts, strict=True)
    ]
