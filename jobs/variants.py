"""The subsumption experiments' stage. Each SVM is one task."""

from functools import partial

import numpy as np

from dask_sk.jobs.cache import Cache
from dask_sk.jobs.runner import Runner
from dask_sk.storage.presence import StoredPresence, stored_presence
from dask_sk.storage.store import Store
from dask_sk.subsumption.experiments import Outcome, Variant, choose_features, classify
from dask_sk.subsumption.selection import Selection


def cross_validate(
    runner: Runner,
    store: Store,
    whole: Selection,
    classes: np.ndarray,
    folds: np.ndarray,
    min_df: int,
    variants: list[Variant],
) -> dict[Variant, Outcome]:
    """Run every variant on every fold. Document d is tested in the fold `folds[d]`."""
    predicted = np.empty((len(variants), len(classes)), classes.dtype)
    features = np.empty((len(variants), folds.max() + 1))
    # Variants often share an SVM: nothing subsumes a unigram, and a large N selects everything.
    sharing: dict[tuple[int, bytes], list[int]] = {}
    for fold in range(folds.max() + 1):
        for i, kept in enumerate(choose_features(whole, classes, folds == fold, min_df, variants)):
            features[i, fold] = kept.sum()
            sharing.setdefault((fold, np.packbits(kept).tobytes()), []).append(i)

    runner.check_workers_see(store.folder)
    with (
        stored_presence(store, whole.presence) as presence,
        runner.progress.stage("experiments", len(sharing)),
    ):
        tasks = (partial(_classify, presence, classes, folds == k, bits) for k, bits in sharing)
        answers = runner.run_sharing("experiments", tasks, 4)
        for answer, ((fold, _), rows) in zip(answers, sharing.items(), strict=True):
            predicted[np.ix_(rows, folds == fold)] = answer
            runner.progress.advance()
    return dict(zip(variants, map(Outcome, predicted, features.mean(axis=1).tolist()), strict=True))


def _classify(
    presence: StoredPresence, classes: np.ndarray, test: np.ndarray, bits: bytes, cache: Cache
) -> np.ndarray:
    kept = np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8)))
    return classify(cache.once("presence", presence.read)[:, kept], classes, test)
