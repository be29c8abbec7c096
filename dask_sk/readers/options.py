"""The options that say how a corpus is read."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from dask_sk.errors import InputError

PLAIN_FORMATS = ("fasttext", "lines", "documents")
FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "xlsx", "review", *PLAIN_FORMATS)
_TAB_SPELLINGS = ("\\t", "tab")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a corpus. Each field is the command-line option of the same name."""

    text_column: str | Sequence[str] | None = None
    label_column: str | None = None
    rating_column: str | None = None
    keep_neutral: bool = False
    id_column: str | None = None
    domain_column: str | None = None
    group_column: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    delimiter: str | None = None
    limit: int | None = None
    sample: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_columns()
        self._check_format()
        self._check_encoding()
        _check_whole_number("--limit", self.limit, least=1)
        _check_whole_number("--sample", self.sample, least=1)
        _check_whole_number("--seed", self.seed, least=0)
        if self.limit is not None and self.sample is not None:
            raise InputError("--limit and --sample both choose the documents. Give one of them.")

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The text columns that were named, in the order in which they are joined."""
        if self.text_column is None:
            return ()
        if isinstance(self.text_column, str) or not isinstance(self.text_column, Sequence):
            return (self.text_column,)
        return tuple(self.text_column)

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that an option names."""
        others = (
            self.label_column,
            self.rating_column,
            self.id_column,
            self.domain_column,
            self.group_column,
        )
        return self.text_columns + tuple(name for name in others if name is not None)

    @property
    def separator(self) -> str | None:
        """The delimiter as one character: a tab is hard to type, so it may be spelled out."""
        return "\t" if self.delimiter in _TAB_SPELLINGS else self.delimiter

    def _check_columns(self) -> None:
        for name in self.named_columns:
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"A column's name must be text that is not blank, not {name!r}.")
        if self.label_column is not None and self.rating_column is not None:
            raise InputError(
                "--label-column and --rating-column both give the labels. Give one of them."
            )
        if self.keep_neutral and self.rating_column is None:
            raise InputError(
                "--keep-neutral keeps three-star ratings, so it needs --rating-column."
            )

    def _check_format(self) -> None:
        if self.input_format not in (None, *FORMATS):
            raise InputError(
                f"--input-format is {self.input_format!r}. Choose from {', '.join(FORMATS)}."
            )
        separator = self.separator
        if separator is None:
            return
        if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
            raise InputError(
                f"--delimiter is {self.delimiter!r}. Give 'tab' or one character, such as ';', "
                "that is not a quote or a line break."
            )

    def _check_encoding(self) -> None:
        if self.encoding is None:
            return
        try:
            # Unlike codecs.lookup, this also refuses codecs that do not give text, such as hex.
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"--encoding is {self.encoding!r}, which is not a text encoding. "
                "Usual ones are utf-8, cp1252, latin-1 and utf-16."
            ) from None


def _check_whole_number(option: str, value: object, least: int) -> None:
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} is {value!r}. Give a whole number, {least} or more.")
