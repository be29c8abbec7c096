"""The subsumption experiments, beside the string-kernel classifier on the same folds."""

from dataclasses import dataclass

import numpy as np

from dask_sk.errors import InputError
from dask_sk.evaluation import cautions
from dask_sk.evaluation.answers import cross_validate
from dask_sk.jobs.planning.plan import Plan, plan_job
from dask_sk.jobs.planning.workload import workload_of
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.stages.fitting import trainer_on
from dask_sk.jobs.stages.reading import TrainingSet
from dask_sk.jobs.stages.variants import run_variants
from dask_sk.options.groups import FeatureOptions, KernelOptions, LearningOptions
from dask_sk.results import SubsumptionStudy
from dask_sk.storage.corpus import Corpus
from dask_sk.subsumption.experiments import Variant, feature_sets, list_variants
from dask_sk.subsumption.scores import VariantScorer
from dask_sk.subsumption.selection import Selection
from dask_sk.units import show_ngrams

_KERNEL, _LEARNING = KernelOptions(), LearningOptions()


@dataclass(frozen=True)
class Study:
    data: TrainingSet
    scorer: VariantScorer
    plan: Plan
    repeats: int

    def run(self, session: Session, whole: Selection, options: FeatureOptions) -> SubsumptionStudy:
        """``whole`` has the features of all the documents, from which each fold chooses."""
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
    corpus = session.enter_context(Corpus(data.corpus))
    if corpus.lengths.max() < _KERNEL.span[0]:
        raise InputError(
            f"The string kernel needs {_KERNEL.span[0]} characters, and the longest document "
            f"has {corpus.lengths.max()}. Check the text column, or leave out --study."
        )
    workload = workload_of(data.split, _LEARNING, _KERNEL, int(folds.max()) + 1)
    plan = plan_job(session, _KERNEL, corpus, workload=workload)
    plan.check()
    repeats = cautions.count_fold_repeats(corpus.fingerprints, folds)
    cautions.warn_of_repeats(repeats, len(corpus), remedy=cautions.GROUPING_REMEDY)
    return Study(data, scorer, plan, repeats)
