"""Random tables, as the standard writers and pandas save them, give back their records."""

import csv
import json
import random

import pandas as pd
import pytest

PIECES = [*"aé ,;|\t\"'\\\n{[=#😀\x85\u2028", "\r\n", "text", "label", "class", "NA", "1", "sep=;"]
LABELS = ["pos", "neg", "NA", "007", "class", "é"]


def with_csv(path, frame, rng):
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    with path.open("w", newline="", encoding=rng.choice(["utf-8", "utf-8-sig"])) as file:
        writer = csv.writer(file, delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writerows([list(frame), *frame.to_numpy().tolist()])


def with_json(path, frame, rng):
    options, rows = {"ensure_ascii": rng.random() < 0.5}, frame.to_dict("records")
    lines = "".join(json.dumps(row, **options) + "\n" for row in rows)
    whole = json.dumps(
        rng.choice([rows, frame.to_dict("list")]), indent=rng.choice([None, 2]), **options
    )
    path.write_text(lines if path.suffix == ".jsonl" else whole, "utf-8")


def with_orient(orient):
    return lambda path, frame, rng: frame.to_json(path, orient=orient, indent=rng.choice([0, 2]))


WRITERS = {
    "module.csv": with_csv,
    "module.json": with_json,
    "module.jsonl": with_json,
    "pandas.csv": lambda path, frame, rng: frame.to_csv(
        path, sep=rng.choice(",;\t"), index=rng.random() < 0.5
    ),
    "pandas.jsonl": lambda path, frame, _: frame.to_json(path, orient="records", lines=True),
    "pandas.parquet": lambda path, frame, _: frame.to_parquet(path),
    "pandas.feather": lambda path, frame, _: frame.to_feather(path),
    **{
        f"{each}.json": with_orient(each)
        for each in ("records", "split", "table", "columns", "index")
    },
}


@pytest.mark.filterwarnings("ignore:Quoted cells whose lines")
@pytest.mark.parametrize("name", WRITERS)
def test_what_is_written_is_read_back(name, read, tmp_path):
    for seed in range(25):
        rng = random.Random(f"{name} {seed}")
        rows = rng.choice([1, 2, 5, 60])
        text, label = rng.choice(["text", "Review"]), rng.choice(["label", "SENTIMENT"])
        columns = {
            key: ["".join(rng.choices(PIECES, k=rng.randrange(6))) for _ in range(rows)]
            for key in [text, *rng.sample(["note", "source"], rng.randrange(3))]
        }
        columns |= {label: rng.choices(LABELS, k=rows), "year": list(range(rows))}
        frame = pd.DataFrame(columns)[rng.sample(list(columns), len(columns))].sample(
            frac=1, random_state=seed
        )
        WRITERS[name](tmp_path / name, frame, rng)
        assert read(tmp_path / name).pairs == list(zip(frame[text], frame[label], strict=True)), (
            seed
        )
