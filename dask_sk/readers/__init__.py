"""Streaming readers that turn a corpus's files into records."""

from dask_sk.options.groups import ReadOptions
from dask_sk.readers.reading import Reading
from dask_sk.readers.records import ReadReport, Record

__all__ = ["ReadOptions", "ReadReport", "Reading", "Record"]
