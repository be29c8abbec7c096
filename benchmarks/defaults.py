"""The defaults beside TF-IDF with an SVM, on seven corpora. Name those to run, or none."""

import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
from common import data, header
from tasks import (
    CHARACTERS,
    FOLDER,
    SYLLABLES,
    WORDS,
    across_domains,
    banking_files,
    compare,
    saved,
)


def last_quarter_held_out(name, table):
    files, kept = [Path(FOLDER.name, f"{name}-{at}.parquet") for at in (0, 1)], len(table) * 3 // 4
    pyarrow.parquet.write_table(table[:kept], files[0])
    pyarrow.parquet.write_table(table[kept:], files[1])
    return files


def imdb():
    return [data("imdb-train.parquet"), data("imdb-test.parquet")], [WORDS]


def hotels():
    table = pyarrow.parquet.read_table(data("hotels.parquet"))[:24_000]
    return last_quarter_held_out("hotels", table), [WORDS]


def korean():
    """Each text once."""
    table = pyarrow.parquet.read_table(data("korean-movies.parquet"))[:100_000]
    firsts = {text: at for at, text in reversed(list(enumerate(table["text"].to_pylist()))) if text}
    return last_quarter_held_out("korean", table.take(sorted(firsts.values()))), [WORDS, SYLLABLES]


def banking():
    return banking_files(), [WORDS, CHARACTERS]


def dialects():
    reading = {"text_column": "1", "label_column": "2", "delimiter": "tab"}
    files = [saved(n, data(f"swiss-german/{n}.txt"), **reading) for n in ("train", "dev")]
    return files, [WORDS, CHARACTERS]


def kitchen():
    """From the other three domains, without titles."""
    return across_domains(text_column="review_text")[-1], [WORDS, CHARACTERS]


def subjectivity():
    table = pyarrow.parquet.read_table(saved("sentences", data("subjectivity")))
    shuffled = table.take(np.random.default_rng(0).permutation(len(table)))
    return last_quarter_held_out("subjectivity", shuffled), [WORDS, CHARACTERS]


if __name__ == "__main__":
    corpora = (imdb, hotels, korean, banking, dialects, kitchen, subjectivity)
    header("corpus", "method", "accuracy", "time", "notes")
    for corpus in (each for each in corpora if each.__name__ in sys.argv or not sys.argv[1:]):
        files, peers = corpus()
        compare(corpus.__name__, "classify", ["accuracy"], [files], peers, ())
