"""The format in which rows are written: by an output's name, or like that of their input."""

import posixpath
from collections.abc import Sequence
from os import fspath
from typing import NamedTuple

from dask_sk.errors import InputError
from dask_sk.options.commands import OUTPUT_FORMATS
from dask_sk.options.paths import Place
from dask_sk.readers.arrow import parquet_codec, partition_of
from dask_sk.readers.delimited import dialect_of
from dask_sk.readers.formats import SUFFIX_FORMATS
from dask_sk.readers.records import Request
from dask_sk.readers.sources import Source, read_head

PLAIN_FORMATS = ("lines", "fasttext")
_COPIED_FORMATS = ("jsonl", "csv", "tsv", "fasta", *PLAIN_FORMATS)
_PACKINGS = {".gz": "gz", ".gzip": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst", ".zstd": "zst"}
_UNWRITTEN = (".xls", ".zip", ".tar", ".lz4", ".br", ".snappy")
_DELIMITERS = {"csv": ",", "tsv": "\t"}


class OutputFormat(NamedTuple):
    name: str
    compression: str | None  # as xopen names it or, inside Parquet, as Arrow does
    delimiter: str = ""
    has_header: bool = True

    @property
    def shrinkage(self) -> int:
        """About how many times smaller a file is than its rows as plain text."""
        return 2 if self.compression or self.name == "parquet" else 1


def named_format(output: Place | None, asked: str | None, flag: str = "--output") -> OutputFormat:
    """The format that was ``asked`` for, or else that of the suffix, or else CSV."""
    _, suffix, packing = _parts(fspath(output or "").lower())
    name = asked or SUFFIX_FORMATS.get(suffix, "csv")
    if name not in OUTPUT_FORMATS or suffix in _UNWRITTEN or (name == "parquet" and packing):
        raise InputError(
            f"{flag} is {output}, which cannot be written. End it in .parquet, or "
            "in .csv, .tsv or .jsonl, which .gz, .bz2, .xz or .zst may follow."
        )
    return OutputFormat(name, _PACKINGS.get(packing), _DELIMITERS.get(name, ""))


def named_copy_format(output: Place | None) -> OutputFormat:
    """As `named_format`, for whole rows of an input, which may also be FASTA."""
    _, suffix, packing = _parts(fspath(output or "").lower())
    is_fasta = SUFFIX_FORMATS.get(suffix) == "fasta"
    return OutputFormat("fasta", _PACKINGS.get(packing)) if is_fasta else named_format(output, None)


def implied_columns(output: Place | None, how: OutputFormat) -> dict[str, str]:
    """The ``name=value`` folders around a Parquet file, which its readers take for columns."""
    return partition_of(fspath(output or "")) if how.name == "parquet" else {}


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
    return like._replace(delimiter=_delimiter(shard, request))


def format_of_copy(
    output: Place | None, sources: Sequence[Source], request: Request
) -> OutputFormat:
    """The format of the suffix. With none, or theirs, it is that of sources which are alike."""
    named, suffix = named_copy_format(output), _parts(fspath(output or "").lower())[1]
    # Plain lines have no place for the labels that their files' names gave them.
    first, are_alike = sources[0], len({(s.format, s.label, s.domain) for s in sources}) == 1
    if named.name == "fasta" and not (are_alike and first.format == "fasta"):
        raise InputError(
            f"--output is {output}, but FASTA is written only from FASTA of one label. End it in "
            ".csv, .tsv, .jsonl or .parquet, which have a column for labels."
        )
    is_open = suffix not in SUFFIX_FORMATS or (
        suffix == first.suffix and first.format == named.name
    )
    if are_alike and is_open and first.format in _COPIED_FORMATS:
        return OutputFormat(first.format, named.compression, _delimiter(first, request))
    return named


def _delimiter(source: Source, request: Request) -> str:
    if source.format not in _DELIMITERS:
        return ""
    return dialect_of(source, read_head(source, request.options.encoding), request)["delimiter"]


def _parts(name: str) -> tuple[str, str, str]:
    """A name's stem, its format's suffix, and any suffix of compression."""
    rest, packing = posixpath.splitext(name)
    rest, packing = (rest, packing) if packing.lower() in _PACKINGS else (name, "")
    return *posixpath.splitext(rest), packing
