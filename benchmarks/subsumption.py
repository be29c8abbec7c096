"""The speed of subsumption against CountVectorizer, and of parsing on two workers against one.

Then the client's memory on all the hotel reviews. Name the parts to run, or none.
"""

import sys
import tempfile
import time
from collections.abc import Callable

from common import column, dask_sk, data, gb, header, row
from sklearn.feature_extraction.text import CountVectorizer

from dask_sk import SubsumptionVectorizer
from dask_sk.inference.text import AS_TYPED
from dask_sk.jobs.runtime.session import Session
from dask_sk.options.groups import ClusterOptions
from dask_sk.subsumption.parser import choose_model, parse
from dask_sk.subsumption.parsing import Parsed, parse_corpus

PARSED_REVIEWS, WARM_UP_REVIEWS = 900, 100


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of this process's CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def compare_vectorizers(texts: list[str], labels: list[str]) -> None:
    # Loads the compiled loops, or compiles them after a fresh install.
    SubsumptionVectorizer().fit(texts[:WARM_UP_REVIEWS], labels[:WARM_UP_REVIEWS])
    theirs = timed(lambda: CountVectorizer(ngram_range=(1, 2)).fit_transform(texts))
    ours = timed(lambda: SubsumptionVectorizer().fit_transform(texts, labels))
    header(f"fit_transform, {len(texts):,} reviews", "time", "CPU time", "time ratio (at most 2)")
    for name, (wall, cpu) in (("CountVectorizer", theirs), ("SubsumptionVectorizer", ours)):
        row(f"{name}, 1-2-grams", f"{wall:.1f} s", f"{cpu:.1f} s", f"{wall / theirs[0]:.2f}")


def parse_on(workers: int, texts: list[str]) -> tuple[float, Parsed]:
    """The time leaves out starting the workers and loading the model in each."""
    model = choose_model(None)
    with Session(ClusterOptions(workers=workers)) as session:
        session.client.run(parse, texts[:1], model)
        start = time.perf_counter()
        parsed = parse_corpus(session, texts, model)
        return time.perf_counter() - start, parsed


def compare_workers(reviews: list[str]) -> None:
    texts = list(map(AS_TYPED, reviews[:PARSED_REVIEWS]))
    runs = {workers: parse_on(workers, texts) for workers in (1, 2)}
    if runs[1][1].matches.tolist() != runs[2][1].matches.tolist():
        raise SystemExit("One worker and two found different patterns.")
    header(f"workers parsing {len(texts):,} reviews", "time", "speed-up (at least 1.7)")
    for workers, (seconds, _) in runs.items():
        row(workers, f"{seconds:.1f} s", f"{runs[1][0] / seconds:.2f}")


def speed() -> None:
    corpus = data("imdb-train.parquet")
    compare_vectorizers(column(corpus), column(corpus, "label"))
    compare_workers(column(corpus))


def memory() -> None:
    header("all hotel reviews, n-grams", "time", "client", "worker", "features")
    for ngrams in ("1-2", "1-4"):
        with tempfile.TemporaryDirectory() as folder:
            words = ("--no-patterns", "--ngrams", ngrams, "--output", folder)
            run = dask_sk("subsume", data("hotels.parquet"), *words)
        sizes = gb(run.client), gb(max(run.workers)), f"{run.json['features']:,}"
        row(ngrams, f"{run.seconds:.0f} s", *sizes)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
