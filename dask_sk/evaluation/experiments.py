"""The paper's three experiments, as splits of one corpus."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dask_sk.errors import InputError
from dask_sk.learn.splits import Split

SINGLE_DOMAIN, MULTI_SOURCE, SINGLE_SOURCE = "single_domain", "multi_source", "single_source"
BASELINE = "word n-grams"


class Cell(NamedTuple):
    """One column of a table. Between them, its tests cover the target domain once."""

    experiment: str
    source: str | None  # None for all the other domains
    target: str
    tests: list[tuple[int, np.ndarray]]  # a split's number, and the documents that test it


def design(
    whole: Split, domains: dict[str, np.ndarray], folds_of: Callable[[np.ndarray], np.ndarray]
) -> tuple[list[Split], list[Cell]]:
    """The splits to train and the cells to fill. ``domains`` gives each one's documents."""
    splits: list[Split] = []
    labels = whole.labels

    def train_on(documents: np.ndarray) -> int:
        splits.append(whole.without(np.bincount(documents, minlength=len(labels)) == 0))
        return len(splits) - 1

    cells = []
    for name, members in domains.items():
        if len(np.unique(labels[members])) < 2:
            raise InputError(f"The domain {name!r} has only one class. Leave it out, or merge it.")
        try:
            folds = folds_of(members)
        except InputError as error:
            raise InputError(f"In the domain {name!r}: {error}") from None
        tests = [(train_on(members[folds != k]), members[folds == k]) for k in np.unique(folds)]
        cells.append(Cell(SINGLE_DOMAIN, name, name, tests))
    if len(domains) == 1:
        return splits, cells
    alone = {name: train_on(members) for name, members in domains.items()}
    for name, members in domains.items():
        others = np.concatenate([theirs for other, theirs in domains.items() if other != name])
        cells.append(Cell(MULTI_SOURCE, None, name, [(train_on(others), members)]))
    for name, members in domains.items():
        sources = (other for other in domains if other != name)
        cells += [Cell(SINGLE_SOURCE, other, name, [(alone[other], members)]) for other in sources]
    return splits, cells


def tested_by_split(cells: list[Cell], splits: int) -> list[np.ndarray]:
    """For each split, every document that tests it, in rising order."""
    parts: list[list[np.ndarray]] = [[] for _ in range(splits)]
    for cell in cells:
        for split, documents in cell.tests:
            parts[split].append(documents)
    return [np.sort(np.concatenate(part)) for part in parts]
