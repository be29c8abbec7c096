"""Opening one input file, wherever it is stored and however it is compressed."""

import bz2
import codecs
import gzip
import io
import lzma
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from dask_sk.errors import DaskSKError, InputError
from dask_sk.readers.messages import first_line, listed

HEAD_CHARACTERS = 1 << 18
_COMPRESSION_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zip")
_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_HIDDEN = (".", "~$", "__MACOSX", "_SUCCESS")
_WORKBOOK_MEMBER = "[Content_Types].xml"
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, gzip.BadGzipFile)


@dataclass(frozen=True)
class Source:
    """A file, with what its place among the inputs says about its documents."""

    filesystem: Any
    path: str
    name: str
    format: str | None = None
    label: str | None = None
    id: str | None = None
    domain: str | None = None

    @property
    def file_name(self) -> str:
        """The last part of the path, without a compression suffix."""
        stem, suffix = posixpath.splitext(posixpath.basename(self.path))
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
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged or cut short ({first_line(error)}). Copy or download it again."
        ) from error
    except Exception as error:
        # botocore's errors, such as missing credentials, share no base with the built-in ones.
        if not isinstance(error, OSError) and "botocore" not in type(error).__module__:
            raise
        raise InputError(
            f"{name} cannot be read: {first_line(error)}. "
            "Check the path, and that you are allowed to read it."
        ) from error


@contextmanager
def open_bytes(source: Source) -> Iterator[IO[bytes]]:
    """Open a file's content. Compression is known by its signature, since names often lie."""
    with reading_errors(source.name), ExitStack() as stack:
        stream = stack.enter_context(source.filesystem.open(source.path, "rb"))
        signature = stream.read(10)
        stream.seek(0)
        if signature.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            stream = _unzipped(source, stream, stack)
        for start, decompress in _DECOMPRESSORS.items():
            if signature.startswith(start):
                stream = stack.enter_context(decompress(stream))
        yield stream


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
        return stack.enter_context(archive.open(members[0]))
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
    if not source.path.lower().endswith(".zip"):
        return source.suffix
    with reading_errors(source.name), source.filesystem.open(source.path, "rb") as stream:
        members = _members(_archive(stream))
    return posixpath.splitext(members[0])[1].lower() if len(members) == 1 else source.suffix


@contextmanager
def open_text(source: Source, encoding: str | None, newline: str = "") -> Iterator[IO[str]]:
    """Open a file as text. Line ends are kept, and U+0085 and its like do not end a line."""
    is_utf8 = encoding is None or codecs.lookup(encoding).name == "utf-8"
    with open_bytes(source) as stream:
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else encoding, newline=newline)
        except UnicodeError as error:
            bad = error.object[error.start] if isinstance(error, UnicodeDecodeError) else None
            byte = "" if bad is None else f" (it has the byte 0x{bad:02x})"
            raise InputError(
                f"{source.name} is not {encoding or 'UTF-8'} text{byte}. Give its "
                "encoding with --encoding, such as cp1252, latin-1 or utf-16."
            ) from error


def read_head(source: Source, encoding: str | None) -> str:
    """The start of a file, cut at a line's end if it has one."""
    with open_text(source, encoding) as stream:
        head = stream.read(HEAD_CHARACTERS)
    if head.count("\0") > len(head) // 3:
        raise InputError(
            f"{source.name} is full of zero bytes, so it is not plain text. "
            "If it is UTF-16, give --encoding utf-16-le or utf-16-be."
        )
    if len(head) < HEAD_CHARACTERS:
        return head
    return head[: max(head.rfind("\n"), head.rfind("\r")) + 1] or head
