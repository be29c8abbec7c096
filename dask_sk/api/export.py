"""Streaming a stored kernel, or a model's weights, out to other tools."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import numpy as np

from dask_sk.api.weights import export_weights
from dask_sk.errors import InputError, without_secrets
from dask_sk.inference import show_ngrams
from dask_sk.inference.kernels import KERNELS
from dask_sk.jobs.runtime.progress import Progress
from dask_sk.jobs.runtime.session import Session
from dask_sk.learn.splits import class_order
from dask_sk.messages import counted
from dask_sk.options import checks
from dask_sk.options.commands import ExportCommand
from dask_sk.options.paths import Place
from dask_sk.reports.destinations import check_output, is_inside, is_standard_output
from dask_sk.reports.files import output_file
from dask_sk.results import ExportResult, WeightsResult
from dask_sk.storage.exports import zarr_export
from dask_sk.storage.folder import Folder
from dask_sk.storage.labels import read_labels
from dask_sk.storage.manifest import MANIFEST
from dask_sk.storage.models import looks_like_model
from dask_sk.storage.store import Store
from dask_sk.storage.view import KernelView

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,8}")


def export(session: Session, options: ExportCommand, store: Place) -> ExportResult | WeightsResult:
    if options.format == "kmers":
        return export_weights(session, options, store)
    if looks_like_model(folder := Folder.at(store)):
        raise InputError(
            f"--format {options.format} writes a store's kernel, and {folder} is a model. Give a "
            "store from the kernel command or, for a model of sequences, --format kmers."
        )
    if options.label is not None:
        raise InputError("--label chooses the class of --format kmers. Leave it out.")
    return _export_kernel(session, options, store)


def _export_kernel(session: Session, options: ExportCommand, store: Place) -> ExportResult:
    format, output, progress = options.format, options.output, session.progress
    normalize = options.normalize and format != "text"
    kernel = checks.choice("kernel", options.kernel, KERNELS) if options.kernel else None
    view = KernelView.open(Store.at(store), kernel, options.ngrams, normalize)
    result: ExportResult = {
        "documents": view.shape[0],
        "shape": list(view.shape),
        "kernel": view.features.kernel,
        "ngrams": show_ngrams(view.features.ngrams),
        "normalize": view.normalize,
        "output": None if output is None else without_secrets(output),
    }
    if format == "zarr":
        _export_zarr(session, view, output)
        return result
    check_output(output, [], store)
    if format == "libsvm":
        labels, result["labels"] = _libsvm_labels(view, progress)
    with output_file(output) as file, progress.stage("export", view.shape[0]):
        rows = _rows(view, progress)
        if format == "npy":
            header: Any = {"descr": view.dtype.str, "fortran_order": False, "shape": view.shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(row.tobytes() for row in rows)
        elif format == "libsvm":
            _write_libsvm(file, view, rows, labels)
        else:
            line = b" ".join([_spelling(view)] * view.shape[1]) + b"\n"
            file.writelines(line % tuple(row.tolist()) for row in rows)
    return result


def _export_zarr(session: Session, view: KernelView, output: Place | None) -> None:
    if output is None or is_standard_output(output):
        raise InputError("A Zarr array is a folder. Name it with --output, such as kernel.zarr.")
    if is_inside(folder := Folder.at(output), view.store.folder):
        raise InputError("--output is inside the store. Give the array a folder of its own.")
    session.check_workers_see(view.store.folder, MANIFEST)
    with zarr_export(view, folder) as array:
        session.check_workers_see(array.folder)
        session.stage("export", array.write, array.chunks)


def _rows(view: KernelView, progress: Progress) -> Iterator[np.ndarray]:
    for row in view.rows():
        yield row
        progress.advance()


def _spelling(view: KernelView) -> bytes:
    """With enough digits to give a value back exactly."""
    return {"float32": b"%.9g", "float64": b"%.17g"}.get(view.dtype.name, b"%d")


def _write_libsvm(file: IO[bytes], view: KernelView, rows: Iterator, labels: list[int]) -> None:
    value = _spelling(view)
    entries = (b"%d:%s" % (column, value) for column in range(1, view.shape[1] + 1))
    line = b" ".join(chain([b"%d 0:%d"], entries)) + b"\n"
    for serial, (label, row) in enumerate(zip(labels, rows, strict=True), 1):
        file.write(line % (label, serial, *row.tolist()))


def _libsvm_labels(view: KernelView, progress: Progress) -> tuple[list[int], dict[str, int]]:
    """Each row's label as LIBSVM's integer, and the numbering. Training's labels come first."""
    rows = read_labels(view.store, "rows", view.manifest.partitions)
    columns = read_labels(view.store, "columns", view.manifest.against)
    sides = (sorted(set(filter(None, side)), key=class_order) for side in (columns, rows))
    names = list(dict.fromkeys(chain.from_iterable(sides)))
    if all(map(_INTEGER.fullmatch, names)):
        numbers = {name: int(name) for name in names}
    else:
        numbers = {name: at for at, name in enumerate(names, 1)}
        progress.say(f"Labels: {', '.join(f'{at} is {name!r}' for name, at in numbers.items())}.")
    spare = max(numbers.values()) + 1 if 0 in numbers.values() else 0
    if unlabelled := rows.count(None):
        progress.say(f"{counted(unlabelled, 'document')} came without a label, written as {spare}.")
    return [spare if label is None else numbers[label] for label in rows], numbers
