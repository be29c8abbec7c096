"""IMDb, train and predict, whole process, against three usual classifiers; then prediction alone.

The fastText peer needs `pip install fasttext-wheel` and runs with 10 dimensions, word bigrams
and 5 epochs.
"""

import re
import sys
import tempfile
import time

import numpy as np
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


PEERS = {
    "HashingVectorizer(char 5-8) + RidgeClassifier": ridge,
    "TF-IDF word 1-2-grams + LinearSVC": tfidf,
    "fastText": fasttext,
}


def whole_process():
    header("classifier", "accuracy", "time", "peak memory", "time over ours")
    ours = dask_sk("evaluate", TRAIN, "--test", TEST, "--workers", 2, *OURS)
    runs = {f"dask-sk {' '.join(OURS)}": (ours, ours.json["accuracy"])}
    for name in PEERS:
        run = measure(sys.executable, __file__, "--peer", name)
        runs[name] = run, float(run.output)
    for name, (run, accuracy) in runs.items():
        ratio = f"{run.seconds / ours.seconds:.2f}"
        row(name, f"{100 * accuracy:.2f}", f"{run.seconds:.1f} s", gb(run.together), ratio)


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
        predicted = PEERS[sys.argv[2]](column(TRAIN), column(TRAIN, "label"), column(TEST))
        print(np.mean(np.array(predicted) == column(TEST, "label")))
    else:
        whole_process()
        prediction()
