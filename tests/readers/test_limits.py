import gzip
import json
import tracemalloc

import pytest

from dask_sk.inference.text import MAX_DOCUMENT_LENGTH
from dask_sk.readers import sources
from dask_sk.readers.json_files import MAX_NESTING


@pytest.fixture
def cheap_refusal(refusal):
    def cheap_refusal(*paths, **options):
        tracemalloc.start()
        try:
            message = refusal(*paths, labels="ignored", **options)
            assert tracemalloc.get_traced_memory()[1] < 100_000_000
        finally:
            tracemalloc.stop()
        return message

    return cheap_refusal


def nested(depth, opening, closing):
    return '{"text": "a", "more": ' + opening * (depth - 1) + "1" + closing * (depth - 1) + "}"


@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
@pytest.mark.parametrize(("name", "around"), [("a.jsonl", "{}"), ("a.json", "[\n{}]")])
def test_nesting_has_a_limit(brackets, name, around, write, read, cheap_refusal):
    most = MAX_NESTING - around.count("[")
    assert read(write(name, around.format(nested(most, *brackets))), labels="ignored").texts == [
        "a"
    ]
    for depth in (most + 1, 2000, 20_000):
        assert "more than 200 deep" in cheap_refusal(
            write(name, around.format(nested(depth, *brackets)))
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "start"),
    [
        ("lines", ""),
        ("documents", ""),
        ("csv", 'text,label\n"'),
        ("jsonl", '{"text": "'),
        ("json", '[{"text": "'),
        ("review", "<review>\n"),
    ],
)
def test_a_line_past_the_limit_is_not_read_whole(kind, start, write, cheap_refusal):
    path = write("a.gz", gzip.compress(start.encode()) + gzip.compress(b"a" * 10**6) * 1000)
    assert "limit is 20,000,000" in cheap_refusal(path, input_format=kind)


@pytest.mark.slow
def test_escapes_do_not_count_against_a_line(write, read):
    text = "漢" * (MAX_DOCUMENT_LENGTH // 4)
    path = write("a.jsonl", json.dumps({"text": text}) + '\n{"text": "a"}')
    assert read(path, labels="ignored").texts == [text, "a"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_whole_wherever_a_block_ends(end, write, read, monkeypatch):
    texts = ["a" * length for length in (1, 0, 2, 9, 3, 3, 0, 0, 4, 5, 14, 1)]
    path = write("a.csv", end.join(["text", *texts]))
    for block in range(1, 12):
        monkeypatch.setattr(sources, "_BLOCK_CHARACTERS", block)
        assert read(path, labels="ignored").texts == texts
