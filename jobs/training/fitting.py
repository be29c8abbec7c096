"""From a training set to a model: the steps that train, evaluate and the estimators share."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from statistics import mode
from typing import Any, TypeVar

import numpy as np

from dask_sk.errors import DamagedError, MissingFileError
from dask_sk.evaluation.diagnostics import check_cut, check_scores
from dask_sk.evaluation.folds import inner_folds
from dask_sk.evaluation.training import Trainer
from dask_sk.inference import EncoderName, FeatureMap, ModelHeader, show_ngrams
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import Embedding
from dask_sk.jobs.forms.fusion import Fusion
from dask_sk.jobs.planning.plan import plan_job
from dask_sk.jobs.planning.workload import workload_of
from dask_sk.jobs.prediction.projecting import project_corpus
from dask_sk.jobs.reading import TrainingSet
from dask_sk.jobs.runtime.session import Session
from dask_sk.jobs.training.embedding import embed, store_vectors
from dask_sk.jobs.training.weighing import Weigher
from dask_sk.jobs.training.weights import StoredWeights
from dask_sk.learn.encoder import find_encoder, load_encoder
from dask_sk.learn.learner import Fit, Setting
from dask_sk.learn.splits import Split
from dask_sk.options.commands import ClassifierOptions
from dask_sk.options.declaring import flag_of
from dask_sk.options.groups import PAPER, LearningOptions, word_settings
from dask_sk.options.registry import TASKS
from dask_sk.results import Chosen, Fixed, Settings, Shrinking, Solved, Work
from dask_sk.solvers.operator import Operator
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.embeddings import Embeddings

T = TypeVar("T")
_ATTEMPTS = 3


def trainer_on(
    form: KernelForm,
    data: TrainingSet,
    options: LearningOptions,
    embeddings: Embeddings | None = None,
    features: FeatureMap | None = None,
) -> Trainer:
    """A trainer on one of a prepared form's feature maps, by default the first."""

    def operators(setting: Setting, splits: Sequence[Split]) -> Operator:
        chosen = setting.applied_to(features or form.options.feature_maps[0])
        operator = form.operator(chosen, splits)
        if embeddings and setting.share:
            operator.fuse(Fusion(embeddings, setting.share))
        return operator

    return Trainer(
        operators,
        form.solvers,
        # Equal texts have equal fingerprints already, which spares sorting a large corpus's.
        lambda: data.groups if data.given_groups else data.corpus.fingerprints,
        options,
        form.options,
        has_vectors=embeddings is not None,
        classes=data.classes.tolist(),
        characters=int(data.corpus.lengths.sum()),
    )


@dataclass(frozen=True)
class Training:
    """A training set whose kernel, and any embeddings, are in the store."""

    form: KernelForm
    data: TrainingSet
    options: LearningOptions
    work: Work
    embeddings: Embeddings | None
    encoder: EncoderName | None

    @classmethod
    def prepare(
        cls,
        session: Session,
        data: TrainingSet,
        options: ClassifierOptions,
        folds: int = 0,
        explains: bool = False,
        appends: bool = False,
    ) -> "Training":
        """Plan and store a kernel: to test on ``folds``, or else to make one model.

        If it ``appends``, the store has only the corpus's first documents.
        """
        options = options.for_corpus(data.corpus.lengths, data.split.weights)
        learning, embeddings = options.learning, None
        if learning.alpha != "auto":
            check_cut(options.kernel.feature_maps[0], len(data.corpus), learning.alpha)
        # An encoder that cannot be used is refused before any work.
        encoder = find_encoder(learning.embed, learning.embed_pooling) if learning.embed else None
        dimensions = 0 if data.vectors is None else data.vectors.shape[1]
        dimensions = load_encoder(encoder).dimensions if encoder else dimensions
        workload = workload_of(data.split, learning, options.planned, folds, bool(dimensions))
        needs = workload._replace(explains=explains), Embedding(dimensions, bool(encoder))
        plan = plan_job(session, options.planned, data.corpus, None, *needs, appends)
        work = plan.prepare(data.labels)
        if encoder:
            embeddings, work["partitions_embedded"] = embed(plan.form, encoder, dimensions)
        elif data.vectors is not None:
            embeddings = store_vectors(plan.form, data.vectors)
        return cls(plan.form, data, learning, work, embeddings, encoder)

    @property
    def trainer(self) -> Trainer:
        return trainer_on(self.form, self.data, self.options, self.embeddings)

    def on(self, split: Split) -> "Training":
        return replace(self, data=replace(self.data, split=split))

    def fit(self, setting: Setting | None = None, rehearses: bool = False) -> Fit:
        """Solve. Thresholds and probabilities are fitted to the model as it will be pruned."""
        is_pruned = self.options.max_features or self.options.max_size
        pruned = self.project_pruned if is_pruned else None
        trainer = replace(self.trainer, pruned=pruned, rehearses=rehearses)
        with self.form.session.progress.stage("solve"):
            fit = trainer.fit(self.data.split, setting)
        check_scores(fit, self.form.options.feature_maps[0])
        return fit

    def project_pruned(self, split: Split, fit: Fit, held: np.ndarray) -> np.ndarray:
        """The projections of the documents in a mask, by the pruned model of a split's fit."""
        corpus, vectors = self.data.corpus, self.data.vectors

        def project(weights: StoredWeights) -> np.ndarray:
            small = weights.shrunk(self.options)
            texts = map(corpus.text, np.flatnonzero(held).tolist())
            with ExitStack() as stack:
                # At once, so that the store never holds the weights of every fold.
                stack.callback(weights.session.store.folder.remove, weights.key)
                if small.is_whole:
                    return fit.projections_of(held)
                if vectors is not None:
                    return small.load().project(texts, vectors[held]).projections
                tested = stack.enter_context(Corpus(texts, corpus.preparation))
                return project_corpus(weights.session, small.save(), tested).projections

        return self.on(split).with_weights(fit, project)

    def weigher(self, fit: Fit) -> Weigher:
        share = fit.setting.share
        fusion = Fusion(self.embeddings, share) if self.embeddings and share else None
        return Weigher(self.form, self.data, fit, self.options, fusion, self.encoder)

    def with_weights(self, fit: Fit, use: Callable[[StoredWeights], T]) -> T:
        """``use`` a fit's weights while the store has them."""
        # An identical job deletes the weights as it ends, so they may have to be made again.
        for _ in range(_ATTEMPTS - 1):
            with suppress(DamagedError, MissingFileError):
                return use(self.weigher(fit).in_store())
        return use(self.weigher(fit).in_store())

    def describe(self, fits: Sequence[Fit]) -> Solved:
        """The settings that were used. Of tuned ones that differ between folds, the commonest."""
        settings = sorted((each.setting for each in fits), key=lambda each: each.ngrams)
        by_field = Setting(*map(mode, zip(*settings, strict=True)))
        usual = mode(settings) if self.options.auto else by_field
        kernel = self.form.options
        solved: Solved = {
            **self.work,
            "preset": kernel.preset or PAPER,
            "task": self.data.split.task,
            "kernel": kernel.kernels[0],
            **as_chosen(usual),
            **as_fixed(kernel.feature_maps[0], fits[0].rule.is_calibrated),
            "residual": max(each.residual for each in fits),
            "passes": self.form.passes,
        }
        if self.encoder:
            _name_encoder(solved, self.encoder)
        if self.options.auto:
            solved["auto_options"] = _flags_for(solved)
        return solved


