"""Printing to the terminal, where users' text is never markup or an escape code."""

import re
import sys
from typing import TYPE_CHECKING

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

if TYPE_CHECKING:
    from dask_sk.reports.tables import Table

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_PIPE_WIDTH = 200


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return Console(highlight=False, markup=False, emoji=False, width=width)


def say(line: str | Text = "") -> None:
    console().print(printable(line) if isinstance(line, str) else line, soft_wrap=True)


def print_table(table: "Table") -> None:
    drawn = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(table.header):
        side: rich.table.JustifyMethod = "left" if at < table.labels else "right"
        drawn.add_column(Text(printable(name)), justify=side, overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    say()
    say(Text(printable(table.title), "bold"))
    console().print(drawn)
    if table.note:
        say(Text(printable(table.note), "dim"))
