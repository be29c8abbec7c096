"""The paper's three experiments, as splits of one corpus."""

from typing import NamedTuple

import numpy as np

from dask_sk.core.splits import outer_folds, without
from dask_sk.errors import InputError

SINGLE_DOMAIN, MULTI_SOURCE, SINGLE_SOURCE = "single_domain", "multi_source", "single_source"


class Cell(NamedTuple):
    """One column of a table. Between them, its tests cover the target domain once."""

    experiment: str
    source: str | None  # None for all the other domains
    target: str
    tests: list[tuple[int, np.ndarray]]  # a split's number, and the documents that test it


def design(
    labels: np.ndarray,
    domains: dict[str, np.ndarray],
    groups: np.ndarray | None,
    folds: int,
    seed: int,
) -> tuple[list[np.ndarray], list[Cell]]:
    """The splits to train and the cells to fill. ``domains`` gives each one's documents."""
    splits: list[np.ndarray] = []

    def train_on(documents: np.ndarray) -> int:
        splits.append(without(labels, np.bincount(documents, minlength=len(labels)) == 0))
        return len(splits) - 1

    cells = []
    for name, own in domains.items():
        if len(np.unique(labels[own])) < 2:
            raise InputError(f"The domain {name!r} has only one class. Leave it out, or merge it.")
        try:
            numbers = outer_folds(labels[own], None if groups is None else groups[own], folds, seed)
        except InputError as error:
            raise InputError(f"In the domain {name!r}: {error}") from None
        tests = [(train_on(own[numbers != fold]), own[numbers == fold]) for fold in range(folds)]
        cells.append(Cell(SINGLE_DOMAIN, name, name, tests))
    if len(domains) == 1:
        return splits, cells
    alone = {name: train_on(own) for name, own in domains.items()}
    for name, own in domains.items():
        others = np.concatenate([theirs for other, theirs in domains.items() if other != name])
        cells.append(Cell(MULTI_SOURCE, None, name, [(train_on(others), own)]))
    for name, own in domains.items():
        sources = (other for other in domains if other != name)
        cells += [Cell(SINGLE_SOURCE, source, name, [(alone[source], own)]) for source in sources]
    return splits, cells


def tested_by_split(cells: list[Cell], splits: int) -> list[np.ndarray]:
    """For each split, every document that tests it, in rising order."""
    parts: list[list[np.ndarray]] = [[] for _ in range(splits)]
    for cell in cells:
        for split, documents in cell.tests:
            parts[split].append(documents)
    return [np.sort(np.concatenate(own)) for own in parts]
