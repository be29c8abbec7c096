"""The subsumption experiments, beside the string-kernel classifier on the same folds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from dask_sk.errors import InputError
from dask_sk.evaluation import diagnostics
from dask_sk.evaluation.answers import cross_validate
from dask_sk.inference import show_ngrams
from dask_sk.jobs.planning.plan import Plan, plan_job
from dask_sk.jobs.planning.workload import workload_of
from dask_sk.jobs.reading import TrainingSet
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.fitting import trainer_on
from dask_sk.options.groups import FeatureOptions, KernelOptions, LearningOptions
from dask_sk.results import SubsumptionStudy
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.store import Store
from dask_sk.storage.work import passing
from dask_sk.subsumption.experiments import (
    Outcome,
    Variant,
    VariantScorer,
    choose_features,
    classify,
    feature_sets,
    list_variants,
)
from dask_sk.subsumption.selection import Selection

_KERNEL, _LEARNING = KernelOptions(), LearningOptions()


@dataclass(frozen=True)
class Study:
    data: TrainingSet
    scorer: VariantScorer
    plan: Plan
    repeats: int

    def run(self, session: Session, whole: Selection, options: FeatureOptions) -> SubsumptionStudy:
        """Run the experiments. Each fold chooses among the ``whole`` corpus's features."""
        scorer = self.scorer
        # First, because it writes the manifest, without which a killed job would leave no store.
        self.plan.prepare()
        with session.progress.stage("solve"):
            trainer = trainer_on(self.plan.form, self.data, _LEARNING)
            splits = [self.data.split.without(scorer.folds == k) for k in np.unique(scorer.folds)]
            by_kernel = cross_validate(trainer, splits, scorer.folds)[0].predicted
        sets = feature_sets(options.ngrams, bool(options.patterns))
        variants = list_variants(sets, options.delta)
        outcomes = run_variants(session, whole, scorer, options.min_df, variants)
        rows = [scorer.row(variant, outcomes) for variant in variants]
        return {
            "f_measure_class": scorer.rarest,
            "feature_sets": [row for row in rows if row["top_n"] is None],
            "selection": [row for row in rows if row["top_n"] is not None],
            "string_kernel": {
                "kernel": _KERNEL.kernels[0],
                "ngrams": show_ngrams(_KERNEL.span),
                "alpha": _LEARNING.alpha,
                **scorer.score(by_kernel, outcomes[Variant(sets[-1])].predicted),
            },
            "test_documents_in_training": self.repeats,
        }


def plan_study(session: Session, data: TrainingSet, folds: np.ndarray) -> Study:
    """Check the folds and plan the kernel, so that a refusal precedes the parsing."""
    scorer = VariantScorer(data.classes.tolist(), data.split.labels, folds)
    if any(np.count_nonzero(data.split.without(folds == k).sizes) < 2 for k in np.unique(folds)):
        raise InputError(
            "One fold leaves only one class to train on. Add documents or groups of the "
            f"class {scorer.rarest!r}, or leave out --study."
        )
    corpus = session.enter_context(Corpus(data.corpus, _KERNEL.preparation))
    if corpus.lengths.max() < _KERNEL.span[0]:
        raise InputError(
            f"The string kernel needs {_KERNEL.span[0]} characters, and the longest document "
            f"has {corpus.lengths.max()}. Check the text column, or leave out --study."
        )
    workload = workload_of(data.split, _LEARNING, _KERNEL, int(folds.max()) + 1)
    plan = plan_job(session, _KERNEL, corpus, workload=workload)
    plan.check()
    repeats = diagnostics.count_fold_repeats(corpus.fingerprints, folds)
    diagnostics.warn_of_repeats(repeats, len(corpus), remedy=diagnostics.GROUPING_REMEDY)
    return Study(data, scorer, plan, repeats)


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


@contextmanager
def stored_presence(store: Store, presence: sparse.csr_array) -> Iterator[partial]:
    """Store a matrix for a while, and give the function that reads it on any worker."""
    with passing(store) as part:
        part.write_all(["columns", "starts"], [presence.indices, presence.indptr])
        yield partial(_read, part, presence.shape)


def _read(store: Store, shape: tuple[int, int]) -> sparse.csr_array:
    columns, starts = store.read("columns"), store.read("starts")
    return sparse.csr_array((np.ones(len(columns), bool), columns, starts), shape)
