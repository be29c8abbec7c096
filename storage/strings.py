"""Many short strings, such as ids, in little more memory than their characters."""

from array import array
from collections.abc import Iterable


class Strings:
    def __init__(self) -> None:
        self._bytes, self._ends = bytearray(), array("q", [0])

    def append(self, text: str) -> None:
        self._bytes += text.encode("utf-8", "surrogatepass")
        self._ends.append(len(self._bytes))

    def __getitem__(self, at: int) -> str:
        return self._bytes[self._ends[at] : self._ends[at + 1]].decode("utf-8", "surrogatepass")

    def take(self, places: Iterable[int]) -> list[str]:
        return [self[at] for at in places]
