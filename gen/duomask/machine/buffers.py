"""Load buffers: each keeps the last word that was loaded from an address of its own class, modulo so many words."""

from collections.abc import Hashable
from typing import Generic, NamedTuple

from duomask.machine.leakage import LOAD_BUFFER
from duomask.machine.ports import T, Transition


class Loaded(NamedTuple, Generic[T]):
    """Only within one region is it known whether two words share a buffer."""

    region: Hashable
    slot: int  # in words, modulo the number of buffers
    word: T


def buffered(
    buffers: int, held: tuple[Loaded[T], ...], new: Loaded[T]
) -> tuple[tuple[Loaded[T], ...], list[Transition[T]]]:
    """All that the buffers may hold after a load, latest first, and what it may have replaced."""
    transitions: list[Transition[T]] = []
    for old in held:
        if old.word is not new.word and (old.region != new.region or old.slot == new.slot):
            transitions.append((LOAD_BUFFER, old.word, new.word, False))
        if old[:2] == new[:2]:
            break
    after = [new, *(old for old in held if old[:2] != new[:2])]
    own = [place for place, entry in enumerate(after) if entry.region == new.region]
    return tuple(after[: own[-1] + 1] if len(own) == buffers else after), transitions
