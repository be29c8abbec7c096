"""Parsing in partitions, and the store that keeps the parses."""

import pytest
from subsumption.samples import reviews

from dask_sk.errors import InputError
from dask_sk.jobs.runtime.session import Session
from dask_sk.subsumption import parser, parsing

TEXTS = ["", *dict.fromkeys(reviews(10)[0]), "Yes."]


@pytest.fixture
def parse(spacy_model, tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "PARTITION_DOCUMENTS", 4)

    def run(texts, store=tmp_path):
        with Session(place=store) as session:
            return parsing.parse_corpus(session, texts, spacy_model)

    return run


@pytest.fixture(scope="module")
def expected(spacy_model):
    return parser.parse(TEXTS, spacy_model).tolist()


def test_partitions_and_repeats_give_the_patterns_of_one_pass(parse, spacy_model):
    texts = TEXTS + TEXTS[::-1]
    parsed = parse(texts, store=None)
    assert parsed.matches.tolist() == parser.parse(texts, spacy_model).tolist()
    assert parsed.documents_parsed == len(TEXTS)


def test_only_new_documents_are_parsed(parse, expected, parsed_texts):
    parse(TEXTS[::2])
    assert parse(TEXTS).documents_parsed == len(TEXTS[1::2])
    again = parse(TEXTS)
    assert (again.matches.tolist(), again.documents_parsed) == (expected, 0)
    assert sorted(parsed_texts) == sorted(TEXTS)


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.slow
@pytest.mark.parametrize("files", ["partitions/*/c.0", "parses/*/*/c.0.0", "parses/*/*/zarr.json"])
@pytest.mark.parametrize(
    "damage",
    [flip, lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:9])],
    ids=["flipped", "deleted", "cut short"],
)
def test_a_damaged_partition_is_parsed_again_in_place(parse, expected, tmp_path, files, damage):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    parse(TEXTS)
    before = contents()
    damage(min(tmp_path.glob(files)))
    repaired = parse(TEXTS)
    assert (repaired.matches.tolist(), repaired.documents_parsed) == (expected, 4)
    assert contents() == before


def test_parses_of_another_format_are_not_used(parse, monkeypatch):
    parse(TEXTS)
    monkeypatch.setattr(parser, "FORMAT", parser.FORMAT + 1)
    assert parse(TEXTS).documents_parsed == len(TEXTS)


def test_a_worker_with_another_model_is_refused(parse, tmp_path, monkeypatch):
    keys = iter(["en_core_web_sm-3.8.0"])
    monkeypatch.setattr(parser, "model_key", lambda _: next(keys, "en_core_web_sm-3.7.0"))
    with pytest.raises(InputError, match=r"worker has .*3\.7\.0, and the client has .*3\.8\.0"):
        parse(TEXTS)
    assert not list(tmp_path.glob("parses/en_*"))
