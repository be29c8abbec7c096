"""Opening one input file, wherever it is stored and however it is compressed."""

import codecs
import io
import json
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Any
from urllib.parse import urlsplit

from dask_sk.errors import DaskSKError, InputError, InterruptedJobError
from dask_sk.inference.text import MAX_DOCUMENT_LENGTH
from dask_sk.messages import first_line, listed
from dask_sk.storage.remote import is_outage, is_web

STANDARD_INPUT = "-"
HEAD_CHARACTERS, _BLOCK_CHARACTERS = 1 << 18, 1 << 16
# Room for the longest document, its quoting and its other columns.
MAX_LINE = MAX_DOCUMENT_LENGTH * 5 // 4
_COMPRESSION_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")
_HIDDEN = (".", "~$", "__MACOSX", "_SUCCESS", "_temporary", "_committed_", "_started_")
_WORKBOOK_MEMBER = "[Content_Types].xml"
# By name, since which library unpacks a file depends on what is installed.
_DAMAGE = ("EOFError", "error", "IsalError", "LZMAError", "ZstdError", "BadZipFile", "BadGzipFile")


@dataclass(frozen=True, eq=False)
class Source:
    """A file, a folder or a data frame, with what its place says about its documents."""

    filesystem: Any
    path: str
    name: str
    format: str | None = None
    label: str | None = None
    id: str | None = None
    domain: str | None = None
    is_folder: bool = False
    frame: Any = None
    given: str = ""  # the folder or the pattern that it was found by
    # A stream that is read once, as it arrives. The path then leads to a copy of its first lines.
    arrival: Any = None
    options: Any = None  # its own `ReadOptions`, if those that were given describe other files

    @property
    def arrived(self) -> "Source":
        """As much of it as can be read again, and without waiting."""
        return replace(self, arrival=None) if self.arrival else self

    @property
    def base_name(self) -> str:
        return posixpath.basename(urlsplit(self.path).path if is_web(self.path) else self.path)

    @property
    def is_zip(self) -> bool:
        return self.base_name.lower().endswith(".zip")

    @property
    def file_name(self) -> str:
        """The last part of the path, without a compression suffix."""
        stem, suffix = posixpath.splitext(self.base_name)
        return stem if suffix.lower() in _COMPRESSION_SUFFIXES else stem + suffix

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.file_name)[1].lower()

    @property
    def folder_name(self) -> str:
        return posixpath.basename(posixpath.dirname(self.path))


