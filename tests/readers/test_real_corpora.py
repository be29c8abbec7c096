import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("DASK_SK_DATA", ""))
pytestmark = pytest.mark.skipif(
    not os.environ.get("DASK_SK_DATA"), reason="DASK_SK_DATA does not name the corpora's folder"
)
ALEXA = {"text_column": "verified_reviews", "label_column": "feedback"}
TURKISH = {"text_column": "Metin", "label_column": "Durum"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options", "labels"),
    [
        ("as-saved/imdb_labelled.txt", {}, {"0": 500, "1": 500}),
        ("as-saved/amazon_alexa.tsv", ALEXA, {"0": 257, "1": 2893}),
        ("as-saved/deceptive-opinion.csv", {}, {"negative": 800, "positive": 800}),
        ("as-saved/e-ticaret_urun_yorumlari.csv", TURKISH, {"0": 6978, "1": 6799, "2": 1393}),
        ("as-saved/test.ft.txt", {}, {"1": 498, "2": 502}),
        ("as-saved/rt-polarity_cp1252", {"encoding": "cp1252"}, {"neg": 5331, "pos": 5331}),
        ("multi-domain", {}, {"negative": 4000, "positive": 4000}),
        ("polarity-700", {"encoding": "latin-1"}, {"neg": 700, "pos": 700}),
        ("subjectivity", {}, {"objective": 5000, "subjective": 5000}),
        ("imdb-train.parquet", {}, {"neg": 12500, "pos": 12500}),
    ],
)
def test_documents_per_label(name, options, labels, read):
    assert read(DATA / name, **options).report.labels == labels


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("amazon_alexa.tsv", "Candidates: 'rating', 'feedback'"),
        ("rt-polarity_cp1252", "--encoding"),
        ("processed_acl", "word counts, not text"),
    ],
)
def test_refusals(name, cause, refusal):
    assert cause in refusal(DATA / "as-saved" / name)
