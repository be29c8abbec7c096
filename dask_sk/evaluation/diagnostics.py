"""Corpora that give a result, but probably not the one that was wanted."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from dask_sk.errors import CorpusWarning, InputError
from dask_sk.inference import Ngrams, show_ngrams
from dask_sk.messages import counted

if TYPE_CHECKING:
    from dask_sk.learn.learner import Fit

GROUPING_REMEDY = " Remove the repeats, or keep them together with --group-column."
_NOTABLE_SHARE = 0.05


def warn(message: str) -> None:
    warnings.warn(message, CorpusWarning, stacklevel=4)


def check_lengths(
    ngrams: Ngrams, training: np.ndarray, *others: np.ndarray, pad: bool = False
) -> None:
    """Refuse a corpus with no n-gram at all, and count the documents that have none.

    With ``pad`` the lengths include a space at each end, which the user never typed.
    """
    if training.max() < ngrams[0]:
        remedy = "Lower --ngrams." if training.max() else "Check the text column."
        raise InputError(
            f"Every document is shorter than the n-gram range {show_ngrams(ngrams)}: the longest "
            f"has {counted(max(training.max() - 2 * pad, 0), 'character')}. {remedy}"
        )
    lengths, least = np.concatenate([training, *others]), ngrams[0] - 2 * pad
    if short := np.count_nonzero(lengths < ngrams[0]):
        effect = "they have no n-gram, and their rows of the kernel are"
        effect = "it has no n-gram, and its row of the kernel is" if short == 1 else effect
        shorter = f" or shorter than {counted(least, 'character')}" * (least > 1)
        warn(
            f"{short:,} of {len(lengths):,} documents {'is' if short == 1 else 'are'} "
            f"empty{shorter}, so {effect} zero."
        )


def warn_of_unseen(
    unseen: int, tested: int, ngrams: Ngrams, known: int | None = None, is_fused: bool = False
) -> None:
    """Warn of documents with no known n-gram, unless `check_lengths` has ``known`` them."""
    notable = unseen >= _NOTABLE_SHARE * tested
    if not unseen or (known is not None and (unseen <= known or not notable)):
        return
    remedy = " Try --ngrams 1-3, or auto." if notable and ngrams[0] > 1 else ""
    effect = "its answer is only a guess" if unseen == 1 else "they all get the same label"
    warn(
        f"{unseen:,} of {counted(tested, 'document')} ({unseen / tested:.0%}) "
        f"{'shares' if unseen == 1 else 'share'} no n-gram with training at n = "
        f"{show_ngrams(ngrams)}, so {'the encoder alone answers' if is_fused else effect}.{remedy}"
    )


def check_scores(fit: "Fit") -> None:
    """Warn if even the documents that project furthest apart score alike."""
    ends = np.concatenate([fit.projections.argmin(axis=0), fit.projections.argmax(axis=0)])
    # A model's weights are float32, in which smaller projections vanish.
    kept = fit.projections[ends] * (np.abs(fit.projections[ends]) >= np.finfo("f4").tiny)
    if ((scores := fit.rule.scores(kept)) == scores[0]).all():
        warn(
            "The model gives every training document the same scores, so it has learnt nothing. "
            f"Lower --alpha, which is {fit.setting.alpha:g}, or check that the texts and their "
            "labels differ."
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
