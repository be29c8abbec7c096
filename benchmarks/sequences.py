"""The gapped kernel on DNA: accuracy, speed against gkmsvm-lite, and scale.

Name the parts to run, or none. The part `peer` needs `pip install gkmsvm-lite`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
from common import column, dask_sk, data, gb, header, row
from sklearn.metrics import matthews_corrcoef, roc_auc_score

SETS, MOTIF, PEER_SECONDS = ("tf0", "tf2", "tf4"), "TGACTCAGCATT", 240
ROUGH = {"kernel": "gapped", "tolerance": 1e-2}
PEER = """
import json, sys, pyarrow.parquet as pq, gkmsvm
train, test = (pq.read_table(each).to_pydict() for each in sys.argv[1:])
pos, neg = ([t for t, y in zip(train["text"], train["label"]) if int(y) == k] for k in (1, 0))
print(json.dumps(gkmsvm.train_gkmsvm(pos, neg)(test["text"]).ravel().tolist()))
"""


def files(name):
    return [data(f"dna/{name}-{part}.parquet") for part in ("train", "test")]


def measures(test, answers, scores):
    truth = list(map(int, column(test, "label")))
    return 100 * matthews_corrcoef(truth, answers), roc_auc_score(truth, scores)


def in_one_process(name, flags=()):
    train, test = files(name)
    return dask_sk("evaluate", train, "--test", test, "--kernel", "gapped", *flags)


def settings():
    """On three random eighths of each training and development set, and never on a test set."""
    from dask_sk import evaluate

    def held_out(name, **how):
        both = [data(f"dna/{name}-{part}.parquet") for part in ("train", "dev")]
        table = pyarrow.concat_tables(map(pyarrow.parquet.read_table, both))
        eighths, how = np.random.default_rng(1).integers(8, size=len(table)), how | ROUGH
        splits = ([table.filter(side) for side in (eighths != k, eighths == k)] for k in range(3))
        counts = sum(np.array(evaluate(a, test=b, **how)["confusion"]) for a, b in splits)
        return 100 * matthews_corrcoef([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=counts.ravel())

    header("calibrate", "alpha", *SETS, "mean")
    for calibrate, alpha in product((True, False), (0.5, 1, 2)):
        found = [held_out(name, calibrate=calibrate, alpha=alpha) for name in SETS]
        row(calibrate, alpha, *(f"{each:.1f}" for each in (*found, np.mean(found))))


def accuracy():
    for flags in ([], ["--no-calibrate"]):
        tested(flags)


def tested(flags):
    header("set", "Matthews", "AUC", "`train`", "`predict`", "`evaluate --test`", "its memory")
    found = []
    for name in SETS:
        train, test = files(name)
        trained = dask_sk("train", train, "--kernel", "gapped", "--model", "model", *flags)
        predicted = dask_sk("predict", "model", test, "--output", "answers.csv")
        answers, both = pyarrow.csv.read_csv("answers.csv").to_pydict(), in_one_process(name, flags)
        matthews, area = measures(test, answers["label"], answers["score"])
        times = (f"{run.seconds:.1f} s" for run in (trained, predicted, both))
        row(name, f"{matthews:.1f}", f"{area:.3f}", *times, gb(both.together))
        found.append(matthews)
    print(f"\nWith the flags {flags}, the mean Matthews correlation is {np.mean(found):.2f}.")


def peer():
    ours, (train, test), start = in_one_process("tf2").seconds, files("tf2"), time.perf_counter()
    command = [sys.executable, "-c", PEER, train, test]
    try:
        done = subprocess.run(command, capture_output=True, check=True, timeout=PEER_SECONDS)
    except subprocess.TimeoutExpired:
        result = "it was stopped"
    else:
        scores = np.array(json.loads(done.stdout))
        result = "its Matthews is {:.1f}, and its AUC {:.3f}".format(
            *measures(test, scores > 0, scores)
        )
    seconds = time.perf_counter() - start
    print(
        f"\ngkmsvm-lite took {seconds:.0f} s, {seconds / ours:.1f} times our {ours:.1f}; {result}."
    )


def write_planted(count, length):
    """Two FASTA files of random sequences. Give where each of the first file's has the motif."""
    chance, letters = np.random.default_rng(count), np.frombuffer(b"ACGT", np.uint8)
    places = chance.integers(length - len(MOTIF), size=count // 2)
    for name in ("pos", "neg"):
        with Path(f"{name}.fa").open("wb") as file:
            for number, at in enumerate(places.tolist()):
                bases = letters[chance.integers(4, size=length, dtype=np.uint8)].tobytes()
                if name == "pos":
                    bases = bases[:at] + MOTIF.encode() + bases[at + len(MOTIF) :]
                file.write(b">%s%d\n%s\n" % (name.encode(), number, bases))
    return places


def million():
    places = write_planted(1_000_000, 300)[:200]
    run = dask_sk("train", "pos.fa", "neg.fa", "--model", "model")
    explained = dask_sk("explain", "model", "pos.fa", "--limit", len(places)).json
    peaks = np.array([np.argmax(each["contributions"]) for each in explained["explanations"]])
    inside = np.mean((places <= peaks) & (peaks < places + len(MOTIF)))
    result, phrases = run.json, explained["phrases"]["pos"][:3]
    print(f"\nIt took {run.seconds:.0f} s, {gb(run.together)} and {result['passes']} passes.")
    print(f"Stages: {result['seconds']}. Expected: {result['estimate']}.")
    print(f"The strongest base is in {MOTIF} for {inside:.1%}. The first phrases: {phrases}")


def lengths():
    """Ten million bases, in ever longer sequences."""
    header("sequences", "bases in each", "`train`", "`predict`")
    for length in (100, 1000, 10_000, 100_000, 1_000_000):
        write_planted(count := 10_000_000 // length, length)
        trained = dask_sk("train", "pos.fa", "neg.fa", "--model", "model", "--no-calibrate")
        predicted = dask_sk("predict", "model", "pos.fa", "neg.fa", "--output", "answers.csv")
        row(f"{count:,}", f"{length:,}", *(f"{run.seconds:.1f} s" for run in (trained, predicted)))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (settings, accuracy, peer, million, lengths)}
    os.environ["DASK_SK_DATA"] = str(data("").resolve())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in parser.parse_args().parts or parts:
            parts[name]()
