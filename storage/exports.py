"""A stored kernel as one ordinary Zarr array, whose chunks can be written side by side."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from dask_sk.errors import InputError
from dask_sk.inference import show_ngrams
from dask_sk.inference.sealed import METADATA
from dask_sk.storage.arrays import plain_chunk, plain_metadata
from dask_sk.storage.faults import storage_errors
from dask_sk.storage.folder import Folder
from dask_sk.storage.groups import make_group
from dask_sk.storage.replacing import replacing_folder
from dask_sk.storage.view import KernelView

_CHUNKS, _MARK = "c", "dask-sk kernel"


@dataclass(frozen=True)
class ZarrExport:
    view: KernelView
    folder: Folder

    @property
    def _chunk_shape(self) -> tuple[int, ...]:
        return tuple(min(self.view.manifest.tile_size, side) for side in self.view.shape)

    @property
    def chunks(self) -> list[tuple[int, ...]]:
        pairs = zip(self.view.shape, self._chunk_shape, strict=True)
        return list(product(*(range(-(-side // size)) for side, size in pairs)))

    def write(self, chunk: tuple[int, ...]) -> None:
        sizes = zip(chunk, self._chunk_shape, strict=True)
        values = self.view.region(*(range(at * size, (at + 1) * size) for at, size in sizes))
        self.folder.write("/".join([_CHUNKS, *map(str, chunk)]), plain_chunk(values))

    def finish(self) -> None:
        view = self.view
        metadata = plain_metadata(np.dtype(view.dtype), view.shape, self._chunk_shape)
        metadata["chunk_key_encoding"] = {"name": "default", "configuration": {"separator": "/"}}
        metadata["dimension_names"] = ["row", "column"]
        kernel = {"kernel": view.features.kernel, "ngrams": show_ngrams(view.features.ngrams)}
        metadata["attributes"] = {"format": _MARK, **kernel, "normalize": view.normalize}
        self.folder.write(METADATA, json.dumps(metadata, indent=1).encode())


@contextmanager
def zarr_export(view: KernelView, folder: Folder) -> Iterator[ZarrExport]:
    """The block writes the chunks. Only an earlier export is replaced."""
    old = folder.read(METADATA)
    if folder.names() - {_CHUNKS} or (old is not None and _MARK.encode() not in old.tobytes()):
        raise InputError(f"{folder} holds other files than an exported kernel. Give a new folder.")
    folder.check_writable()
    if folder.is_local:
        staged = replacing_folder(Path(folder.url), METADATA, _CHUNKS, is_shared=False)
        with storage_errors(folder, only=OSError), staged as staging:
            yield (export := ZarrExport(view, Folder(str(staging))))
            export.finish()
    else:
        folder.remove(METADATA)
        folder.remove(_CHUNKS)
        yield (export := ZarrExport(view, folder))
        export.finish()
    # xarray opens only groups.
    if (parent := folder.url.rpartition("/")[0]).endswith(".zarr"):
        make_group(Folder(parent), "")
