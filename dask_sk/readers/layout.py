"""Which files make up a corpus, and the labels, ids and domains that their places give them."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dask_sk.errors import InputError
from dask_sk.messages import listed
from dask_sk.readers.datasets import refuse_history, refuse_label_file, refuse_splits
from dask_sk.readers.fasta_labels import with_fasta_labels
from dask_sk.readers.formats import SUFFIX_FORMATS, find_format, in_order
from dask_sk.readers.names import SPLITS, distinguishing_parts, is_usual_label, label_named
from dask_sk.readers.records import Request
from dask_sk.readers.set_apart import worksheets_among
from dask_sk.readers.sources import Source, is_hidden, read_head, reading_errors

# More text files than this in one folder are documents, not labels.
_MOST_LABEL_FILES = 50
_LINES_OF_A_LABEL_FILE = 10
_NOT_DATA = re.compile(
    r"(readme|licen[cs]e|copying|citation|changelog)(\.\w+)?|.*\.readme.*|thumbs\.db|desktop\.ini"
    r"|_(common_)?metadata|.*\.(feat|vocab|crc|py|pyc|ipynb|sh|pdf|docx?|png|jpe?g|gif|npy|pkl|tar)"
    r"|.*\.(fai|gzi)"  # indexes of FASTA files
    r"|(state|dataset_infos?|dataset_dict)\.json|cache-.*\.arrow",  # of Hugging Face's datasets
    re.IGNORECASE,
)
_SPARK_FILE = re.compile(r"(^|/)_[^/=]*(/|$)")


def plan_sources(given: Sequence[Source], request: Request) -> list[Source]:
    """Every file to read, in order, each with its format."""
    apart = worksheets_among(given, request)
    loose = [one for one in given if not one.is_folder and one.frame is None and one not in apart]
    files, sources = iter(_loose_files(loose, request)), list[Source]()
    several_folders = sum(each.is_folder for each in given) > 1
    for each in given:
        if each.is_folder:
            sources += _folder(each, several_folders, request)
        elif each in apart:
            sources.append(apart[each])
        else:
            sources.append(next(files) if each.frame is None else each)
    refuse_splits(sources, request)
    refuse_history(sources)
    return with_fasta_labels(sources, request)


def _loose_files(files: list[Source], request: Request) -> list[Source]:
    """Files given one by one or by a pattern."""
    folders = Counter(file.folder_name for file in files)
    in_label_folders = min(folders.values(), default=0) > 1 and (
        all(map(is_usual_label, folders)) or (len(folders) > 1 and not folders.keys() & SPLITS)
    )
    if not files or not _are_documents(files, in_label_folders, request):
        return _described(files, request)
    root = posixpath.commonpath([posixpath.dirname(file.path) for file in files])
    files = [replace(file, id=posixpath.relpath(file.path, root)) for file in files]
    return _documents(files, any(map(_depth, files)), request)


def _folder(folder: Source, several_folders: bool, request: Request) -> list[Source]:
    files = data_files(folder, request)
    in_label_folders = _depth(files[0]) > 0 or is_usual_label(files[0].folder_name)
    if not _are_documents(files, in_label_folders or _are_single(files, request), request):
        described = _described(files, request)
        if several_folders and described[0].format == "lines" and not _named_by_label(files):
            _refuse_unclear(folder, request)
        return described
    if _depth(deepest := max(files, key=_depth)) > 1:
        refuse_splits(files := [replace(file, format="documents") for file in files], request)
        if request.labels != "required":
            return files
        raise InputError(
            f"{folder.name} has folders inside folders ({deepest.id}), so it is not clear which "
            "are the labels. Give the folder or folders that directly hold a folder for each label."
        )
    if _may_be_label_files(files, request):
        _refuse_unclear(folder, request)
    is_label_folder = several_folders and files[0].folder_name.lower() not in SPLITS
    return _documents(files, is_label_folder or _depth(files[0]) == 1, request)


def _are_documents(files: list[Source], seem_so: bool, request: Request) -> bool:
    """Whether each file is one document, and not a table or a list of lines."""
    if request.options.input_format is not None:
        return request.options.input_format == "documents"
    if not (seem_so or len(files) > _MOST_LABEL_FILES) or _named_by_label(files):
        return False
    ends = (file for file in (files[0], files[-1]) if file.suffix not in SUFFIX_FORMATS)
    return any(find_format(file, request) == "lines" for file in ends)


def _are_single(files: list[Source], request: Request) -> bool:
    """Whether they are text files that are numbered, or have one line each."""
    are_numbered = all(re.search(r"\d", part) for part in distinguishing_parts(files))
    is_text = not request.options.input_format and find_format(files[0], request) == "lines"
    return is_text and (are_numbered or all(_head_lines(file, request) == 1 for file in files))


def _may_be_label_files(files: list[Source], request: Request) -> bool:
    """Whether each folder has the same few long files, as when the folders are domains."""
    folders, names = {file.folder_name for file in files}, Counter(file.file_name for file in files)
    return (
        len(names) <= _MOST_LABEL_FILES
        and set(names.values()) == {len(folders)} != {1}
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


def _walk(folder: Source, path: str) -> Iterator[str]:
    """The relative paths of all files. fsspec's find would skip linked and unreadable folders."""
    for entry in folder.filesystem.ls(path, detail=True):
        if (child := entry["name"].rstrip("/")) == path or is_hidden(posixpath.basename(child)):
            continue
        if entry["type"] == "directory" or (entry.get("islink") and folder.filesystem.isdir(child)):
            yield from _walk(folder, child)
        else:
            yield child.removeprefix(folder.path).lstrip("/")


