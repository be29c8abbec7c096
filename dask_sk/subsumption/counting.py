"""Subsumption's features, counted through the store, so that no process holds the corpus."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse

from dask_sk.inference import Ngrams
from dask_sk.inference.text import bounds, unpack
from dask_sk.jobs.reading import TrainingSet
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.groups import FeatureOptions
from dask_sk.storage.bundles import read_pieces, write_bundle
from dask_sk.storage.store import Store
from dask_sk.subsumption import tallies
from dask_sk.subsumption.features import Features, FeatureSource, match_features
from dask_sk.subsumption.phrases import Example, find_examples
from dask_sk.subsumption.stop_words import stop_list
from dask_sk.subsumption.store import ParseIndex
from dask_sk.subsumption.tokens import tokenize

PARTITION_DOCUMENTS, PARTITION_CHARACTERS = 100_000, 2_000_000
# Up to this many, starting workers would cost more than it saves.
SMALL_PARTITIONS = 20


class _Known(NamedTuple):
    """The vocabulary, wrapped: dask would send a plain dict item by item, which takes seconds."""

    numbers: dict[str, int]
    stop_words: frozenset[str]


@dataclass(frozen=True)
class _Piece:
    """A partition of the corpus, with all that a task needs to know of it."""

    store: Store
    first: int
    classes: ndarray
    ngrams: Ngrams
    parses: ParseIndex | None

    def texts(self) -> list[str]:
        return unpack(self.store.read(f"texts/{self.first}").tobytes())

    @property
    def tallies_key(self) -> str:
        return f"tallies/{self.first}"

    def source(self, texts: list[str], among: Any = slice(None)) -> FeatureSource:
        matches = self.parses.of(among).matches() if self.parses else None
        return FeatureSource(tokenize(texts), self.ngrams, matches)


@dataclass(frozen=True)
class CountedCorpus:
    """The features that pass the cut-offs, and each class's documents that have each."""

    session: Session
    pieces: list[_Piece]
    features: Features
    counts: ndarray
    firsts: ndarray

    def examples(self, chosen: ndarray, favoured: ndarray) -> list[Example]:
        """Quote these features' first occurrences in their favoured classes."""
        documents = self.firsts[chosen, favoured]
        order = documents.argsort(kind="stable")
        runs = np.split(order, documents[order].searchsorted([p.first for p in self.pieces[1:]]))
        wanted = (
            (piece, np.unique(documents[run]), self.features.take(chosen[run]), favoured[run])
            for piece, run in zip(self.pieces, runs, strict=True)
            if len(run)
        )
        found = list(chain.from_iterable(self.session.graph().map("quote", _quote, wanted)))
        return [found[at] for at in order.argsort()]

    def presence(self) -> sparse.csr_array:
        """The (documents, features) matrix, which is as large as the corpus."""
        parts = _with_shared(self.session, "presence", _presence, self.pieces, self.features)
        return sparse.vstack(list(parts), format="csr")


def count_corpus(
    session: Session,
    store: Store,
    data: TrainingSet,
    options: FeatureOptions,
    parses: ParseIndex | None,
) -> CountedCorpus:
    """Count a corpus's features. ``store`` holds the texts and tallies while they are used."""
    corpus, pieces = data.corpus, []
    for start, stop in bounds(corpus.lengths, PARTITION_DOCUMENTS, characters=PARTITION_CHARACTERS):
        store.write(f"texts/{start}", np.frombuffer(corpus.read(start, stop), np.uint8))
        span = slice(start, stop)
        ours = parses.of(span) if parses else None
        pieces.append(_Piece(store, start, data.split.labels[span], options.ngrams, ours))
    if len(pieces) <= SMALL_PARTITIONS or not session.shares_store:
        session = session.here()
    session.check_workers_see(store.folder)
    with session.progress.stage("subsume", 3 * len(pieces)):
        words = Counter[str]()
        for some in session.graph().map("words", _count_words, pieces, ahead=2):
            words.update(some)
            session.progress.advance()
        vocabulary = sorted(word for word, count in words.items() if count >= options.min_df)
        known = _Known({w: at for at, w in enumerate(vocabulary)}, stop_list(options.stop_words))
        for _ in _with_shared(session, "tally", partial(_tally, len(pieces)), pieces, known):
            session.progress.advance()
        keys, totals = [piece.tallies_key for piece in pieces], []
        add_up = partial(_add_up, store, keys, len(data.classes), options.min_df)
        for each in session.graph().map("add", add_up, range(len(pieces))):
            totals.append(each)
            session.progress.advance()
    return CountedCorpus(session, pieces, *tallies.joined(totals, vocabulary))


def _with_shared(
    session: Session, name: str, function: Callable, pieces: list[_Piece], value: Any
) -> Iterator[Any]:
    graph = session.graph()
    after = [graph.share(f"for-{name}", value)]
    return graph.compute(graph.task((name, p.first), function, p, after=after) for p in pieces)


def _count_words(piece: _Piece) -> Counter[str]:
    return tallies.count_words(tokenize(piece.texts()))


def _tally(ranges: int, piece: _Piece, known: _Known) -> None:
    found = tallies.tally(piece.source(piece.texts()), piece.classes, piece.first, *known)
    rows, edges = tallies.dealt(found, ranges)
    write_bundle(piece.store, piece.tallies_key, rows.ravel(), edges * tallies.WIDTH)


def _add_up(store: Store, keys: list[str], classes: int, min_df: int, at: int) -> tallies.Totals:
    rows = read_pieces(store, keys, range(at, at + 1), np.int32)[0]
    return tallies.add_up(rows.reshape(-1, tallies.WIDTH), classes, min_df)


def _quote(wanted: tuple[_Piece, ndarray, Features, ndarray]) -> list[Example]:
    piece, documents, features, favoured = wanted
    texts = list(map(piece.texts().__getitem__, among := documents - piece.first))
    source = piece.source(texts, among)
    return find_examples(texts, source, piece.classes[among], features, favoured)


def _presence(piece: _Piece, features: Features) -> sparse.csr_array:
    return match_features(piece.source(piece.texts()), features)
