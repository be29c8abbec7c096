"""Train and predict, whole process, against usual classifiers; then prediction alone.

Name the parts to run, or none.
The fastText peer needs `pip install fasttext-wheel` and runs with 10 dimensions, word bigrams
and 5 epochs.
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet
from common import column, dask_sk, data, gb, header, measure, row

TRAIN, TEST = data("imdb-train.parquet"), data("imdb-test.parquet")
OURS = ("--weighting", "nb", "--alpha", "auto")


def hashing():
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(analyzer="char", ngram_range=(5, 8))


def ridge(texts, labels, test):
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline

    return make_pipeline(hashing(), RidgeClassifier()).fit(texts, labels).predict(test)


def tfidf(texts, labels, test):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    return make_pipeline(words, LinearSVC()).fit(texts, labels).predict(test)


def fasttext(texts, labels, test):
    import fasttext

    def tokens(text):
        return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))

    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"__label__{y} {tokens(x)}\n" for x, y in zip(texts, labels, strict=True))
        file.flush()
        options = {"dim": 10, "wordNgrams": 2, "epoch": 5, "lr": 0.5, "thread": 2, "verbose": 0}
        model = fasttext.train_supervised(file.name, **options)
    return [best.removeprefix("__label__") for (best,) in model.predict(list(map(tokens, test)))[0]]


TFIDF = "TF-IDF word 1-2-grams + LinearSVC"
PEERS = {
    "HashingVectorizer(char 5-8) + RidgeClassifier": ridge,
    TFIDF: tfidf,
    "fastText": fasttext,
}


def whole_process(train, test, peers, *settings):
    """Times are over that of the first of our settings."""
    header(train.stem, "accuracy", "time", "peak memory", "time over ours")
    runs = {}
    for words in settings:
        run = dask_sk("evaluate", train, "--test", test, *words)
        runs[f"dask-sk {' '.join(words)}"] = run, run.json["accuracy"]
    for name in peers:
        run = measure(sys.executable, __file__, "--peer", name, train, test)
        runs[name] = run, float(run.output)
    for name, (run, accuracy) in runs.items():
        ratio = f"{run.seconds / next(iter(runs.values()))[0].seconds:.2f}"
        row(name, f"{100 * accuracy:.2f}", f"{run.seconds:.1f} s", gb(run.together), ratio)


def imdb():
    whole_process(TRAIN, TEST, PEERS, OURS)


def hotels():
    """The last tenth is held out."""
    table = pyarrow.parquet.read_table(data("hotels.parquet"))
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, "hotels.parquet"), Path(folder, "test.parquet")
        pyarrow.parquet.write_table(table[: -len(table) // 10], train)
        pyarrow.parquet.write_table(table[-len(table) // 10 :], test)
        whole_process(train, test, [TFIDF, "fastText"], OURS, ())


def prediction():
    from dask_sk import load_model

    with tempfile.TemporaryDirectory() as folder:
        dask_sk("train", TRAIN, "--model", folder, *OURS)
        model = load_model(folder)
    texts, rates = column(TEST)[:5000], []
    for function in (hashing().transform, model.predict):
        function(texts[:10])
        start = time.perf_counter()
        function(texts)
        rates.append(len(texts) / (time.perf_counter() - start))
    header("HashingVectorizer.transform, reviews a second", "dask-sk predict", "ratio")
    row(f"{rates[0]:,.0f}", f"{rates[1]:,.0f}", f"{rates[1] / rates[0]:.1f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        peer, train, test = sys.argv[2:]
        predicted = PEERS[peer](column(train), column(train, "label"), column(test))
        print(np.mean(np.array(predicted) == column(test, "label")))
    else:
        parts = {part.__name__: part for part in (imdb, hotels, prediction)}
        for name in sys.argv[1:] or parts:
            parts[name]()
