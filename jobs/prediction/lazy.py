"""Answering a dask Series of texts, lazily."""

import uuid
from collections.abc import Callable
from typing import Any

import dask
from numpy import ndarray


def map_texts(texts: Any, answer: Callable[[Any], ndarray], name: str, names: ndarray) -> Any:
    """The answers, with the texts' index and partitions.

    It is a Series called ``name``, or a frame of ``names`` where a text gets several values.
    """
    answerer = _Answerer(answer, name, names)
    # One task holds the model, so a worker fetches it once for all its partitions.
    shared = dask.delayed(answerer, name=f"model-{uuid.uuid4().hex}")
    meta = answerer.of(texts._meta)
    return texts.map_partitions(_answer, shared, meta=meta, enforce_metadata=False)


class _Answerer:
    def __init__(self, answer: Callable[[Any], ndarray], name: str, names: ndarray) -> None:
        self._answer, self._name, self._names = answer, name, names

    def of(self, texts: Any) -> Any:
        import pandas

        if (answers := self._answer(texts)).ndim > 1:
            return pandas.DataFrame(answers, texts.index, self._names)
        # From the classes, so that an empty partition has the type of the others.
        kind = pandas.Series(self._names).dtype if answers.dtype.kind in "OU" else answers.dtype
        return pandas.Series(answers, texts.index, kind, self._name)


def _answer(texts: Any, answerer: _Answerer) -> Any:
    return answerer.of(texts)
