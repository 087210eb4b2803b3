"""Follows the interrupt mask along a trace: whether it is the caller's, and for how long it is not."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from duomask.machine.isa import Form, InstructionSet
from duomask.machine.symbols import Token
from duomask.machine.trace import Content, Fault, Flaw

INTERRUPT, WAIT = "interrupt", "wait"  # channels

_MASK = Token("the caller's interrupt mask")
_STATUS = Token("the caller's mstatus")  # restoring this would set its other bits too
_HELD = Token("the mask of held interrupts")
_OPERATIONS = ("read_mask", "hold", "restore_mask", "enable", "synchronize")


class Wait(NamedTuple):
    """Numbers of executed instructions: from a hold to the restore that lets interrupts in, both included."""

    first: int
    last: int


class InterruptWatch:
    """Holds and restores must alternate, since a build may turn them into calls of a pair of hooks."""

    def __init__(self, isa: InstructionSet, complain: Callable[[str], None]) -> None:
        self._complain = complain
        self.is_held = False
        self.waits: list[Wait] = []
        self._needs_barrier = isa.find("synchronize", Form.SYSTEM) is not None
        self._start: int | None = None  # of the wait; it goes on if a restore has had no time to take effect
        self._stack_pointer = 0
        self._has_freed = self._has_lent = False  # a part of the stack; and let a handler use it

    def execute(self, operation: str, sources: Sequence[Content], number: int) -> Token:
        """`number` counts executed instructions. Returns what the instruction reads, if it has a destination."""
        if operation not in _OPERATIONS:
            raise Fault(Flaw.UNSUPPORTED, "generated code does not use this special register or barrier")
        if operation == "hold":
            if self.is_held:
                self._complain("it holds interrupts off twice, without a restore in between")
            self.is_held, self._start = True, number if self._start is None else self._start
            return replace(_STATUS)  # a word of its own, since its other bits may have changed
        if operation == "restore_mask":
            if self.is_held and self._start is not None:
                self.waits.append(Wait(self._start, number))
            else:
                self._complain("it restores the interrupt mask without having held interrupts off")
            if sources and sources[0] != _MASK:  # the call of a hook has no source
                self._complain("what it puts back is not the caller's interrupt mask")
            self.is_held, self._has_lent = False, self._has_freed
        if operation == "enable":
            self._complain("it lets interrupts in even if the caller holds them off")
        if not self.is_held and (operation == "synchronize" or not self._needs_barrier):
            self._start = None
        return _HELD if self.is_held else _MASK

    @staticmethod
    def mask_in(word: Content) -> Token | None:
        """What is left if the interrupt bit is cut out of `word`, if that is the caller's mask."""
        return _MASK if word == _STATUS else None

    def move_stack(self, offset: int) -> None:
        """A handler may leave anything in freed stack, and the model of memory would not know."""
        if offset < self._stack_pointer and self._has_lent:
            self._complain("it takes back a part of the stack that an interrupt may have used")
        self._has_freed |= offset > self._stack_pointer
        self._has_lent |= self._has_freed and not self.is_held
        self._stack_pointer = offset

    def longest(self, costs: Iterable[int], limit: int) -> tuple[int, list[int]]:
        """The longest wait in cycles, and for each one over the limit, the executed instruction that passes it."""
        clock = [0, *accumulate(costs)]
        lengths = {wait: clock[wait.last + 1] - clock[wait.first] for wait in self.waits}
        late = [
            next(number for number in range(first, last + 1) if clock[number + 1] - clock[first] > limit)
            for first, last in {wait.first: wait for wait, cycles in lengths.items() if cycles > limit}.values()
        ]
        return max(lengths.values(), default=0), late
