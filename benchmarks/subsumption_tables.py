"""The subsumption experiments on two corpora, as the mean of 3 folds by 3 seeds.

Usage: python benchmarks/subsumption_tables.py STORES [STOP_LIST]. The folder STORES keeps each
corpus's parses and kernel for the next run.
"""

import sys
import tempfile
from pathlib import Path
from statistics import fmean

from common import dask_sk, data, header, row

SEEDS = range(3)
CORPORA = {"polarity-700": ["--encoding", "latin-1"], "subjectivity": ["--min-df", "2"]}


def run(name: str, store: Path, stop_words: str, seed: int) -> dict:
    options = ["--store", store, "--stop-words", stop_words, "--seed", seed, *CORPORA[name]]
    with tempfile.TemporaryDirectory() as output:
        return dask_sk(
            "subsume", data(name), "--output", output, "--study", "--patterns", *options
        ).json


def percent(scores: list[dict]) -> str:
    return f"{100 * fmean(one['accuracy'] for one in scores):.1f}"


def print_table(studies: list[dict], part: str, key: str) -> None:
    """Each cell is the accuracy and, in brackets, the number of features."""
    cells: dict[str, dict[float | None, str]] = {}
    for by_seed in zip(*(study[part] for study in studies), strict=True):
        features = fmean(one["features"] for one in by_seed)
        own = cells.setdefault(by_seed[0][key], {})
        own[by_seed[0]["delta"]] = f"{percent(list(by_seed))} ({features:,.0f})"
    header(key, *(f"δ = {delta}" if delta else "no subsumption" for delta in own))
    for name, own in cells.items():
        row(name, *own.values())


def main(stores: str, stop_words: str = "spacy") -> None:
    for name in CORPORA:
        results = [run(name, Path(stores, name), stop_words, seed) for seed in SEEDS]
        studies = [result["study"] for result in results]
        print(f"\n## {name}, stop list {stop_words}")
        print_table(studies, "feature_sets", "feature_set")
        print_table(studies, "selection", "top_n")
        print(f"\nString kernel: {percent([study['string_kernel'] for study in studies])}")
        print("Top phrases:", "; ".join(one["specific"] for one in results[0]["phrases"][:10]))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
