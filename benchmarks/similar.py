"""Exact search: its pairs against the dense kernel's, and its speed against two peers.

Name the parts to run, or none, and give --documents N for a trial on fewer reviews.
The part `peers` needs `pip install datasketch sparse_dot_topn`. Both get every core and our
n-grams, and each different text only once. Recall is of our pairs of different texts.
"""

import argparse
import json
import os
import sys
import tempfile
import time
import zlib
from contextlib import chdir
from multiprocessing import get_context

import numpy as np
import pyarrow.parquet
from common import column, dask_sk, data, gb, header, measure, row

from dask_sk.inference.text import Preparation

THRESHOLD, NGRAMS, CORES = 0.8, range(5, 9), len(os.sched_getaffinity(0))
KERNELS, THRESHOLDS = ("presence", "intersection", "spectrum"), (0.3, 0.5, 0.8, 0.95, 1)
CORPORA = {"Korean": "korean-movies.parquet", "Hotels": "hotels.parquet"}
DENSE, COMPARED, BLOCK = 5000, 100_000, 10_000
# The whole product of the hotels would take too long, so one row in so many is multiplied.
# In a trial, what each call costs however few its rows is then counted far too often.
STEPS = {"Korean": 1, "Hotels": 40}
READ = "import sys, dask_sk; sum(1 for _ in dask_sk.read_corpus(sys.argv[1]))"


def first_copies(file):
    """Each different text, as we prepare it, and its first row."""
    firsts = {}
    for at, text in enumerate(map(Preparation(), column(file))):
        firsts.setdefault(text, at)
    return list(firsts), np.array(list(firsts.values()))


def signatures(texts):
    """By CRC-32 of slices of UTF-32, which is much faster than the default SHA-1 of each n-gram."""
    from datasketch import LeanMinHash, MinHash

    def grams(text):
        units = text.encode("utf-32-le")
        spans = ((4 * n, len(units) - 4 * n) for n in NGRAMS)
        return [units[at : at + n] for n, last in spans for at in range(0, last + 1, 4)] or [units]

    return list(map(LeanMinHash, MinHash.generator(map(grams, texts), hashfunc=zlib.crc32)))


def minhash(texts, _):
    """Candidates by 128 permutations, unverified. A cosine of t means a Jaccard of t² or more."""
    from datasketch import MinHashLSH

    index, pairs = MinHashLSH(THRESHOLD**2), []
    with get_context("fork").Pool(CORES) as pool:
        parts = (texts[start : start + 500] for start in range(0, len(texts), 500))
        hashed = (each for part in pool.imap(signatures, parts) for each in part)
        for at, signature in enumerate(hashed):
            pairs += [(earlier, at) for earlier in index.query(signature)]
            index.insert(at, signature, check_duplication=False)
    return pairs, {}


def products(texts, step):
    """The upper triangle, a block of columns at a time, for every ``step``-th row.

    The n-grams are hashed into 2²⁴ columns, since a vocabulary of the hotels' is far slower.
    """
    from scipy.sparse import vstack
    from sklearn.feature_extraction.text import HashingVectorizer
    from sparse_dot_topn import sp_matmul_topn

    how = {"analyzer": "char", "ngram_range": (NGRAMS[0], NGRAMS[-1]), "lowercase": False}
    how |= {"n_features": 2**24, "binary": True, "alternate_sign": False, "dtype": np.float32}
    extract, rows, pairs, seconds = HashingVectorizer(**how).transform, [], [], 0
    with get_context("fork").Pool(CORES) as pool:
        for start in range(0, len(texts), BLOCK):
            stop = min(start + BLOCK, len(texts))
            block = vstack(pool.map(extract, [texts[a : a + 250] for a in range(start, stop, 250)]))
            rows.append(block[::step])
            left, right, began = vstack(rows), block.T.tocsr(), time.perf_counter()
            found = sp_matmul_topn(left, right, 100, THRESHOLD - 1e-6, n_threads=CORES).tocoo()
            seconds += time.perf_counter() - began
            both = np.column_stack([found.row * step, found.col + start])
            pairs += both[both[:, 0] < both[:, 1]].tolist()
    return pairs, {"multiplying": seconds}


PEERS = {"minhash": minhash, "products": products}


def peer(name, file, step):
    texts, firsts = first_copies(file)
    pairs, figures = PEERS[name](texts, int(step))
    np.save("theirs.npy", firsts[np.array(pairs, int).reshape(-1, 2)])
    print(json.dumps(figures))


def head(name, count=None):
    """A file of a corpus's first texts."""
    table = pyarrow.parquet.read_table(data(name), columns=["text"])
    pyarrow.parquet.write_table(table[:most][:count], "in.parquet")
    return "in.parquet"


