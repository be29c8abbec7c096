"""The subsumption experiments, beside the string-kernel classifier on the same folds."""

import numpy as np

from dask_sk.api import checks
from dask_sk.api.evaluate import GROUPING_REMEDY
from dask_sk.api.job import Documents, Job, Place, Result
from dask_sk.core import settings as kernel_settings
from dask_sk.core.splits import outer_folds, without
from dask_sk.core.training import Trainer
from dask_sk.errors import InputError
from dask_sk.jobs.plan import Order
from dask_sk.jobs.variants import cross_validate
from dask_sk.storage.corpus import Corpus
from dask_sk.subsumption.experiments import Variant, feature_sets, list_variants
from dask_sk.subsumption.scores import Scorer
from dask_sk.subsumption.selection import Selection
from dask_sk.subsumption.settings import Settings

_KERNEL = kernel_settings.Settings()


class Study:
    """Making one checks the folds and plans the kernel, so that a refusal precedes the parsing."""

    def __init__(
        self,
        job: Job,
        store: Place | None,
        data: Documents,
        texts: list[str],
        folds: int,
        seed: int,
    ) -> None:
        (names, classes), self._groups = data.classes(), data.linked()
        numbers = outer_folds(classes, self._groups if data.groups else None, folds, seed)
        self._scorer = Scorer(names.tolist(), classes, numbers)
        self._tests = [numbers == fold for fold in range(folds)]
        if any(len(np.unique(classes[~test])) < 2 for test in self._tests):
            raise InputError(
                "One fold leaves only one class to train on. Add documents or groups of the "
                f"class {self._scorer.rarest!r}, or leave out --study."
            )
        corpus = job.enter_context(Corpus(texts))
        if corpus.lengths.max() < _KERNEL.span[0]:
            raise InputError(
                f"The string kernel needs {_KERNEL.span[0]} characters, and the longest document "
                f"has {corpus.lengths.max()}. Check the text column, or leave out --study."
            )
        self._workspace = job.workspace(store)
        self._plan = self._workspace.plan(corpus, Order.for_training(_KERNEL, "auto", None))
        self._plan.check(self._workspace.store)
        prints = corpus.fingerprints
        self._repeats = sum(checks.count_repeats(prints[t], prints[~t]) for t in self._tests)
        checks.warn_of_repeats(self._repeats, len(texts), remedy=GROUPING_REMEDY)

    def run(self, whole: Selection, settings: Settings) -> Result:
        """``whole`` has the features of all the documents, from which each fold chooses."""
        scorer, workspace = self._scorer, self._workspace
        # First, because it writes the manifest, without which a killed job would leave no store.
        by_kernel = self._by_string_kernel()
        sets = feature_sets(settings.ngrams, settings.patterns)
        variants = list_variants(sets, settings.delta)
        where = workspace.cluster.runner(), workspace.store
        outcomes = cross_validate(
            *where, whole, scorer.classes, scorer.folds, settings.min_df, variants
        )
        rows = [scorer.row(variant, outcomes) for variant in variants]
        return {
            "f_measure_class": scorer.rarest,
            "feature_sets": [row for row in rows if row["top_n"] is None],
            "selection": [row for row in rows if row["top_n"] is not None],
            "string_kernel": {
                "kernel": _KERNEL.kernel,
                "ngrams": kernel_settings.show_ngrams(_KERNEL.span),
                "alpha": _KERNEL.alpha,
                **scorer.score(by_kernel, outcomes[Variant(sets[-1])].predicted),
            },
            "test_documents_in_training": self._repeats,
        }

    def _by_string_kernel(self) -> np.ndarray:
        workspace, classes = self._workspace, self._scorer.classes
        workspace.build(self._plan)
        gram = workspace.gram(self._plan, _KERNEL.kernel)
        trainer = Trainer(gram, _KERNEL, len(self._scorer.labels), self._groups)
        predicted = np.empty_like(classes)
        with workspace.progress.stage("solve"):
            for fold, fitted in trainer.fit_each([without(classes, test) for test in self._tests]):
                test = self._tests[fold]
                predicted[test] = fitted.rule.classify(fitted.projections[test])
        return predicted
