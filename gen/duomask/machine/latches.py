"""The latch machine: what each latch may hold, and which words meet in it.

The processor runs it on the words of a call, and the backend on the values that it is scheduling.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic

from duomask.machine.buffers import Loaded, buffered
from duomask.machine.leakage import Pipeline, Tap, Touch
from duomask.machine.ports import JOINTLY, Ports, Reading, T, Transition

Candidates = tuple[tuple[T, bool], ...]  # all that one latch may hold, and whether each word is bit-reversed
Handled = tuple[Sequence[T], ...]  # an instruction's words, by `Tap`
_MEMORY, _FLAG = Tap.MEMORY, Tap.FLAG


class Latches(Generic[T]):
    def __init__(self, names: Iterable[str], content: T, is_public: Callable[[T], bool]) -> None:
        self.held: dict[str, Candidates[T]] = dict.fromkeys(names, ((content, False),))
        self.ports: Ports[T] = Ports()
        self.loaded: tuple[Loaded[T], ...] = (Loaded(None, 0, content),)
        self._is_public = is_public

    def copy(self) -> "Latches[T]":
        other: Latches[T] = object.__new__(Latches)
        other.held, other.ports, other.loaded = self.held.copy(), self.ports, self.loaded
        other._is_public = self._is_public
        return other

    def fill(self, names: Iterable[str], content: T) -> None:
        self.held.update(dict.fromkeys(names, ((content, False),)))

    def run(self, touches: Iterable[Touch], handled: Handled[T]) -> list[Transition[T]]:
        """Pass one instruction through. A touch whose word the instruction lacks does nothing."""
        held, transitions = self.held, []
        for latch, tap, which, sure, mirrored, _, lingers in touches:
            if lingers and any((word, False) in held[latch] and not self._is_public(word) for word in handled[0][1:2]):
                sure = False
            for new in handled[tap] if tap is _MEMORY else handled[tap][which : which + 1]:
                for old, was_mirrored in held[latch]:
                    if old is not new or was_mirrored != mirrored:
                        transitions.append((latch, old, new, JOINTLY if tap is _FLAG else was_mirrored != mirrored))
                held[latch] = ((new, mirrored),) if sure else self._either(held[latch], new, mirrored)
        return transitions

    def read(self, reading: Reading, registers: Sequence[T], sure: bool = True) -> list[Transition[T]]:
        """Pass one instruction's fields to the read ports."""
        self.ports, transitions = self.ports.read(reading, registers, self._is_public, sure)
        return transitions

    def load(self, buffers: int, word: Loaded[T]) -> list[Transition[T]]:
        self.loaded, transitions = buffered(buffers, self.loaded, word)
        return transitions

    def allow(self, other: "Latches[T]") -> None:
        """Each may also hold what it does in `other`: the state before instructions that have written no register."""
        self.ports = other.ports.or_selected(self.ports)
        for latch, words in other.held.items():
            for word, mirrored in words if words is not self.held[latch] else ():
                self.held[latch] = self._either(self.held[latch], word, mirrored)

    def _either(self, held: Candidates[T], new: T, mirrored: bool) -> Candidates[T]:
        """One public word stands for any other, so only the latest is kept."""
        if self._is_public(new):
            held = tuple([entry for entry in held if not self._is_public(entry[0])])
        return held if (new, mirrored) in held else (*held, (new, mirrored))


def buses(pipeline: Pipeline) -> set[str]:
    """The latches that only words of memory enter."""
    others = {touch.latch for touches in pipeline.latches.values() for touch in touches if touch.tap is not _MEMORY}
    return set(pipeline.names) - others
