"""Corpora that give a result, but probably not the one that was wanted."""

import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dask_sk.errors import CorpusWarning, InputError
from dask_sk.inference import FeatureMap, GappedMap, show_ngrams
from dask_sk.inference.gapped import krawtchouk
from dask_sk.messages import counted

if TYPE_CHECKING:
    from dask_sk.learn.learner import Fit

GROUPING_REMEDY = " Remove the repeats, or keep them together with --group-column."
_NOTABLE_SHARE = 0.05
# A genome's words are uneven, so its least eigenvalue is about so many times random sequences'.
_UNEVENNESS = 10


class _Terms(NamedTuple):
    """How messages speak of a kernel's features."""

    feature: str
    letter: str
    flag: str  # that sets their length
    size: str
    shared: str  # what a new document should have
    if_unseen: str  # a sentence for when many have none
    skipped: str = ""  # a sentence on what is no feature


def _terms(features: FeatureMap) -> _Terms:
    if isinstance(features, GappedMap):
        size = f"the word length of {features.length}"
        shared = f"word of {features.length} bases with the model"
        skipped = " Words that hold an N are skipped."
        return _Terms("word", "base", "--word-length", size, shared, skipped, skipped)
    shown, remedy = show_ngrams(features.ngrams), " Try --ngrams 1-3, or auto."
    size, shared = f"the n-gram range {shown}", f"n-gram with training at n = {shown}"
    return _Terms("n-gram", "character", "--ngrams", size, shared, remedy * (1 not in features.ns))


def warn(message: str) -> None:
    warnings.warn(message, CorpusWarning, stacklevel=4)


def check_lengths(features: FeatureMap, training: np.ndarray, *others: np.ndarray) -> None:
    """Refuse a corpus with no feature at all, and count the documents that have none.

    The lengths include any space at each end, which the user never typed.
    """
    terms, least, padding = _terms(features), features.ngrams[0], features.preparation.padding
    if training.max() < least:
        remedy = f"Lower {terms.flag}." if training.max() else "Check the text column."
        raise InputError(
            f"Every document is shorter than {terms.size}: the longest has "
            f"{counted(max(training.max() - padding, 0), terms.letter)}. {remedy}"
        )
    lengths, typed = np.concatenate([training, *others]), least - padding
    if short := np.count_nonzero(lengths < least):
        effect = f"they have no {terms.feature}, and their rows of the kernel are"
        if short == 1:
            effect = f"it has no {terms.feature}, and its row of the kernel is"
        shorter = f" or shorter than {counted(typed, terms.letter)}" * (typed > 1)
        warn(
            f"{short:,} of {len(lengths):,} documents {'is' if short == 1 else 'are'} "
            f"empty{shorter}, so {effect} zero."
        )


def warn_of_unseen(
    unseen: int, tested: int, features: FeatureMap, known: int | None = None, is_fused: bool = False
) -> None:
    """Warn of documents with no known feature, unless `check_lengths` has ``known`` them."""
    notable, terms = unseen >= _NOTABLE_SHARE * tested, _terms(features)
    if not unseen or (known is not None and (unseen <= known or not notable)):
        return
    effect = "its answer is only a guess" if unseen == 1 else "they all get the same label"
    warn(
        f"{unseen:,} of {counted(tested, 'document')} ({unseen / tested:.0%}) "
        f"{'shares' if unseen == 1 else 'share'} no {terms.shared}, so "
        f"{'the encoder alone answers' if is_fused else effect}.{terms.if_unseen * notable}"
    )


def check_cut(features: FeatureMap, documents: int, alpha: float) -> None:
    """Warn if a gapped kernel's cut at ``d`` may give it an eigenvalue below ``-alpha``."""
    if not isinstance(features, GappedMap):
        return
    length, weights = features.length, features.weights
    least = min(weights @ krawtchouk(length)[: len(weights)]) / weights[0] / 4**length
    if (depth := -least * _UNEVENNESS * documents * (2 - features.single_strand)) > alpha:
        warn(
            f"With {documents:,} documents, the cut at --mismatches {features.mismatches} may give "
            f"the kernel eigenvalues as low as {-depth:.2g}, and alpha is only {alpha:g}, so the "
            "solve may be slow or its model poor. Raise --mismatches, --word-length or --alpha."
        )


def check_scores(fit: "Fit", features: FeatureMap) -> None:
    """Warn if even the documents that project furthest apart score alike."""
    ends = np.concatenate([fit.projections.argmin(axis=0), fit.projections.argmax(axis=0)])
    # A model's weights are float32, in which smaller projections vanish.
    kept = fit.projections[ends] * (np.abs(fit.projections[ends]) >= np.finfo("f4").tiny)
    if ((scores := fit.rule.scores(kept)) == scores[0]).all():
        warn(
            "The model gives every training document the same scores, so it has learnt nothing. "
            f"Lower --alpha, which is {fit.setting.alpha:g}, or check that the texts and their "
            f"labels differ.{_terms(features).skipped}"
        )


def count_repeats(fingerprints: np.ndarray, training: np.ndarray) -> int:
    """How many texts are also among the training ones."""
    return int(np.isin(fingerprints, training).sum())


def count_fold_repeats(fingerprints: np.ndarray, folds: np.ndarray) -> int:
    """How many texts are also in another fold."""
    tests = (folds == fold for fold in range(folds.max() + 1))
    return sum(count_repeats(fingerprints[test], fingerprints[~test]) for test in tests)


def warn_of_repeats(repeats: int, tested: int, where: str = "", remedy: str = "") -> None:
    if repeats:
        warn(
            f"{repeats:,} of {counted(tested, 'test document')} ({repeats / tested:.1%}){where} "
            f"also occur{'s' * (repeats == 1)} in training, which flatters the accuracy.{remedy}"
        )
