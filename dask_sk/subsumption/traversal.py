"""Representational and behavioural subsumption."""

from typing import NamedTuple

import numpy as np

from dask_sk.subsumption.features import Features
from dask_sk.subsumption.gain import DECIMALS
from dask_sk.subsumption.hierarchy import generalisations


class Links(NamedTuple):
    """Feature `general[i]` representationally subsumes feature `specific[i]`."""

    general: np.ndarray
    specific: np.ndarray


def find_links(features: Features) -> list[Links]:
    """Look up each feature's few generalisations. The links are listed from the top down."""
    links = []
    for node in np.unique(features.nodes).tolist():
        specific, words = features.of_node(node)
        for ancestor, slots in generalisations(node):
            general = features.find(ancestor, words[:, slots])
            links.append(Links(general[general >= 0], specific[general >= 0]))
    return links


def survivors(
    links: list[Links], gain: np.ndarray, candidates: np.ndarray, delta: float | None
) -> np.ndarray:
    """Mark the candidates B that no surviving A subsumes with gain(A) >= gain(B) - delta."""
    if delta is None:
        return candidates
    alive = candidates.copy()
    for general, specific in links:
        advantage = (gain[specific] - gain[general]).round(DECIMALS)
        alive[specific[alive[general] & (advantage <= delta)]] = False
    return alive


def best_generals(links: list[Links], gain: np.ndarray, alive: np.ndarray) -> np.ndarray:
    """Give each feature's surviving generalisation of highest gain, or -1 where it has none."""
    best = np.full(len(gain), -1)
    for general, specific in links:
        better = alive[general] & ((best[specific] < 0) | (gain[general] > gain[best[specific]]))
        best[specific[better]] = general[better]
    return best
