"""FASTA: a header that starts with `>`, and then a sequence on any number of lines."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from dask_sk.errors import InputError
from dask_sk.inference.text import MAX_DOCUMENT_LENGTH
from dask_sk.messages import quoted
from dask_sk.readers.header import HEAD_ROWS
from dask_sk.readers.plain import other_cells
from dask_sk.readers.records import Format, Request, Row
from dask_sk.readers.sources import HEAD_CHARACTERS, Source, open_lines, open_text, read_head

_COMMENTS = ";#"
_FOREIGN = re.compile(r"[^A-Za-z*.?-]")
_FASTQ_START = re.compile(r"\s*@(.*?)\r?\n(?:[A-Za-z.]++\r?\n)++\+\1?\r?\n")
_NUCLEOTIDE, _LEAST_NUCLEOTIDES = re.compile(r"[ACGTUN-]", re.IGNORECASE), 0.9
_PROTEIN = re.compile(r"[A-Z*-]{8,}")


def read_fasta(source: Source, request: Request) -> Iterator[Row]:
    # Unlike faster parsers, it takes lines, so encodings and their limits are as for any file.
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    _, *others = other_cells(source, request)
    encoding, keeper = request.options.encoding, request.keeper or None
    request.position.unit = "record"
    with open_lines(source, encoding) as lines:
        records = SimpleFastaParser(_from_first_header(lines, source, encoding))
        for number, (header, sequence) in request.unskipped(enumerate(records, 1)):
            request.position.number = number
            id_, description = [*header.split(maxsplit=1), "", ""][:2]
            if fault := _fault(sequence):
                raise InputError(f"In {source.name}, record {number:,} ({quoted(id_)}) {fault}")
            if keeper:
                keeper.add({"id": id_, "description": description, "text": sequence}, len(header))
            yield sequence, None, id_ or None, *others


def _from_first_header(lines: Iterator[str], source: Source, encoding: str | None) -> Iterator[str]:
    """The lines without comments. The parser would silently drop whatever precedes a header."""
    lines = (line for line in lines if line[0] not in _COMMENTS)
    if not (first := next(filter(str.strip, lines), None)):
        return iter(())
    if not first.startswith(">"):
        refuse_fastq(read_head(source, encoding), source)
        raise InputError(
            f"{source.name} starts with {quoted(first.rstrip())}, but FASTA starts with a header "
            "such as '>id'. If each line is a sequence, give --input-format lines."
        )
    return chain([first], lines)


def _fault(sequence: str) -> str | None:
    if not sequence:
        return "has no sequence. Remove its header, or leave it out with --skip-rows."
    if len(sequence) > MAX_DOCUMENT_LENGTH:
        return (
            f"has {len(sequence):,} letters, and the limit is {MAX_DOCUMENT_LENGTH:,}. "
            "Split it into shorter records."
        )
    # The first test is many times quicker, and nearly every sequence passes it.
    if not sequence.encode().isalpha() and (foreign := _FOREIGN.search(sequence)):
        return (
            f"has {foreign[0]!r} after {foreign.start():,} letters. The file is damaged, or two "
            "were joined with no line break between them. Mend it, or copy it again."
        )
    return None


def refuse_fastq(head: str, source: Source) -> None:
    if _FASTQ_START.match(head):
        raise InputError(
            f"{source.name} is FASTQ, which is not read. Convert it to FASTA, as "
            "`seqtk seq -A` does."
        )


def is_fasta(head: str, source: Source, encoding: str | None) -> bool:
    """Whether a file starts with a header and then sequences, not with a quoted line of text."""
    if not next(_filled_lines(head), "").startswith(">"):
        return False
    # A head ends with a whole line, so it may lack a long sequence altogether.
    with open_text(source.arrived, encoding) as stream:
        first = islice(_filled_lines(stream.read(HEAD_CHARACTERS)), HEAD_ROWS)
    lines = [line for line in first if line[0] != ">"]
    letters = "".join(lines).replace(" ", "")
    if not letters or _FOREIGN.search(letters):
        return False
    are_nucleotides = len(_NUCLEOTIDE.findall(letters)) >= _LEAST_NUCLEOTIDES * len(letters)
    return are_nucleotides or bool(_PROTEIN.fullmatch(lines[0]) and letters.isupper())


def _filled_lines(text: str) -> Iterator[str]:
    return (
        line.rstrip() for line in text.splitlines() if line.strip() and line[0] not in _COMMENTS
    )


FASTA = Format(
    read_fasta, (".fa", ".fasta", ".fna", ".fas", ".faa", ".ffn", ".fsa", ".mfa"), kernel="gapped"
)
