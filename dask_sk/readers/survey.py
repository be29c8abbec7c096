"""The formats of some inputs, as far as a glance can tell, before any is read."""

import os
from collections.abc import Sequence
from contextlib import suppress

from dask_sk.errors import InputError
from dask_sk.options.groups import ReadOptions
from dask_sk.options.paths import is_place
from dask_sk.readers.formats import SUFFIX_FORMATS, find_format
from dask_sk.readers.layout import first_data_file
from dask_sk.readers.locations import is_stream, locate
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source
from dask_sk.storage.remote import is_web

# A shell may have expanded a pattern to thousands of files, which are then alike.
_MOST_OPENED = 5


def formats_of(inputs: Sequence[object], options: ReadOptions) -> set[str]:
    """By each input's suffix, or else by its first file. Reading will report any fault."""
    paths = [os.fspath(each) for each in inputs if is_place(each)]
    given = [Source(None, path, path) for path in paths]
    given += [each for each in inputs if isinstance(each, Source)]
    if given and options.input_format:
        return {options.input_format}
    found = {SUFFIX_FORMATS[each.suffix] for each in given if each.suffix in SUFFIX_FORMATS}
    for each in [each for each in given if each.suffix not in SUFFIX_FORMATS][:_MOST_OPENED]:
        # A stream cannot be read twice, and a file on the web would be downloaded twice.
        if each.path and not is_stream(each.path) and not is_web(each.path):
            with suppress(InputError):
                first = each if each.filesystem else locate(each.path)[0]
                if file := first_data_file(first) if first.is_folder else first:
                    found.add(find_format(file, Request(options, "ignored")))
    return found
