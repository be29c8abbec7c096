"""Model-written sample reviews, in which "not funny" is negative and "funny" says little."""

import random

PHRASES = {
    "pos": ["It is very funny.", "We loved the ending.", "The cast was praised by critics."],
    "neg": ["It is not funny.", "We hated the ending.", "The film is a waste of time."],
}
NEUTRAL = [
    "The plot follows two sisters.",
    "Their mother wants to sell the farm.",
    "I saw it in town, on a Friday.",
    "It is not long.",
    "The director's brother wrote the music.",
]


def reviews(count=60, seed=0):
    rng = random.Random(seed)
    labels = ["pos", "neg"] * (count // 2)
    texts = []
    for label in labels:
        sentences = rng.sample(PHRASES[label], 2) + rng.sample(NEUTRAL, 2)
        rng.shuffle(sentences)
        texts.append(" ".join(sentences))
    return texts, labels
