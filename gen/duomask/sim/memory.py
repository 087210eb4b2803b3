"""Memory whose contents are words of a tape."""

from bisect import bisect_right
from collections.abc import Callable, Iterable

from duomask.machine.elf import Region
from duomask.sim.tape import Tape, Word


class Memory:
    """Little-endian, at any alignment. Bytes are kept apart, so that a public one beside a share stays public."""

    def __init__(self, on: Tape, regions: Iterable[Region]) -> None:
        self._on = on
        self.regions = sorted(regions, key=lambda region: region.start)
        self._starts = [region.start for region in self.regions]
        self._words: dict[int, Word] = {}
        self._pieces: dict[int, list[Word]] = {}  # the bytes of words that were last written in part
        self.ports: dict[int, Callable[[], Word]] = {}  # words that take a new value at each load
        self.written: set[tuple[int, int]] = set()  # the address and size of each store

    def preceding(self, address: int) -> Region | None:
        index = bisect_right(self._starts, address)
        return self.regions[index - 1] if index else None

    def region(self, address: int, size: int = 1) -> Region | None:
        region = self.preceding(address)
        return region if region and address + size <= region.end else None

    def word(self, aligned: int) -> Word:
        word = self._words.get(aligned)
        if word is None:
            word = self._words[aligned] = sum(self._initial(aligned + at) << 8 * at for at in range(4))
        return word

    def read(self, address: int, size: int) -> Word:
        if size == 4 and address % 4 == 0:
            return self.word(address)
        return self._on.join([self._byte(at) for at in range(address, address + size)], 8)

    def write(self, address: int, size: int, word: Word) -> None:
        on = self._on
        self.written.add((address, size))
        if size == 4 and address % 4 == 0:
            self._words[address] = word
            self._pieces.pop(address, None)
            return
        for aligned in range(address & ~3, address + size, 4):
            pieces = self._pieces[aligned] = [
                on.field(word, 8 * (at - address), 8) if address <= at < address + size else self._byte(at)
                for at in range(aligned, aligned + 4)
            ]
            self._words[aligned] = on.join(pieces, 8)

    def written_bytes(self) -> set[int]:
        return {at for start, size in self.written for at in range(start, start + size)}

    def _byte(self, address: int) -> Word:
        aligned, at = address & ~3, address & 3
        if aligned in self._pieces:
            return self._pieces[aligned][at]
        return self._on.field(self.word(aligned), 8 * at, 8)

    def _initial(self, address: int) -> int:
        region = self.region(address)
        return region.data[address - region.start] if region and address - region.start < len(region.data) else 0