def is_hidden(relative_path: str) -> bool:
    """Whether an operating system or a tool left this file beside the data."""
    parts = relative_path.split("/")
    return any(part.startswith(_HIDDEN) and part != "." for part in parts)


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Turn a failure to reach or unpack a file into a message that names it."""
    try:
        yield
    except DaskSKError:
        raise
    except Exception as error:
        if type(error).__name__ in _DAMAGE:
            raise InputError(
                f"{name} is damaged or cut short ({first_line(error)}). Copy or download it again."
            ) from error
        if is_outage(error):
            raise outage(name, error) from error
        # Theirs, such as missing credentials, share no base with the built-in errors.
        is_remote = type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp"))
        if not isinstance(error, OSError) and not is_remote:
            raise
        raise InputError(
            f"{name} cannot be read: {first_line(error)}. "
            "Check the path, and that you are allowed to read it."
        ) from error


def outage(name: str, error: Exception) -> InterruptedJobError:
    return InterruptedJobError(
        f"{name} cannot be read: {first_line(error)}. When its server works, run the same "
        "command again."
    )


class _Unnamed(io.BufferedReader):
    """A stream with no name, so that xopen tells the compression by its signature."""

    name = ""


@contextmanager
def open_bytes(source: Source) -> Iterator[Any]:
    from xopen import xopen

    with reading_errors(source.name), ExitStack() as stack:
        stream = stack.enter_context(_Unnamed(source.filesystem.open(source.path, "rb")))
        is_zip = stream.peek(4).startswith((b"PK\x03\x04", b"PK\x05\x06"))
        content = _unzipped(source, stream, stack) if is_zip else xopen(stream, "rb", threads=0)
        yield stack.enter_context(content)


def _unzipped(source: Source, stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    archive = stack.enter_context(_archive(stream))
    if _WORKBOOK_MEMBER in archive.namelist():
        stream.seek(0)
        return stream
    members = _members(archive)
    if len(members) != 1:
        raise InputError(
            f"{source.name} holds {len(members):,} files ({listed(members, 5) or 'none'}), but a "
            "zip is read only if it holds one. Unpack it and give the file or the folder."
        )
    try:
        return archive.open(members[0])
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"{source.name} is encrypted, damaged or unusually compressed. Unpack it first."
        ) from error


def _archive(stream: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream)
    except (NotImplementedError, ValueError) as error:
        # A damaged directory of members can also show as an unknown version or a bad name.
        raise zipfile.BadZipFile(str(error)) from error


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not (name.endswith("/") or is_hidden(name))]


def content_suffix(source: Source) -> str:
    """The suffix of a file or, for a zip, of the one file in it."""
    if not source.is_zip:
        return source.suffix
    with reading_errors(source.name), source.filesystem.open(source.path, "rb") as stream:
        members = _members(_archive(stream))
    return posixpath.splitext(members[0])[1].lower() if len(members) == 1 else source.suffix


@contextmanager
def open_text(source: Source, encoding: str | None, newline: str = "") -> Iterator[IO[str]]:
    """Open a file as text. Line ends are kept, and U+0085 and its like do not end a line."""
    is_unicode = encoding is None or codecs.lookup(encoding).name == "utf-8"
    with nullcontext(source.arrival) if source.arrival else open_bytes(source) as stream:
        codec = json.detect_encoding(stream.peek(4)[:4]) if is_unicode else encoding
        try:
            yield io.TextIOWrapper(stream, codec, newline=newline)
        except UnicodeError as error:
            bad = error.object[error.start] if isinstance(error, UnicodeDecodeError) else None
            byte = "" if bad is None else f" (it has the byte 0x{bad:02x})"
            raise InputError(
                f"{source.name} is not {encoding or 'UTF-8'} text{byte}. Give its "
                "encoding with --encoding, such as cp1252, latin-1 or utf-16."
            ) from error


@contextmanager
def open_lines(source: Source, encoding: str | None, newline: str = "") -> Iterator[Iterator[str]]:
    """Open a file as lines. One past the limit is refused before it is read whole."""

    def whole_lines() -> str:
        """A block, and the rest of its last line. Reading line by line would be slower."""
        pieces, size = [stream.read(0 if source.arrival else _BLOCK_CHARACTERS)], 0
        while size <= MAX_LINE:
            pieces.append(piece := stream.readline(_BLOCK_CHARACTERS))
            if len(piece) < _BLOCK_CHARACTERS or piece[-1] == "\n":
                return "".join(pieces)
            size += characters(piece)
        raise too_long(source, "a line")

    with open_text(source, encoding, newline) as stream:
        yield chain.from_iterable(io.StringIO(block, newline) for block in iter(whole_lines, ""))


def characters(text: str) -> int:
    """A text's length, with JSON's escapes counted as the characters that they stand for."""
    return max(len(text) - 5 * text.count("\\u"), len(text) // 6)


def too_long(source: Source, what: str) -> InputError:
    return InputError(
        f"{source.name} has {what} of more than {MAX_LINE:,} characters, and a document's limit "
        f"is {MAX_DOCUMENT_LENGTH:,}. Split it into shorter documents."
    )


def read_head(source: Source, encoding: str | None) -> str:
    """The start of a file, cut at a line's end if it has one."""
    with open_text(source.arrived, encoding) as stream:
        head = stream.read(HEAD_CHARACTERS)
    if head.count("\0") > len(head) // 3:
        raise InputError(
            f"{source.name} is full of zero bytes. If it is text, give its --encoding."
        )
    if len(head) < HEAD_CHARACTERS:
        return head
    return head[: max(head.rfind("\n"), head.rfind("\r")) + 1] or head
