"""What follows training: true phrases, mislabelled rows, honest scores, and a lazy prediction.

Name the parts to run, or none.
"""

import csv
import sys
import tempfile
import time
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow.csv
from common import PAPER, dask_sk, data, header, measure, row
from numpy.random import default_rng

BANKING, KOREAN = data("banking77/train.csv"), data("korean-movies.parquet")
BANKING_TEST = data("banking77/test.csv")


def documents(path):
    from dask_sk import read_corpus

    return [(each.text, each.label) for each in read_corpus(path)]


def phrases():
    """Each phrase is searched for in its class's texts."""
    header("corpus", "phrases", "in a row of their class", "with the right count")
    for path in (BANKING, data("imdb-train.parquet")):
        with tempfile.TemporaryDirectory() as model:
            dask_sk("train", path, "--model", model, *PAPER)
            said = dask_sk("explain", model).json
        texts = defaultdict(list)
        for text, label in documents(path):
            texts[label].append(" ".join(unicodedata.normalize("NFC", text).lower().split()))
        counts = [
            (sum(phrase in text for text in texts[label]), count)
            for label, some in said["phrases"].items()
            for phrase, count in zip(some, said["phrase_documents"][label], strict=True)
        ]
        true, right = sum(a > 0 for a, _ in counts), sum(a == b for a, b in counts)
        row(path.name, len(counts), true, right)


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def with_changed_labels(path, seed):
    """Write Banking77 with 3% of its labels changed at random, and give those rows' ids."""
    rows, chance = documents(BANKING), default_rng(seed)
    labels = sorted({label for _, label in rows})
    changed = chance.choice(len(rows), round(0.03 * len(rows)), replace=False)
    for at in changed:
        rows[at] = rows[at][0], chance.choice([each for each in labels if each != rows[at][1]])
    write_rows(path, rows)
    return set(map(str, changed))


def suspects():
    header("seed", "changed rows among the first 300 suspects")
    for seed in range(3):
        with tempfile.TemporaryDirectory() as folder:
            changed = with_changed_labels(path := Path(folder, "changed.csv"), seed)
            first = dask_sk("evaluate", path, *PAPER).json["suspects"][:300]
        row(seed, f"{len(changed.intersection(first)) / len(first):.1%}")


def scores():
    """Banking77's test, without its near-duplicates, and with several answers or none."""
    asked = ("--near-duplicates", 0.8, "--min-probability", 0.8)
    said = dask_sk("evaluate", BANKING, "--test", BANKING_TEST, *asked).json
    near = said["near_duplicates"]
    shares = {
        "accuracy": said["accuracy"],
        "on near-duplicates": near["among"],
        "without them": near["without"],
        **{f"top {k}": share for k, share in said["top_k_accuracy"].items()},
        "coverage at 0.8": said["coverage"],
        "accuracy of those": said["selective_accuracy"],
    }
    header("near-duplicates", *shares)
    row(near["documents"], *(f"{share:.2%}" for share in shares.values()))


def intents():
    """How well a low score finds the test questions of five intents that training lacks."""
    from sklearn.metrics import roc_auc_score

    training, truth = documents(BANKING), [label for _, label in documents(BANKING_TEST)]
    header("seed", "AUROC of score", "of the top probability", "found where 5% of known are")
    for seed in range(5):
        new = set(default_rng(seed).choice(sorted(set(truth)), 5, replace=False))
        with tempfile.TemporaryDirectory() as folder:
            known, model, output = (Path(folder, n) for n in ("known.csv", "model", "out.csv"))
            write_rows(known, [each for each in training if each[1] not in new])
            dask_sk("train", known, "--model", model)
            dask_sk("predict", model, BANKING_TEST, "--top", 1, "--output", output)
            table = pyarrow.csv.read_csv(output)
        is_new = np.isin(truth, list(new))
        score, odds = (table[name].to_numpy() for name in ("score", "top_1_probability"))
        found = np.mean(score[is_new] < np.quantile(score[~is_new], 0.05))
        areas = (f"{roc_auc_score(is_new, -each):.3f}" for each in (score, odds))
        row(seed, *areas, f"{found:.0%}")


def predict_lazily(model, kind):
    """Print the tasks that had run before the labels were asked for, and the labels' count."""
    import dask.dataframe
    import distributed

    from dask_sk import load_model

    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    cluster = getattr(distributed, kind)(n_workers=2, threads_per_worker=1, **where)
    with cluster, distributed.Client(cluster):
        texts = dask.dataframe.read_parquet(KOREAN, split_row_groups=True)["text"]
        with distributed.get_task_stream() as early:
            labels = load_model(model).predict(texts.repartition(npartitions=16))
        start = time.perf_counter()
        count = len(labels.compute())
        print(len(early.data), count, time.perf_counter() - start)


def lazy():
    with tempfile.TemporaryDirectory() as model:
        dask_sk("train", KOREAN, "--model", model, "--ngrams", "1-4", *PAPER)
        header("cluster", "tasks before compute()", "labels", "compute()", "client")
        # The second has its scheduler in the client's process.
        for kind in ("SubprocessCluster", "LocalCluster"):
            run = measure(sys.executable, __file__, "--lazily", model, kind)
            early, count, seconds = run.output.split()[-3:]
            row(kind, early, count, f"{float(seconds):.1f} s", f"{run.client / 1e6:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--lazily"]:
        predict_lazily(*sys.argv[2:])
    else:
        parts = {part.__name__: part for part in (phrases, suspects, scores, intents, lazy)}
        for name in sys.argv[1:] or parts:
            parts[name]()
