"""Small seeded corpora of model-written words."""

import csv
import json
import random
from pathlib import Path

from xopen import xopen

WORDS = {
    "neg": "awful boring broken dreadful flimsy tedious useless waste",
    "pos": "brilliant charming delightful excellent superb sturdy wonderful gem",
    "mixed": "adequate average middling passable ordinary tolerable uneven fair",
    "spam": "bargain casino click discount lottery offer prize winner",
}
TOPICS = {
    "books": "author chapter novel pages plot prose reader story",
    "films": "actor camera cast director ending scene screen sequel",
    "kitchen": "blade blender handle kettle knife lid oven pan",
}
FILLER = "the a and it was is this but really quite very with for my of that so too"


def make_reviews(count, classes=2, seed=0, noise=0.2):
    """(text, label, domain) rows. A share ``noise`` of the opinion words is of any class."""
    chance, labels, rows = random.Random(seed), list(WORDS)[:classes], []
    for number in range(count):
        label, domain = labels[number % classes], list(TOPICS)[number // classes % len(TOPICS)]
        words = chance.choices(FILLER.split(), k=chance.randint(4, 12))
        words += chance.choices(TOPICS[domain].split(), k=3)
        for _ in range(3):
            opinion = chance.choice(labels) if chance.random() < noise else label
            words.append(chance.choice(WORDS[opinion].split()))
        chance.shuffle(words)
        rows.append((" ".join(words).capitalize() + ".", label, domain))
    return rows


def texts_and_labels(count, classes=2, seed=0, noise=0.2):
    texts, labels, _ = zip(*make_reviews(count, classes, seed, noise), strict=True)
    return list(texts), list(labels)


def make_intents(count, classes, seed=0):
    """Texts of made-up words, and labels of uneven sizes, each with keywords of its own."""
    chance = random.Random(seed)
    words = ["".join(chance.choices("aeioknst", k=5)) for _ in range(3 * classes)]
    labels = [*range(classes), *chance.choices(range(classes), range(classes), k=count - classes)]
    keywords = (chance.choices(words[3 * label : 3 * label + 4], k=2) for label in labels)
    texts = [" ".join([*some, chance.choice(words)]) for some in keywords]
    return texts, [f"intent {label:04}" for label in labels]


def make_ratings(count, seed=0):
    """Texts, and stars from 1 to 5 that rise with their positive words."""
    texts, _ = texts_and_labels(count, seed=seed, noise=0.7)
    words = (text.lower().rstrip(".").split() for text in texts)
    liked = (sum(word in WORDS["pos"].split() for word in each) for each in words)
    return texts, [(1, 2, 4, 5)[each] for each in liked]


def make_tagged(count, seed=0):
    """Texts, each with its opinion and, unless that is of films, its topic."""
    rows = make_reviews(count, 3, seed)
    return [row[0] for row in rows], [[tag for tag in row[1:] if tag != "films"] for row in rows]


def write_csv(path, rows, header=("text", "label", "domain")):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header[: len(rows[0])], *rows])
    return path


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_lines(path, rows):
    """Write JSON Lines, compressed as the name says."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with xopen(path, "w", threads=0) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def read_lines(path):
    with xopen(path, threads=0) as file:
        return list(map(json.loads, file))
