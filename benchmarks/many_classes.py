"""Train on synthetic sentences in thousands of classes: time, memory, size and accuracy.

    python benchmarks/many_classes.py [SENTENCES] [CLASSES]

``languages`` share an alphabet, come in families of related vocabularies, and have skewed sizes.
``intents`` are all in one language, and differ by a few keywords.
``isolates`` each have a vocabulary of random strings, so nearly every document is on the margin.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet
from common import dask_sk, gb, header, row

LETTERS = np.array(list("aeiouynrtslmkdgbphvzcfjwxqéöñš"))
WORDS, FAMILY, TESTED = 1000, 10, 5000


def zipf(count: int, power: float = 1.0) -> np.ndarray:
    odds = np.arange(1, count + 1) ** -power
    return odds / odds.sum()


def vocabulary(chance: np.random.Generator, count: int) -> np.ndarray:
    """Words of a language, made of syllables of its own. The commoner ones are shorter."""
    vowels, consonants = chance.permutation(LETTERS[:6]), chance.permutation(LETTERS[6:])
    parts = (chance.choice(each, 150, p=zipf(len(each))) for each in (consonants, vowels))
    codas = np.where(chance.random(150) < 0.4, chance.choice(consonants[:8], 150), "")
    syllables = np.char.add(np.char.add(*parts), codas)
    lengths = 1 + chance.binomial(3, np.log(np.arange(count) + 1) / np.log(count) * 0.6)
    drawn = chance.choice(syllables, (count, 4), p=zipf(150, 0.7))
    return np.array(["".join(word[:n]) for word, n in zip(drawn, lengths, strict=True)], object)


def languages(chance: np.random.Generator, sentences: int, classes: int) -> tuple:
    own = np.array([vocabulary(chance, WORDS) for _ in range(classes)])
    is_inherited = chance.random(own.shape) < 0.7
    words = np.where(is_inherited, own[np.arange(classes) // FAMILY * FAMILY], own)
    labels = chance.choice(classes, sentences, p=chance.permutation(zipf(classes, 0.3)))
    return words[labels[:, None], chance.choice(WORDS, (sentences, 16), p=zipf(WORDS))], labels


def intents(chance: np.random.Generator, sentences: int, classes: int) -> tuple:
    words = vocabulary(chance, 20 * WORDS)
    keywords, labels = chance.choice(words, (classes, 8)), chance.integers(classes, size=sentences)
    shape = sentences, 16
    keyed = keywords[labels[:, None], chance.integers(8, size=shape)]
    plain = chance.choice(words, shape, p=zipf(len(words)))
    return np.where(chance.random(shape) < 0.3, keyed, plain), labels


def isolates(chance: np.random.Generator, sentences: int, classes: int) -> tuple:
    letters = chance.choice(LETTERS, (classes, 200, 8)).view("U8")[..., 0]
    words = np.array([[word[: chance.integers(3, 9)] for word in own] for own in letters], object)
    labels = chance.integers(classes, size=sentences)
    return words[labels[:, None], chance.integers(200, size=(sentences, 16))], labels


def write(kind, folder: Path, sentences: int, classes: int) -> None:
    chance = np.random.default_rng(0)
    words, labels = kind(chance, sentences + TESTED, classes)
    lengths = chance.integers(8, 17, len(labels))
    texts = [" ".join(some[:n]) for some, n in zip(words, lengths, strict=True)]
    table = pyarrow.table({"text": texts, "label": [f"c{each}" for each in labels]})
    pyarrow.parquet.write_table(table[:sentences], folder / "train.parquet")
    pyarrow.parquet.write_table(table[sentences:], folder / "test.parquet")


def main(sentences: int = 200_000, classes: int = 2000) -> None:
    header("corpus", "train", "memory", "n-grams", "model", "accuracy")
    for kind in (languages, intents, isolates):
        with tempfile.TemporaryDirectory() as name:
            write(kind, folder := Path(name), sentences, classes)
            run = dask_sk("train", folder / "train.parquet", "--model", folder / "model")
            tested = dask_sk("evaluate", folder / "test.parquet", "--model", folder / "model").json
            sizes = gb(run.together), f"{run.json['features']:,}", gb(run.json["model_bytes"])
            row(kind.__name__, f"{run.seconds:.0f} s", *sizes, f"{tested['accuracy']:.2%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
