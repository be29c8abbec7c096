"""The subsumption experiments' stage. Each SVM is one task."""

from functools import partial

import numpy as np

from dask_sk.jobs.runtime.session import Session
from dask_sk.storage.presence import stored_presence
from dask_sk.subsumption.experiments import Outcome, Variant, choose_features, classify
from dask_sk.subsumption.scores import VariantScorer
from dask_sk.subsumption.selection import Selection


def run_variants(
    session: Session, whole: Selection, scorer: VariantScorer, min_df: int, variants: list[Variant]
) -> dict[Variant, Outcome]:
    """Run every variant on each of the scorer's folds."""
    classes, folds = scorer.classes, scorer.folds
    predicted = np.empty((len(variants), len(classes)), classes.dtype)
    features = np.empty((len(variants), folds.max() + 1))
    # Variants often share an SVM: nothing subsumes a unigram, and a large N selects everything.
    sharing: dict[tuple[int, bytes], list[int]] = {}
    for fold in range(folds.max() + 1):
        for i, kept in enumerate(choose_features(whole, classes, folds == fold, min_df, variants)):
            features[i, fold] = kept.sum()
            sharing.setdefault((fold, np.packbits(kept).tobytes()), []).append(i)

    session.check_workers_see(session.store.folder)
    with stored_presence(session.store, whole.presence) as read:
        graph = session.graph()
        task = partial(_classify, partial(graph.cache.once, "presence", read), scorer)
        results = graph.map("experiments", task, sharing, ahead=4)
        answers = session.progress.gather("experiments", results, len(sharing))
    for answer, ((fold, _), rows) in zip(answers, sharing.items(), strict=True):
        predicted[np.ix_(rows, folds == fold)] = answer
    return dict(zip(variants, map(Outcome, predicted, features.mean(axis=1).tolist()), strict=True))


def _classify(presence: partial, scorer: VariantScorer, svm: tuple[int, bytes]) -> np.ndarray:
    fold, kept = svm[0], np.flatnonzero(np.unpackbits(np.frombuffer(svm[1], np.uint8)))
    return classify(presence()[:, kept], scorer.classes, scorer.folds == fold)
