"""Train on synthetic sentences in thousands of classes: time, memory, size and accuracy.

Name the parts to run, or none. ``tolerance`` gives what a rough one costs on Banking77.

``languages`` share an alphabet, come in families of related vocabularies, and have skewed sizes.
``intents`` are all in one language, and differ by a few keywords.
``isolates`` each have a vocabulary of random strings, so nearly every document is on the margin.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet
from common import column, dask_sk, gb, header, row
from defaults import banking

from dask_sk import load_model

LETTERS = np.array(list("aeiouynrtslmkdgbphvzcfjwxqéöñš"))
SENTENCES, CLASSES, WORDS, FAMILY, TESTED = 200_000, 2000, 1000, 10, 5000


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


def train(kind, folder: Path) -> None:
    write(kind, folder, SENTENCES, CLASSES)
    run = dask_sk("train", folder / "train.parquet", "--model", folder / "model")
    tested = dask_sk("evaluate", folder / "test.parquet", "--model", folder / "model").json
    sizes = gb(run.together), f"{run.json['features']:,}", gb(run.json["model_bytes"])
    row(kind.__name__, f"{run.seconds:.0f} s", *sizes, f"{tested['accuracy']:.2%}")


def tolerance(folder: Path) -> None:
    header("tolerance", "model", "largest error, over the scores' range", "answers changed")
    (training, test), scores = banking()[0], []
    for each in (1e-6, 1e-4, 1e-2):
        options = "--model", folder / "model", "--tolerance", each, "--no-calibrate"
        size = dask_sk("train", training, *options).json["model_bytes"]
        scores.append(load_model(folder / "model").decision_function(column(test)))
        error = np.abs(scores[-1] - scores[0]).max() / np.ptp(scores[0])
        changed = np.count_nonzero(scores[-1].argmax(axis=1) != scores[0].argmax(axis=1))
        row(each, f"{size / 1e6:.1f} MB", f"{error:.1e}", changed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        header("corpus", "train", "memory", "n-grams", "model", "accuracy")
        for kind in (languages, intents, isolates):
            if kind.__name__ in sys.argv or not sys.argv[1:]:
                train(kind, Path(name))
        if "tolerance" in sys.argv or not sys.argv[1:]:
            tolerance(Path(name))
