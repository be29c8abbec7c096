"""The counts of a prediction's rows, which add up over its files."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from dask_sk.readers import ReadReport


@dataclass
class Tally:
    read: ReadReport = field(default_factory=ReadReport)
    predicted: Counter[str] = field(default_factory=Counter)  # without the labels never given
    without_label: int = 0
    unseen: int = 0
    written: int = 0
    renamed: list[str] = field(default_factory=list)  # answers whose usual names the input has

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {"read": vars(self.read)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Tally":
        return replace(cls(**plain), read=ReadReport(**plain["read"]))

    def join(self, later: "Tally") -> None:
        self.read.join(later.read)
        self.read.documents += later.read.documents
        self.predicted.update(later.predicted)
        self.without_label += later.without_label
        self.unseen += later.unseen
        self.written += later.written
        self.renamed = list(dict.fromkeys(self.renamed + later.renamed))
