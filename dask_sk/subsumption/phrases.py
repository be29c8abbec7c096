"""The specific features that say more than their general ones, and sentences that show them."""

import re
from collections.abc import Callable
from itertools import groupby

import numpy as np
from numpy import ndarray

from dask_sk.learn.splits import Split
from dask_sk.results import Phrase, TypeCount
from dask_sk.subsumption.features import Features, FeatureSource, renumbered
from dask_sk.subsumption.hierarchy import NODES
from dask_sk.subsumption.scanner import scan
from dask_sk.subsumption.selection import Selection, best_generals

CONTEXT_CHARACTERS = 160
SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s|(?<=[.!?][\"”)])\s|(?<=[。！？])|<br\s*/?>")
Example = dict[str, str]  # a sentence, cut on both sides of a feature


def find_examples(
    texts: list[str],
    source: FeatureSource,
    classes: ndarray,
    features: Features,
    favoured: ndarray,
) -> list[Example]:
    """Quote each feature's first occurrence in a document of its favoured class."""
    places = _first_places(source, classes, features, favoured)
    examples = {}
    # One document often serves many features, and is then tokenised only once.
    for document, group in groupby(sorted(places), key=lambda place: place[0]):
        text = texts[document]
        tokens = scan(text)
        for _, first, last, feature in group:
            examples[feature] = _sentence(text, tokens.starts[first], tokens.ends[last])
    return [examples[feature] for feature in range(len(features))]


def _first_places(
    source: FeatureSource, classes: ndarray, features: Features, favoured: ndarray
) -> list[list[int]]:
    """List [document, first token, last token, feature], counting tokens within the document."""
    starts = source.tokens.starts
    places = []
    for found in renumbered(source, features):
        numbers = features.find(found.node, found.words)
        hits = np.flatnonzero(numbers >= 0)
        documents = np.searchsorted(starts, found.first[hits], side="right") - 1
        first, last = found.first[hits] - starts[documents], found.last[hits] - starts[documents]
        rows = np.column_stack([documents, first, last, numbers[hits]])
        rows = rows[classes[documents] == favoured[numbers[hits]]]
        places += rows[np.unique(rows[:, 3], return_index=True)[1]].tolist()
    return places


def _sentence(text: str, start: int, end: int) -> Example:
    before = SENTENCE_BREAK.split(text[max(start - CONTEXT_CHARACTERS, 0) : start])[-1]
    after = SENTENCE_BREAK.split(text[end : end + CONTEXT_CHARACTERS])[0]
    if len(before) == CONTEXT_CHARACTERS:
        before = "… " + before.split(" ", 1)[-1]
    if len(after) == CONTEXT_CHARACTERS:
        after = after.rsplit(" ", 1)[0] + " …"
    return {"before": before.lstrip(), "match": text[start:end], "after": after.rstrip()}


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
