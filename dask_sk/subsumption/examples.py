"""Sentences that show features in use."""

import re
from itertools import groupby

import numpy as np
from numpy import ndarray

from dask_sk.subsumption.features import Features, renumbered
from dask_sk.subsumption.occurrences import FeatureSource
from dask_sk.subsumption.scanner import scan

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
