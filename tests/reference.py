"""Slow, obvious kernels and KDA, which share no code with the product."""

import math
import unicodedata
from collections import Counter

import numpy as np
import scipy.linalg
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

KERNELS = ("presence", "intersection", "spectrum")
PAIR = {"presence": lambda x, y: 1, "intersection": min, "spectrum": lambda x, y: x * y}


def ngram_counts(text, ngrams, lowercase=True):
    text = unicodedata.normalize("NFC", text)
    text = " ".join((text.lower() if lowercase else text).split())
    lengths = range(ngrams[0], ngrams[1] + 1)
    return Counter(text[at : at + n] for n in lengths for at in range(len(text) - n + 1))


def kernel(rows, columns=None, name="presence", ngrams=(5, 8), normalize=True, lowercase=True):
    def product(ours, theirs):
        return sum(PAIR[name](ours[gram], theirs[gram]) for gram in ours.keys() & theirs.keys())

    down = [ngram_counts(text, ngrams, lowercase) for text in rows]
    across = down if columns is None else [ngram_counts(t, ngrams, lowercase) for t in columns]
    counts = np.array([[product(a, b) for b in across] for a in down], np.int64)
    if not normalize:
        return counts
    left, top = ([math.sqrt(product(a, a)) or 1 for a in side] for side in (down, across))
    return counts / np.outer(left, top)


def features(text, name, ngrams):
    counts = ngram_counts(text, ngrams)
    if name == "intersection":
        return {(gram, at): 1 for gram, count in counts.items() for at in range(count)}
    return {gram: count if name == "spectrum" else 1 for gram, count in counts.items()}


def explicit(texts, name="presence", ngrams=(5, 8)):
    """The unit rows whose inner products are the kernel."""
    rows = [features(text, name, ngrams) for text in texts]
    return normalize(DictVectorizer(sparse=False, sort=False).fit_transform(rows))


def weighted_kernel(rows, training, labels, name, ngrams, scheme):
    """Between ``rows`` and ``training``, with scales learnt from the latter."""
    known = [features(text, name, ngrams) for text in training]
    holders = {label: Counter() for label in labels}
    for own, label in zip(known, labels, strict=True):
        holders[label].update(own.keys())
    everyone = sum(holders.values(), Counter())
    totals = {label: own.total() for label, own in holders.items()}
    total = sum(totals.values())

    def scale(feature):
        if scheme == "idf":
            return math.log((len(training) + 1) / (everyone[feature] + 1))
        ratios = []
        for label, own in holders.items():
            p = (1 + own[feature]) / (len(everyone) + totals[label])
            q = (1 + everyone[feature] - own[feature]) / (len(everyone) + total - totals[label])
            ratios.append(abs(math.log(p / q)))
        return max(ratios)

    def unit(own):
        scaled = {feature: value * scale(feature) for feature, value in own.items()}
        norm = math.hypot(*scaled.values()) or 1
        return {feature: value / norm for feature, value in scaled.items()}

    down, across = [unit(features(t, name, ngrams)) for t in rows], list(map(unit, known))
    return np.array([[sum(a[f] * b[f] for f in a.keys() & b.keys()) for b in across] for a in down])


def default_rows(rows, training, members, min_df=2, min_weight=0.0):
    """The unit rows of ASCII texts under the default preset. ``members`` is each class's mask."""

    def grams(text):
        text = f" {' '.join(text.lower().split())} " * bool(text.strip())
        return {text[at : at + n] for n in range(1, 9) for at in range(len(text) - n + 1)}

    known = list(map(grams, training))
    everyone = Counter(gram for own in known for gram in own)
    kept = sorted(gram for gram, count in everyone.items() if count >= min_df)
    has = np.array([[gram in own for gram in kept] for own in known])
    # A last column stands for each n-gram that training lacks.
    inside = [np.append(has[mask].sum(axis=0), 0) + 1 for mask in members]
    outside = [np.append(has[~mask].sum(axis=0), 0) + 1 for mask in members]
    ratios = [p / p[:-1].sum() / (q / q[:-1].sum()) for p, q in zip(inside, outside, strict=True)]
    idf = np.log((len(known) + 1) / (np.append(has.sum(axis=0), 0) + 1))
    squares = np.abs(np.log(ratios)).max(axis=0) * idf
    squares[squares <= min_weight] = 0
    unseen = squares[-1] * (min_df == 1 and not min_weight)

    def unit(own):
        row = np.array([gram in own for gram in kept]) * np.sqrt(squares[:-1])
        return row / (math.sqrt(row @ row + unseen * len(own - everyone.keys())) or 1)

    return np.array([unit(grams(text)) for text in rows])


def kda(training, labels, test, alpha=0.2):
    """The test projections and class scores, by a dense generalised eigensolver."""
    labels, size = np.array(labels), len(labels)
    classes = np.unique(labels)
    centring = np.eye(size) - 1 / size
    centred = centring @ training @ centring
    same = labels[:, None] == labels
    between = centred @ (same / same.sum(axis=1)) @ centred
    _, vectors = scipy.linalg.eigh(between, centred @ centred + alpha * np.eye(size))
    vectors = vectors[:, ::-1][:, : len(classes) - 1]
    vectors = vectors / np.sqrt(np.einsum("ik,ij,jk->k", vectors, training, vectors))
    prototypes = np.array([(training @ vectors)[labels == each].mean(axis=0) for each in classes])
    projections = test @ vectors
    return projections, projections @ prototypes.T - 0.5 * (prototypes**2).sum(axis=1)


def decisions(training, labels, test, alpha=0.2):
    """What ``decision_function`` should give."""
    _, scores = kda(training, labels, test, alpha)
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
