"""Many short strings, such as ids, in little more memory than their characters."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import accumulate


class Strings:
    def __init__(self) -> None:
        self._bytes, self._ends = bytearray(), array("q", [0])

    def extend(self, texts: Sequence[str]) -> None:
        joined = "".join(texts)
        sizes = map(len, texts if joined.isascii() else map(_encoded, texts))
        self._ends.extend(accumulate(sizes, initial=self._ends.pop()))
        self._bytes += _encoded(joined)

    def __getitem__(self, at: int) -> str:
        return self._bytes[self._ends[at] : self._ends[at + 1]].decode("utf-8", "surrogatepass")

    def take(self, places: Iterable[int]) -> list[str]:
        return [self[at] for at in places]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
