import random
import re

import numpy as np
import pytest

from dask_sk.subsumption import tokens as tokens_module
from dask_sk.subsumption.rows import find_rows, group_rows
from dask_sk.subsumption.tokens import fold, tokenize

LETTER = r"[\w\u0301]"
CLITIC = rf"(?i:n['’]t|['’](?:s|m|d|ll|re|ve))(?!{LETTER})"
TOKEN = re.compile(rf"({CLITIC}|{LETTER}(?:(?!{CLITIC})(?:{LETTER}|[-'’](?={LETTER})))*)|\S")


def words_of(texts):
    """Each document's words, with "|" for punctuation and without the mark that ends it."""
    tokens = tokenize(texts)
    spelt = [tokens.vocabulary[w] if w >= 0 else "|" for w in tokens.words]
    return [spelt[tokens.starts[d] : tokens.starts[d + 1] - 1] for d in range(len(texts))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Very  GOOD,really.", "very good | really |"),
        ("It isn't; it CAN’T", "it is n't | it ca n't"),
        ("O'Neil's well-made film -- 'tis", "o'neil 's well-made film | | | tis"),
        ("do n't , it 's", "do n't | it 's"),
        ("बहुत अच्छी", "बहुत अच्छी"),
        ("정말 좋아요!", "정말 좋아요 |"),
        ("", ""),
    ],
)
def test_words(text, expected):
    assert words_of([text]) == [expected.split()]


@pytest.mark.parametrize("seed", range(5))
def test_the_tokeniser_equals_a_regular_expression(seed, monkeypatch):
    monkeypatch.setattr(tokens_module, "BATCH_CHARACTERS", 500)
    rng = random.Random(seed)
    parts = [
        *"aBsSnNtdelmrvİΣ1²_-'’.,   \n\0\x1c\u00a0\u0301\u200b😀\ud800",
        "n't",
        "'ll",
        "'RE",
        "’ve",
    ]
    texts = ["".join(rng.choices(parts, k=rng.randrange(40))) for _ in range(1000)]
    scanned = [[fold(word) or "|" for word in TOKEN.findall(text)] for text in texts]
    assert words_of(texts) == scanned


@pytest.mark.parametrize("width", [1, 2, 4])
def test_rows_are_grouped_and_found_exactly(width):
    rows = np.random.default_rng(width).integers(-3, 9, (3000, width))
    groups, distinct = group_rows(rows)
    assert list(map(tuple, distinct)) == list(dict.fromkeys(map(tuple, rows)))
    assert (distinct[groups] == rows).all()
    assert (find_rows(distinct[:5], rows) == np.where(groups < 5, groups, -1)).all()
