"""What rows are worth when `suggest` chooses them, and what it costs to choose.

Name the parts to run, or none. In ``banking``, ``korean`` and ``stars``, a corpus's own labels
stand in for a person, who starts from 200 and fills in four worksheets of 100.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import dask_sk as command
from common import data, gb, header, row

import dask_sk

START, ROUNDS, COUNT, SEEDS = 200, 4, 100, 3


def banking() -> tuple:
    tables = (pd.read_csv(data(f"banking77/{name}.csv")) for name in ("train", "test"))
    return *tables, {}, "accuracy"


def korean() -> tuple:
    table = pd.read_parquet(data("korean-movies.parquet"))
    return table[:20_000], table[20_000:30_000], {}, "accuracy"


def stars() -> tuple:
    options = {"task": "regress", "label_column": "rating"}
    records = dask_sk.read_corpus(data("multi-domain/books"), data("multi-domain/dvd"), **options)
    table = pd.DataFrame([record[:2] for record in records], columns=["text", "rating"])
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    return table[:3000], table[3000:], options, "rmse"


def at_random(model: Path, pool: pd.DataFrame, output: Path) -> None:
    pool[:COUNT].to_csv(output, index=False)


def by_margin(model: Path, pool: pd.DataFrame, output: Path) -> None:
    dask_sk.predict(model, pool, output=output, details=True, class_columns=False)
    least = pd.read_csv(output).nsmallest(COUNT, "margin")["id"]
    pool.loc[least].to_csv(output, index=False)


def by_suggest(model: Path, pool: pd.DataFrame, output: Path) -> None:
    dask_sk.suggest(model, pool, count=COUNT, output=output)


def learn(choose, corpus: tuple, seed: int, folder: Path) -> float:
    """The test score after the last round."""
    table, test, options, measure = corpus
    label, model, files = table.columns[1], folder / "model", [folder / "first.csv"]
    shuffled = table.sample(frac=1, random_state=seed)
    shuffled[:START].to_csv(files[0], index=False)
    pool = shuffled[START:][["text"]].assign(id=shuffled.index[START:])
    for number in range(ROUNDS):
        dask_sk.train(*files, model=model, literal_labels=True, **options)
        files.append(folder / f"round-{number}.csv")
        choose(model, pool, files[-1])
        rows = pd.read_csv(files[-1], keep_default_na=False)
        rows.assign(**{label: table[label][rows["id"]].tolist()}).to_csv(files[-1], index=False)
        pool = pool.drop(rows["id"])
    dask_sk.train(*files, model=model, literal_labels=True, **options)
    return dask_sk.evaluate(test, model=model)[measure]


def compare(name: str, corpus: tuple) -> None:
    is_numbers = corpus[-1] == "rmse"
    show = ("{:.3f}" if is_numbers else "{:.1%}").format
    for choose in (at_random, by_suggest) if is_numbers else (at_random, by_margin, by_suggest):
        scores = []
        for seed in range(SEEDS):
            with tempfile.TemporaryDirectory() as folder:
                scores.append(learn(choose, corpus, seed, Path(folder)))
        way = choose.__name__.replace("_", " ")
        row(name, way, corpus[-1], ", ".join(map(show, scores)), show(np.mean(scores)))


def cost(folder: Path) -> None:
    header("pool", "documents", "count", "time", "of which choosing", "memory")
    pool, model, output = folder / "pool.parquet", folder / "model", folder / "next.csv"
    for name in ("korean-movies", "hotels"):
        table = pd.read_parquet(data(f"{name}.parquet"))
        dask_sk.train(table[:1000], model=model)
        table[1000:][["text"]].to_parquet(pool, row_group_size=20_000)
        for count in (100, 10_000):
            run = command("suggest", model, pool, "--count", count, "--output", output)
            times = (f"{each:.0f} s" for each in (run.seconds, run.json["seconds"]["choose"]))
            row(name, f"{run.json['documents']:,}", f"{count:,}", *times, gb(run.together))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["banking", "korean", "stars", "cost"]
    if loads := [each for each in (banking, korean, stars) if each.__name__ in parts]:
        header("corpus", "chosen", "measure", "each seed", "mean")
    for load in loads:
        compare(load.__name__, load())
    if "cost" in parts:
        with tempfile.TemporaryDirectory() as name:
            cost(Path(name))
