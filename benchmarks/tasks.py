"""Many classes, several labels, numbers and embeddings, beside scikit-learn.

Name the parts to run, or none. Times are of whole processes, which train and then predict.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import numpy as np
import pyarrow.parquet
from common import column, dask_sk, data, folder_bytes, header, measure, row

EMBED = ("--embed", "Xenova/all-MiniLM-L6-v2")
DOMAINS = ("books", "dvd", "electronics", "kitchen_&_housewares")
WORDS, CHARACTERS, COUNTS = "TF-IDF of words", "TF-IDF of characters", "CountVectorizer, 2-5"
SYLLABLES = "TF-IDF of characters, 1-3"
FOLDER = tempfile.TemporaryDirectory()


def features(name):
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import Normalizer

    if name == COUNTS:
        counts = CountVectorizer(analyzer="char", ngram_range=(2, 5), binary=True)
        return make_pipeline(counts, Normalizer())
    if name in (CHARACTERS, SYLLABLES):
        ngrams = (2, 5) if name == CHARACTERS else (1, 3)
        return TfidfVectorizer(analyzer="char_wb", ngram_range=ngrams, sublinear_tf=True)
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)


def peer(name, task, train, test, dev=None):
    """LinearSVC or Ridge. Several labels get the thresholds with the best F1 on ``dev``."""
    from sklearn import metrics
    from sklearn.linear_model import Ridge
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    known, truth = column(train, "label"), column(test, "label")
    if task != "multilabel":
        learner = Ridge() if task == "regress" else LinearSVC(C=2 if name == COUNTS else 1)
        said = (
            make_pipeline(features(name), learner).fit(column(train), known).predict(column(test))
        )
        if task == "regress":
            return {"rmse": metrics.root_mean_squared_error(truth, said)}
        f1 = metrics.f1_score(truth, said, average="macro")
        return {"accuracy": metrics.accuracy_score(truth, said), "macro_f1": f1}
    marks, cuts = MultiLabelBinarizer().fit(known).transform, []
    model = make_pipeline(features(name), OneVsRestClassifier(LinearSVC(C=0.3)))
    scores = model.fit(column(train), marks(known)).decision_function(column(dev))
    for has, each in zip(marks(column(dev, "label")).T, scores.T, strict=True):
        precision, recall, cut = metrics.precision_recall_curve(has, each)
        cuts.append(cut[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])])
    said = model.decision_function(column(test)) >= cuts
    return {f"{k}_f1": metrics.f1_score(marks(truth), said, average=k) for k in ("macro", "micro")}


def saved(name, *paths, **reading):
    """As Parquet, so that both sides read the same rows."""
    from dask_sk import read_corpus

    texts, labels, *_ = zip(*read_corpus(*paths, **reading), strict=True)
    file = Path(FOLDER.name, f"{name}.parquet")
    pyarrow.parquet.write_table(pyarrow.table({"text": texts, "label": labels}), file)
    return file


def compare(title, task, keys, pairs, peers, *settings):
    """A row for each method. Of several pairs of corpora, it gives the mean, or each RMSE."""

    def show(name, runs):
        def cell(key):
            each = [run.json[key] for run in runs]
            if key == "rmse":
                return ", ".join(f"{one:.3f}" for one in each)
            return f"{100 * mean(each):.2f}"

        chosen = "; ".join(run.json.get("auto_options", "") for run in runs).strip("; ")
        seconds = f"{mean(run.seconds for run in runs):.1f} s"
        row(f"{title}, {' / '.join(keys)}", name, " / ".join(map(cell, keys)), seconds, chosen)

    for name in peers:
        show(name, [measure(sys.executable, __file__, "--peer", name, task, *p) for p in pairs])
    for words in settings:
        runs = [dask_sk("evaluate", p[0], "--test", p[1], "--task", task, *words) for p in pairs]
        show(" ".join(words) or "the defaults", runs)


def banking_files():
    return [saved(name, data(f"banking77/{name}.csv")) for name in ("train", "test")]


def banking():
    settings = [(), ("--auto",), EMBED]
    peers = [WORDS, CHARACTERS, COUNTS]
    compare("Banking77", "classify", ["accuracy"], [banking_files()], peers, *settings)


def shipping():
    from dask_sk import load_model

    (train, test), model = banking_files(), Path(FOLDER.name, "model")
    for words in ((), ("--max-size", "5MB"), ("--max-size", "1MB")):
        run, times = dask_sk("train", train, "--model", model, *words), []
        loaded = load_model(model)
        for text in column(test):
            start = time.perf_counter()
            loaded.predict([text])
            times.append(time.perf_counter() - start)
        accuracy = f"{100 * loaded.score(column(test), column(test, 'label')):.2f}"
        facts = f"{folder_bytes(model) / 1e6:.2f} MB, {1e3 * median(times):.2f} ms a sentence"
        row("Banking77, accuracy", " ".join(words), accuracy, f"{run.seconds:.1f} s", facts)


def emotions():
    reading = {"task": "multilabel", "text_column": "1", "label_column": "2"}
    files = [saved(n, data(f"goemotions/{n}.tsv"), **reading) for n in ("train", "test", "dev")]
    compare("GoEmotions", "multilabel", ["macro_f1", "micro_f1"], [files], [WORDS], ())


def across_domains(**reading):
    """Each domain from the other three, with titles."""
    reading = {"text_column": ["title", "review_text"], **reading}
    folders = [data("multi-domain") / each for each in DOMAINS]
    return [
        (
            saved(f"{at}", *folders[:at], *folders[at + 1 :], **reading),
            saved(f"{at}-test", each, **reading),
        )
        for at, each in enumerate(folders)
    ]


def sentiment():
    compare("Multi-Domain", "classify", ["accuracy"], across_domains(), [WORDS], ())


def stars():
    pairs = across_domains(task="regress", label_column="rating")
    compare("Stars", "regress", ["rmse"], pairs, [WORDS], ())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        print(json.dumps(peer(*sys.argv[2:])))
    else:
        parts = {p.__name__: p for p in (banking, shipping, emotions, sentiment, stars)}
        header("task", "method", "result", "time", "notes")
        for name in sys.argv[1:] or parts:
            parts[name]()
