import math
import random

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score
from subsumption.reference import ScaledSVM

from dask_sk import SubsumptionVectorizer
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.groups import FeatureOptions
from dask_sk.subsumption.experiments import (
    FeatureSet,
    Variant,
    VariantScorer,
    feature_sets,
    list_variants,
    paired_p,
)
from dask_sk.subsumption.features import FeatureSource
from dask_sk.subsumption.selection import select_features
from dask_sk.subsumption.study import run_variants
from dask_sk.subsumption.tokens import tokenize

MIN_DF = 3


def noisy_corpus(class_count):
    rng = random.Random(class_count)
    classes = np.arange(90) % class_count
    words = [f"w{i}" for i in range(12)]
    weights = [[1 + (i % class_count == c) for i in range(12)] for c in classes]
    return np.array([" ".join(rng.choices(words, own, k=12)) for own in weights]), classes


@pytest.mark.parametrize("class_count", [2, 3])
def test_each_fold_equals_a_pipeline_that_never_saw_its_test_documents(class_count, tmp_path):
    texts, classes = noisy_corpus(class_count)
    folds = np.arange(len(texts)) // 30
    variants = [
        Variant(FeatureSet(ngrams, False), delta, top_n)
        for ngrams in [(1, 1), (1, 2)]
        for delta in [None, 0.002, 0.02]
        for top_n in [None, 10]
    ]
    source = FeatureSource(tokenize(texts), (1, 2))
    whole = select_features(source, classes, FeatureOptions(min_df=MIN_DF), frozenset())
    with Session(place=tmp_path) as session:
        outcomes = run_variants(
            session, whole, VariantScorer("abc", classes, folds), MIN_DF, variants
        )
    assert list(outcomes) == variants
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]

    for (features, delta, top_n), outcome in outcomes.items():
        sizes = []
        for test in (folds == fold for fold in range(3)):
            vectorizer = SubsumptionVectorizer(features.ngrams, False, delta, MIN_DF, top_n=top_n)
            training = vectorizer.fit_transform(texts[~test], classes[~test])
            svm = ScaledSVM()
            expected = svm.fit(training, classes[~test]).predict(vectorizer.transform(texts[test]))
            assert outcome.predicted[test].tolist() == expected.tolist()
            sizes.append(training.shape[1])
        assert outcome.features == pytest.approx(np.mean(sizes))


@pytest.mark.parametrize(
    ("ngrams", "patterns", "expected"),
    [
        ((1, 2), True, ["1Gram", "1+2Gram", "1+EP", "1+2+EP"]),
        ((1, 1), True, ["1Gram", "1+EP"]),
        ((2, 4), False, ["2Gram", "2+3+4Gram"]),
    ],
)
def test_the_feature_sets(ngrams, patterns, expected):
    assert list(map(str, feature_sets(ngrams, patterns))) == expected


def test_the_chosen_delta_joins_the_papers_and_draws_the_curve():
    variants = list_variants(feature_sets((1, 2), True), 0.01)
    assert {v.delta for v in variants if not v.top_n} == {None, 0.0005, 0.001, 0.002, 0.01}
    assert {(str(v.features), v.delta, v.top_n) for v in variants if v.top_n} == {
        ("1+2+EP", delta, 1000 * k) for delta in (None, 0.01) for k in range(1, 11)
    }


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    classes, predicted = rng.choice(3, (2, 90), p=[0.6, 0.1, 0.3])
    folds = np.arange(90) % 3
    score = VariantScorer(["a", "b", "c"], classes, folds).score(predicted, None)
    assert score == {
        "accuracy": pytest.approx(accuracy_score(classes, predicted)),
        "f_measure": pytest.approx(f1_score(classes, predicted, average=None)[1]),
        "macro_f1": pytest.approx(f1_score(classes, predicted, average="macro")),
        "fold_accuracies": pytest.approx(
            [accuracy_score(classes[k::3], predicted[k::3]) for k in range(3)]
        ),
        "p_value": None,
    }


def test_the_paired_test_equals_the_closed_form_for_three_folds():
    first = np.array([0.81, 0.84, 0.80])
    # The differences have the mean 0.02 and the standard deviation 0.01.
    t = 0.02 / (0.01 / math.sqrt(3))
    assert paired_p(first, first - [0.01, 0.02, 0.03]) == pytest.approx(
        1 - t / math.sqrt(2 + t * t)
    )
    assert paired_p(first, first) == 1
    assert paired_p(first, first - 0.01) is None
