"""Ranges of n: the lengths of the shortest and the longest n-grams."""

Ngrams = tuple[int, int]


def each_n(ngrams: Ngrams) -> range:
    return range(ngrams[0], ngrams[1] + 1)


def show_ngrams(ngrams: Ngrams) -> str:
    return f"{ngrams[0]}-{ngrams[1]}"