def _flags_for(solved: Solved) -> str:
    """The flags that give these settings without a search."""
    used: Mapping[str, Any] = solved
    names = ["ngrams", "weighting"] * ("word_length" not in solved) + ["learner"]
    names += ["rule"] * (solved["rule"] != Setting().rule) + ["alpha"]
    names += ["embed_share"] * ("embed" in solved)
    # What the flags above would otherwise change.
    names += ["min_weight"] * bool(solved["min_weight"])
    names += ["preset"] * (solved["learner"] == "kda" and solved["preset"] != PAPER)
    return " ".join(f"{flag_of(name)} {used[name]}" for name in names)


def settings_of(header: ModelHeader) -> Settings:
    share, rule = header.options.get("embed_share", 0.0), header.options.get("rule", Setting().rule)
    features, learning = header.feature_map, (header.learner, rule, header.alpha)
    setting = Setting(features.ngrams, features.weighting, share, *learning)
    settings: Settings = {
        "task": header.rule.task,
        "kernel": features.kernel,
        **as_chosen(setting),
        **as_fixed(features, header.rule.is_calibrated),
    }
    if header.encoder:
        _name_encoder(settings, header.encoder)
    return settings


def _name_encoder(settings: Settings, encoder: EncoderName) -> None:
    settings["embed"], settings["embed_revision"] = encoder.name, encoder.revision or encoder.digest


def as_chosen(setting: Setting) -> Chosen:
    return {
        "ngrams": show_ngrams(setting.ngrams),
        "weighting": setting.weighting,
        "learner": setting.learner,
        "rule": setting.rule,
        "alpha": setting.alpha,
        "embed_share": setting.share,
    }


def as_fixed(features: FeatureMap, is_calibrated: bool) -> Fixed:
    fixed: Fixed = {
        "min_df": features.min_df,
        "min_weight": features.min_weight,
        "lowercase": features.preparation.lowercase,
        "fold": features.preparation.fold,
        "pad": features.preparation.pad,
        "calibrated": is_calibrated,
    }
    return fixed | word_settings(features)


def cost_of_shrinking(training: Training, setting: Setting) -> Shrinking:
    """Train again without a fifth of the documents, and test on those, whole and small."""
    data, task = training.data, TASKS[training.data.split.task]
    held = inner_folds(data.split, data.groups, training.options.seed) == 0
    fit = (training := training.on(data.split.without(held))).fit(setting)
    small = fit.rule.decide(training.project_pruned(training.data.split, fit, held))
    whole = (fit.unpruned_rule or fit.rule).decide(fit.projections_of(held))
    truth, classes = data.split.truth[held], data.classes.tolist()
    before, after = (task.summarise(truth, each, classes)[task.headline] for each in (whole, small))
    return Shrinking(measure=task.headline, documents=int(held.sum()), before=before, after=after)
