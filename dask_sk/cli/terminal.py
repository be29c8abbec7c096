"""Printing to the terminal, where users' text is never markup or an escape code."""

import sys
from typing import TYPE_CHECKING

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from dask_sk.messages import printable

if TYPE_CHECKING:
    from dask_sk.reports.tables import Table

_PIPE_WIDTH = 200


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Raise, where rich would exit with 1 as if the job had failed."""
        self.quiet = True
        raise BrokenPipeError


def console() -> Console:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    width = None if sys.stdout.isatty() else _PIPE_WIDTH
    return _Console(highlight=False, markup=False, emoji=False, width=width)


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
