"""Train and predict, whole process, against usual classifiers; then prediction alone.

Name the parts to run, or none.
The fastText peer needs `pip install fasttext-wheel` and runs with 10 dimensions, word bigrams
and 5 epochs.
"""

import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow.parquet
from common import column, dask_sk, data, gb, header, measure, row

TRAIN, TEST = data("imdb-train.parquet"), data("imdb-test.parquet")


def hashing():
    from sklearn.feature_extraction.text import HashingVectorizer

    return HashingVectorizer(analyzer="char", ngram_range=(5, 8))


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


PEERS = {"TF-IDF word 1-2-grams + LinearSVC": tfidf, "fastText": fasttext}


def whole_process(train, test, repeats=3):
    """dask-sk and fastText take turns, and each one's middle time is given."""
    header(train.stem, "accuracy", "time", "peak memory", "time over ours", "stages")
    runs = defaultdict(list)
    for at in range(repeats):
        runs["dask-sk"].append(dask_sk("evaluate", train, "--test", test))
        for name in ["fastText"] if at else PEERS:
            runs[name].append(measure(sys.executable, __file__, "--peer", name, train, test))
    middle = {name: sorted(each)[len(each) // 2] for name, each in runs.items()}
    for name, run in middle.items():
        ratio, stages = run.seconds / middle["dask-sk"].seconds, run.json.get("seconds", "")
        accuracy, seconds = f"{100 * run.json['accuracy']:.2f}", f"{run.seconds:.1f} s"
        row(name, accuracy, seconds, gb(run.together), f"{ratio:.2f}", stages)


def imdb():
    whole_process(TRAIN, TEST)


def last_tenth_held_out(name):
    table = pyarrow.parquet.read_table(data(name))
    with tempfile.TemporaryDirectory() as folder:
        train, test = Path(folder, name), Path(folder, "test.parquet")
        pyarrow.parquet.write_table(table[: -len(table) // 10], train)
        pyarrow.parquet.write_table(table[-len(table) // 10 :], test)
        whole_process(train, test)


def hotels():
    last_tenth_held_out("hotels.parquet")


def korean():
    last_tenth_held_out("korean-movies.parquet")


def prediction():
    from dask_sk import load_model

    with tempfile.TemporaryDirectory() as folder:
        dask_sk("train", TRAIN, "--model", folder)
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
        print(json.dumps({"accuracy": np.mean(np.array(predicted) == column(test, "label"))}))
    else:
        parts = {part.__name__: part for part in (imdb, hotels, korean, prediction)}
        for name in sys.argv[1:] or parts:
            parts[name]()
