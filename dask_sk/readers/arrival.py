"""Reading standard input as it arrives, where its first lines show a format that allows it."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from dask_sk.errors import InputError
from dask_sk.readers.examples import RecordPass
from dask_sk.readers.formats import find_format
from dask_sk.readers.layout import plan_sources
from dask_sk.readers.locations import blocks_of, spooled
from dask_sk.readers.records import Request
from dask_sk.readers.sources import MAX_LINE, STANDARD_INPUT, Source, open_bytes, read_head

_STREAMED = ("lines", "fasttext", "fasta", "jsonl", "csv", "tsv")
# The start of JSON or of FASTA, which only later lines can tell from a line of text.
_OPENING = re.compile(r"\[\s*\{?|\{|([;#].*\s+)*>\S.*")


class Arrival:
    """Standard input, once its first line has come. Without a ``format``, it must be read whole."""

    def __init__(self, request: Request) -> None:
        self._request, self._blocks, self._first = request, blocks_of(STANDARD_INPUT), b""
        for block in self._blocks:
            self._first += block
            if b"\n" in block or len(self._first) > MAX_LINE:
                break
        lines = self._first[: self._first.rfind(b"\n") + 1]
        self._head = spooled(STANDARD_INPUT, [lines])
        self.has_line = bool(lines)
        self.format = _format(self._head, request) if _is_plain(self._head, lines) else None

    def whole(self) -> Source:
        return spooled(STANDARD_INPUT, chain([self._first], self._blocks))

    def deliver(self, answer: Callable[[list[tuple]], None]) -> None:
        """Give ``answer`` the documents that have come, each time before waiting for more."""
        documents, request = list[tuple](), self._request

        def flush() -> None:
            arrived, documents[:] = documents.copy(), []
            request.report.documents += len(arrived)
            answer(arrived)

        # A pipeline of generators could not do this: a line may be read and give no document.
        stream = io.BufferedReader(_Blocks(self._first, self._blocks, flush))
        settled = replace(request, options=replace(request.options, input_format=self.format))
        sources = [replace(each, arrival=stream) for each in plan_sources([self._head], settled)]
        try:
            for document in RecordPass(sources, request).documents(sources):
                documents.append(document)
        finally:
            flush()


class _Blocks(io.RawIOBase):
    def __init__(self, first: bytes, rest: Iterator[bytes], before_waiting: Callable) -> None:
        self._block, self._rest, self._before_waiting = io.BytesIO(first), rest, before_waiting

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if size := self._block.readinto(buffer):
            return size
        self._before_waiting()
        self._block = io.BytesIO(next(self._rest, b""))
        return self._block.readinto(buffer)


def _is_plain(head: Source, lines: bytes) -> bool:
    """Whether these are lines of text, rather than the start of a packed or binary file."""
    with suppress(InputError), open_bytes(head) as unpacked:
        return bool(lines) and b"\0" not in lines and unpacked.read(len(lines)) == lines
    return False


def _format(head: Source, request: Request) -> str | None:
    if (found := find_format(head, request)) not in _STREAMED:
        return None
    start, given = read_head(head, request.options.encoding).strip(), request.options.input_format
    is_unsettled = not given and _OPENING.fullmatch(start)
    lacks_header = found in ("csv", "tsv") and not start
    return None if is_unsettled or lacks_header else found
