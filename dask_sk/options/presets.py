"""The settings that a job takes where the user gave none.

The fields of the option groups default to the paper's settings, so that preset changes nothing.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

from dask_sk.inference import FeatureMap
from dask_sk.inference.text import Preparation
from dask_sk.options.groups import (
    DEFAULT,
    LEARNT,
    PAPER,
    KernelOptions,
    LearningOptions,
    word_settings,
)

NGRAMS, WEIGHTING, MIN_DF, ALPHA = (1, 8), "nb-idf", 2, 0.5
# On sequences the SVM is no more accurate than ridge, and takes four times the passes.
SEQUENCE_LEARNER, SEQUENCE_ALPHA = "ridge", 1.0
# With fewer documents than this, one may be all that there is of its kind, and needs its n-grams.
FEW_DOCUMENTS = 100
# With more characters than this, the commonest n-grams cost more than they say.
MANY_CHARACTERS, MIN_WEIGHT = 10_000_000, 1.0


class Made(NamedTuple):
    """How a store was made."""

    preset: str
    preparation: Preparation
    kernels: Sequence[FeatureMap]


def chosen(kernel: KernelOptions, learning: LearningOptions, store: Made | None) -> str:
    """The preset that was given, or else that of KDA, or else the store's."""
    asks_for_kda = learning.learner == "kda" or (not learning.learner and "rule" in learning.given)
    return kernel.preset or (PAPER if asks_for_kda else store.preset if store else DEFAULT)


def default_kernel(kernel: KernelOptions) -> KernelOptions:
    """The default preset's features, but for those that were given or that do not go with them."""
    values: dict[str, Any] = {"ngrams": NGRAMS, "weighting": WEIGHTING, "min_df": MIN_DF}
    if not kernel.may_be_weighted:
        values = {name: value for name, value in values.items() if name not in LEARNT}
    return kernel.unless_given(**values, pad=True, fold=kernel.lowercase)


def default_learning(
    learning: LearningOptions, task: str, kernel: KernelOptions
) -> LearningOptions:
    has_labels = task != "regress"
    usual = "svm" if has_labels else "ridge", ALPHA
    learner, alpha = (SEQUENCE_LEARNER, SEQUENCE_ALPHA) if kernel.nucleotides else usual
    if not (learning.learner or learning.auto or "rule" in learning.given):
        learning = replace(learning, learner=learner)
    return learning.unless_given(alpha=alpha, calibrate=has_labels)


def prepared_as(kernel: KernelOptions, store: Made) -> KernelOptions:
    """The options, with the store's preparation of texts."""
    return kernel.unless_given(**asdict(store.preparation))


def as_stored(kernel: KernelOptions, store: Made) -> KernelOptions:
    """The options, with the store's preparation and, under the paper's preset, its kernel.

    A range that is given asks for a kernel of its own. Of several stored ones, the paper's is
    preferred, and then the first.
    """
    kernel = prepared_as(kernel, store)
    if store.preset != PAPER or "ngrams" in kernel.given:
        return kernel
    stored = [(features.name, features.ngrams) for features in store.kernels]
    # Another kind of kernel has parameters that cannot go with those that were given.
    alike = [f for f in store.kernels if "kernels" not in kernel.given or f.family == kernel.family]
    for options in (kernel, *map(partial(with_kernel_of, kernel), alike)):
        plain = vars(options) | {"kernel": options.kernels[0]}
        if (FeatureMap.from_plain(plain).name, options.ngrams) in stored:
            return options
    return kernel


def with_kernel_of(kernel: KernelOptions, features: FeatureMap) -> KernelOptions:
    """The options, with this kernel and its parameters where none were given."""
    words = word_settings(features)
    return kernel.unless_given(kernels=(features.kernel,), ngrams=features.ngrams, **words)


def for_corpus(kernel: KernelOptions, documents: float, characters: float) -> KernelOptions:
    """The options, with the defaults that depend on the corpus's size."""
    if kernel.preset != DEFAULT:
        return kernel
    if documents < FEW_DOCUMENTS:
        kernel = kernel.unless_given(min_df=1)
    if characters > MANY_CHARACTERS and kernel.weighting == WEIGHTING:
        kernel = kernel.unless_given(min_weight=MIN_WEIGHT)
    return kernel
