"""One table, for the terminal, CSV, LaTeX and HTML alike."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dask_sk.messages import counted
from dask_sk.reports.files import write_text
from dask_sk.storage.folder import Folder

_TEXT_SIGNS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum"}
_TEXT_SIGNS |= {"<": "less", ">": "greater", "|": "bar"}
_MATHEMATICAL_SIGNS = {"→": "to", "†": "dagger", "α": "alpha", "δ": "delta", "χ": "chi"}
_LATEX = {
    **{special: f"\\{special}" for special in "&%$#_{}"},
    **{sign: rf"\text{name}{{}}" for sign, name in _TEXT_SIGNS.items()},
    "[": "{[}",
    "*": "{*}",
    **{sign: rf"$\{name}$" for sign, name in _MATHEMATICAL_SIGNS.items()},
    "²": r"$^2$",
}


class Table(NamedTuple):
    """Cells are text. The first ``labels`` columns are set left, and the figures right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    labels: int = 1

    def cut(self, most: int, noun: str) -> "Table":
        """The table cut to ``most`` rows, with a note of how many others there are."""
        if (left := len(self.rows) - most) <= 0:
            return self
        note = f"And {counted(left, f'other {noun}')}, which --json gives."
        return self._replace(rows=self.rows[:most], note=note)

    def write_latex(self, folder: Folder, name: str) -> None:
        head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in (self.header, *self.rows))
        alignment = "l" * self.labels + "r" * (len(self.header) - self.labels)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\hline", head, r"\hline", *body, r"\hline"),
            r"\end{tabular}",
            rf"\caption{{{_latex(f'{self.title}. {self.note}'.strip())}}}",
            r"\end{table}",
        ]
        write_text(folder.child(f"{name}.tex").url, "\n".join(lines) + "\n")


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in re.sub(r"\s+", " ", text))
