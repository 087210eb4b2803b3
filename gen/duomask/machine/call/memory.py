"""The memory of a linked firmware, and of the arguments of a call."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence

from duomask.machine.computations import Computation, field, joined_bytes
from duomask.machine.elf import Region
from duomask.machine.trace import Content

Compute = Callable[[Computation, list[Content]], Sequence[Content]]


class Memory:
    """Little-endian, at any alignment. Bytes are kept apart, so that a public one beside a share stays public."""

    def __init__(self, compute: Compute, regions: Iterable[Region], words: Mapping[int, Content]) -> None:
        self._compute = compute
        self.regions = sorted(regions, key=lambda region: region.start)
        self._starts = [region.start for region in self.regions]
        self._words = dict(words)
        self._pieces: dict[int, list[Content]] = {}  # the bytes of words that were last written in part
        self.written: set[tuple[int, int]] = set()  # the address and size of each store
        self.changed: set[int] = set()  # the aligned words that those cover

    def preceding(self, address: int) -> Region | None:
        index = bisect_right(self._starts, address)
        return self.regions[index - 1] if index else None

    def region(self, address: int, size: int = 1) -> Region | None:
        region = self.preceding(address)
        return region if region and address + size <= region.end else None

    def word(self, aligned: int) -> Content:
        word = self._words.get(aligned)
        if word is None:
            word = self._words[aligned] = sum(self._initial(aligned + at) << 8 * at for at in range(4))
        return word

    def halfword(self, address: int) -> int | None:
        """Of code. None if there is none at `address`."""
        region = self.region(address, 2)
        if not (region and all(isinstance(self.word(at & ~3), int) for at in (address, address + 1))):
            return None
        word = self.read(address, 2)
        is_blank = word == 0 and address >= region.start + len(region.data)
        return word if isinstance(word, int) and not is_blank else None

    def read(self, address: int, size: int) -> Content:
        if size == 4 and address % 4 == 0:
            return self.word(address)
        return self._compute(joined_bytes(size), [self._byte(at) for at in range(address, address + size)])[0]

    def write(self, address: int, size: int, word: Content) -> None:
        self.written.add((address, size))
        self.changed.update((address & ~3, address + size - 1 & ~3))
        if size == 4 and address % 4 == 0:
            self._words[address] = word
            self._pieces.pop(address, None)
            return
        for aligned in range(address & ~3, address + size, 4):
            pieces = self._pieces[aligned] = [
                self._part(word, at - address) if address <= at < address + size else self._byte(at)
                for at in range(aligned, aligned + 4)
            ]
            (self._words[aligned],) = self._compute(joined_bytes(4), list(pieces))

    def written_bytes(self) -> set[int]:
        return {at for start, size in self.written for at in range(start, start + size)}

    def _byte(self, address: int) -> Content:
        aligned, index = address & ~3, address & 3
        return self._pieces[aligned][index] if aligned in self._pieces else self._part(self.word(aligned), index)

    def _part(self, word: Content, index: int) -> Content:
        return self._compute(field(8 * index, 8), [word])[0]

    def _initial(self, address: int) -> int:
        region = self.region(address)
        return region.data[address - region.start] if region and address - region.start < len(region.data) else 0
