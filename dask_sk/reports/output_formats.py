"""The format in which rows are written: by an output's name, or like that of their input."""

import posixpath
from os import fspath
from typing import NamedTuple

from dask_sk.errors import InputError
from dask_sk.options.commands import OUTPUT_FORMATS
from dask_sk.options.paths import Place
from dask_sk.readers.arrow import parquet_codec
from dask_sk.readers.delimited import dialect_of
from dask_sk.readers.formats import SUFFIX_FORMATS
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source, read_head

_PACKINGS = {".gz": "gz", ".gzip": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst", ".zstd": "zst"}
_UNWRITTEN = (".xls", ".zip", ".tar", ".lz4", ".br", ".snappy")
_DELIMITERS = {"csv": ",", "tsv": "\t"}


class OutputFormat(NamedTuple):
    name: str
    compression: str | None  # as xopen names it or, inside Parquet, as Arrow does
    delimiter: str = ""


def named_format(output: Place | None, asked: str | None) -> OutputFormat:
    """The format that was ``asked`` for, or else that of the suffix, or else CSV."""
    _, suffix, packing = _parts(fspath(output or "").lower())
    name = asked or SUFFIX_FORMATS.get(suffix, "csv")
    if name not in OUTPUT_FORMATS or suffix in _UNWRITTEN or (name == "parquet" and packing):
        raise InputError(
            f"--output is {output}, which cannot be written. End it in .parquet, or "
            "in .csv, .tsv or .jsonl, which .gz, .bz2, .xz or .zst may follow."
        )
    return OutputFormat(name, _PACKINGS.get(packing), _DELIMITERS.get(name, ""))


def output_name(shard: str, asked: str | None) -> str:
    """A shard's own name or, if another format was ``asked`` for, one with that suffix."""
    if not asked:
        return shard
    stem, suffix, packing = _parts(shard.removesuffix(".zip"))
    stem += "" if suffix.lower() in (*SUFFIX_FORMATS, ".txt") else suffix
    return f"{stem}.{asked}{packing * (asked != 'parquet')}"


def format_like(shard: Source, request: Request) -> OutputFormat:
    if shard.format not in OUTPUT_FORMATS or shard.is_zip:
        raise InputError(
            f"{shard.name} is {'a zip' if shard.is_zip else f'in the format {shard.format}'}, "
            f"which cannot be written. Give --output-format: {', '.join(OUTPUT_FORMATS)}."
        )
    if shard.format == "parquet":
        return OutputFormat("parquet", parquet_codec(shard))
    like = OutputFormat(shard.format, _PACKINGS.get(_parts(shard.base_name)[2].lower()))
    if shard.format == "jsonl":
        return like
    dialect = dialect_of(shard, read_head(shard, request.options.encoding), request)
    return like._replace(delimiter=dialect["delimiter"])


def _parts(name: str) -> tuple[str, str, str]:
    """A name's stem, its format's suffix, and any suffix of compression."""
    rest, packing = posixpath.splitext(name)
    rest, packing = (rest, packing) if packing.lower() in _PACKINGS else (name, "")
    return *posixpath.splitext(rest), packing
