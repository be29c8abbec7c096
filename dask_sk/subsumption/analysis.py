"""The paper's analysis: the specific features that say more than their general ones."""

from collections.abc import Callable

import numpy as np

from dask_sk.results import Phrase, TypeCount
from dask_sk.splits import Split
from dask_sk.subsumption.examples import Example
from dask_sk.subsumption.hierarchy import NODES
from dask_sk.subsumption.selection import Selection
from dask_sk.subsumption.traversal import best_generals


def rank_phrases(
    quote: Callable[..., list[Example]], labels: list[str], split: Split, selection: Selection
) -> list[Phrase]:
    """List the kept specific features, those furthest above their general ones first.

    ``quote`` gives examples, from the numbers of features and of the classes that they favour.
    """
    gain, features = selection.gain, selection.features
    best = best_generals(selection.links, gain, selection.alive)
    ranked = np.flatnonzero(selection.kept & (best >= 0))
    ranked = ranked[np.argsort(gain[best[ranked]] - gain[ranked], kind="stable")]

    specific, counts = features.take(ranked), selection.counts[ranked]
    favoured = (counts / split.sizes).argmax(axis=1)
    examples = quote(ranked, favoured)
    names, general_names = specific.names(), features.take(best[ranked]).names()
    return [
        Phrase(
            specific=names[i],
            type=NODES[specific.nodes[i]].name,
            gain=float(gain[feature]),
            general=general_names[i],
            general_gain=float(gain[best[feature]]),
            label=labels[favoured[i]],
            documents=int(counts[i].sum()),
            label_documents=int(counts[i, favoured[i]]),
            example=examples[i],
        )
        for i, feature in enumerate(ranked)
    ]


def count_types(selection: Selection) -> list[TypeCount]:
    nodes = selection.features.nodes
    found, kept = (np.bincount(n, minlength=len(NODES)) for n in (nodes, nodes[selection.kept]))
    counts = zip(NODES, found.tolist(), kept.tolist(), strict=True)
    return [TypeCount(type=node.name, features=n, kept=k) for node, n, k in counts if n]
