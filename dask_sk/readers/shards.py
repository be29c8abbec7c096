"""A corpus as files that are read apart, each with its path inside what was given."""

import glob
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from os import fspath

from dask_sk.errors import InputError
from dask_sk.options.paths import Input, is_place
from dask_sk.readers.layout import data_files
from dask_sk.readers.locations import filesystem_of, is_stream, locate
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source


def list_shards(inputs: Sequence[Input], request: Request) -> Iterator[tuple[str, Source]]:
    """Each file, unopened, and its path from its folder or from its pattern's first wildcard."""
    for given in inputs or [""]:
        if not is_place(given) or not fspath(given) or is_stream(fspath(given)):
            raise InputError(
                "A folder as --output gets a file for each input file, so give files or folders. "
                "For a pipe or a data frame, give --output a file, such as predictions.csv."
            )
        path = filesystem_of(fspath(given))[1].rstrip("/")
        fixed = "/".join(takewhile(lambda part: not glob.has_magic(part), path.split("/")))
        for found in locate(fspath(given)):
            root = fixed if found.path != path else path
            for file in data_files(found, request) if found.is_folder else [found]:
                name = file.base_name if file.path == root else posixpath.relpath(file.path, root)
                yield name, replace(file, id=None)