def _depth(file: Source) -> int:
    return str(file.id).count("/")


def _file_in(folder: Source, name: str) -> Source:
    path, shown = posixpath.join(folder.path, name), posixpath.join(folder.name, name)
    return replace(folder, path=path, name=shown, id=name, is_folder=False)


def _is_data(file: Source) -> bool:
    return not _NOT_DATA.fullmatch(file.file_name)


def first_data_file(folder: Source) -> Source | None:
    """Any one of a folder's files, found without listing them all."""
    with reading_errors(folder.name):
        files = (_file_in(folder, name) for name in _walk(folder, folder.path))
        return next(filter(_is_data, files), None)


def data_files(folder: Source, request: Request) -> list[Source]:
    """The files of a folder that hold the corpus, each with its relative path as its id."""
    with reading_errors(folder.name):
        names, join = in_order(_walk(folder, folder.path)), posixpath.join
    files = list(filter(_is_data, (_file_in(folder, name) for name in names)))
    if any(SUFFIX_FORMATS.get(file.suffix) == "parquet" for file in files):
        files = [file for file in files if not _SPARK_FILE.search(str(file.id))] or files
    texts = [file for file in files if file.suffix not in SUFFIX_FORMATS]
    tables = [file for file in files if file.suffix in SUFFIX_FORMATS]
    if reviews := [file for file in tables if file.suffix == ".review"]:
        files = reviews
    elif len(nested_texts := [file for file in texts if _depth(file) > 0]) > len(tables):
        files = nested_texts
    elif texts and tables and request.options.input_format is None:
        raise InputError(
            f"{folder.name} holds both tables ({tables[0].id}) and other files ({texts[0].id}). "
            f"Give the ones to read, as in '{join(folder.name, '*' + tables[0].suffix)}'."
        )
    if not files:
        raise InputError(f"{folder.name} holds no documents. Check that it is the right folder.")
    if passed_over := sorted({*names} - {file.id for file in files}):
        request.report.note(f"Passed over in {folder.name}: {listed(passed_over, 5)}.")
    return files


def _named_by_label(files: list[Source]) -> bool:
    return all(map(is_usual_label, distinguishing_parts(files)))


def _documents(files: list[Source], named_by_folder: bool, request: Request) -> list[Source]:
    labelled = named_by_folder or is_usual_label(files[0].folder_name)
    if request.labels == "required" and not labelled:
        raise InputError(
            f"{files[0].name} and the files beside it are one document each, and have no labels. "
            "Put them in a folder for each label or, if each file is a label with a document "
            "on each line, give --input-format lines."
        )
    by_folder = ", labelled by its folder" * (labelled and request.labels != "ignored")
    request.report.note(f"Each file is one document{by_folder}.")
    files = [replace(file, format="documents") for file in files]
    return [replace(f, label=label_named(f.folder_name)) for f in files] if labelled else files


def _described(files: list[Source], request: Request) -> list[Source]:
    """Give files of many documents their formats, and any labels that their names imply."""
    files = [replace(file, format=find_format(file, request), id=None) for file in files]
    lines = [file for file in files if file.format == "lines"]
    labelled = iter(lines and _labelled_lines(lines, request))
    return [next(labelled) if f.format == "lines" else _with_review_names(f) for f in files]


def _with_review_names(file: Source) -> Source:
    stem = posixpath.splitext(file.file_name)[0].lower()
    label = label_named(stem) if is_usual_label(stem) else None
    return replace(file, label=label, domain=file.folder_name) if file.format == "review" else file


def _labelled_lines(files: list[Source], request: Request) -> list[Source]:
    parts, folders = distinguishing_parts(files), {file.folder_name for file in files}
    folders_say_more = not any(parts) or all(map(is_usual_label, folders))
    if folders_say_more and len(folders) > 1 and not folders & SPLITS:
        parts, folders = [file.folder_name for file in files], set()
    if labelled := any(parts) and request.labels != "ignored":
        refuse_label_file(files, parts, request)
    by_file = f", labelled by its file: {listed(dict.fromkeys(parts))}" * labelled
    request.report.note(f"Each line is one document{by_file}.")
    if len(files) > 1 and request.options.input_format is None and not _named_by_label(files):
        request.report.note("If each file is one document, give --input-format documents.")
    has_domains = len(folders) > 1 and len(set(parts)) < len(parts) and not folders & SPLITS
    return [
        replace(file, label=label_named(part), domain=file.folder_name if has_domains else None)
        for file, part in zip(files, parts, strict=True)
    ]