def search(file, *more):
    return dask_sk("similar", file, "--output", "ours.parquet", *more)


def our_pairs():
    table = pyarrow.parquet.read_table("ours.parquet").to_pydict()
    pairs = zip(map(int, table["id"]), map(int, table["other_id"]), strict=True)
    return dict(zip(pairs, table["similarity"], strict=True))


def timed(run):
    return f"{run.seconds:.1f} s", gb(run.together)


def exact():
    from dask_sk import string_kernel

    file = head("imdb-train.parquet", DENSE)
    header("kernel", "threshold", "pairs", "missing", "extra", "largest error", "time")
    for kernel in KERNELS:
        dense = np.triu(string_kernel(column(file), kernel=kernel), 1)
        for threshold in THRESHOLDS:
            run, ours = search(file, "--kernel", kernel, "--threshold", threshold), our_pairs()
            # The dense kernel is rounded, so a pair on the threshold may fall on either side.
            sure, possible = (np.argwhere(dense >= threshold + e).tolist() for e in (-1e-9, -1e-6))
            missing, extra = {*map(tuple, sure)} - {*ours}, {*ours} - {*map(tuple, possible)}
            error = max((abs(dense[pair] - value) for pair, value in ours.items()), default=0)
            counts = (f"{len(each):,}" for each in (ours, missing, extra))
            row(kernel, threshold, *counts, f"{error:.0e}", f"{run.seconds:.1f} s")


def whole():
    """All of each corpus, and a tenth of it."""
    header(
        "corpus", "documents", "pairs", "time", "memory", "a tenth's time", "its memory", "ratio"
    )
    for name, corpus in CORPORA.items():
        run = search(head(corpus))
        tenth = search(head(corpus, run.json["documents"] // 10))
        sizes = f"{run.json['documents']:,}", f"{run.json['written']:,}"
        row(name, *sizes, *timed(run), *timed(tenth), f"{run.seconds / tenth.seconds:.1f}")


def peers():
    header("corpus", "tool", "time", "memory", "time over ours", "pairs", "recall")
    for name, corpus in CORPORA.items():
        file, step = head(corpus, COMPARED), STEPS[name]
        ours, firsts = search(file), set(first_copies(file)[1].tolist())
        true = {pair for pair in our_pairs() if firsts.issuperset(pair)}

        def show(tool, seconds, memory, pairs, name=name, ours=ours, true=true):
            counts = f"{len(pairs):,}", f"{len(pairs & true) / max(len(true), 1):.1%}"
            ratio = f"{seconds / ours.seconds:.1f}"
            row(name, tool, f"{seconds:.1f} s", gb(memory), ratio, *(counts if pairs else ("", "")))

        show("dask-sk", ours.seconds, ours.together, true)
        run, pairs = run_peer("minhash", file, 1)
        show("datasketch", run.seconds, run.together, pairs)
        run, pairs = run_peer("products", file, step)
        spent, pairs = run.json["multiplying"], pairs if step == 1 else set()
        tool = "sparse_dot_topn" + f" (extrapolated from 1 row in {step})" * (step > 1)
        show(tool, run.seconds + (step - 1) * spent, run.together, pairs)
        show(f"{tool}, products alone", step * spent, run.together, pairs)


def run_peer(*arguments):
    run = measure(sys.executable, __file__, "--peer", *arguments)
    return run, set(map(tuple, np.load("theirs.npy").tolist()))


def top():
    header("corpus", "documents", "--top 10", "memory", "--threshold 0.8", "memory")
    for name, corpus in CORPORA.items():
        for count in (COMPARED // 10, COMPARED):
            nearest = search(file := head(corpus, count), "--top", 10)
            row(name, f"{nearest.json['documents']:,}", *timed(nearest), *timed(search(file)))


def copies():
    """Reading is timed alone, and as a stage of the search, where it includes preparing."""
    count, text = min(COMPARED, most or COMPARED), column(data(CORPORA["Hotels"]))[0]
    pyarrow.parquet.write_table(pyarrow.table({"text": [text] * count}), "in.parquet")
    grouped = search("in.parquet", "--groups")
    read = measure(sys.executable, "-c", READ, "in.parquet")
    assert grouped.json["largest_group"] == count
    header("copies of one review", "--groups", "of which reading", "`read_corpus` alone")
    times = grouped.seconds, grouped.json["seconds"]["read"], read.seconds
    row(f"{count:,}", *(f"{seconds:.1f} s" for seconds in times))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        sys.exit(peer(*sys.argv[2:]))
    parts = {part.__name__: part for part in (exact, whole, peers, top, copies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--documents", type=int)
    given = parser.parse_args()
    most, os.environ["DASK_SK_DATA"] = given.documents, str(data("").resolve())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in given.parts or parts:
            parts[name]()
