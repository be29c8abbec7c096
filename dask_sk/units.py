"""Ranges of n, numbers, sizes and times, and how people read them."""

Ngrams = tuple[int, int]


def each_n(ngrams: Ngrams) -> range:
    return range(ngrams[0], ngrams[1] + 1)


def show_ngrams(ngrams: Ngrams) -> str:
    return f"{ngrams[0]}-{ngrams[1]}"


def counted(count: int, noun: str) -> str:
    """As in 1 document, 2,000 documents or 3 classes."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def show_number(number: float) -> str:
    """To four digits, but with all of those before the point."""
    return f"{number:.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def show_bytes(size: float) -> str:
    """In the decimal units that ``--memory-limit 2GB`` also means."""
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.{0 if size >= 100 * scale else 1}f} {unit}"
    return f"{size:.0f} B"


def show_seconds(seconds: float) -> str:
    for unit, scale in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * scale:
            return f"{seconds / scale:.1f} {unit}"
    return f"{seconds:.1f} s"
