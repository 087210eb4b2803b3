"""Tables from bit patterns to decoded instructions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from duomask.machine.isa import Form, Instruction, Opcode
from duomask.machine.leakage import Touch


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    instruction: Instruction  # its form and registers, for the latch and cycle models
    run: Callable[[Any], object]  # carries it out on a machine
    touches: tuple[Touch, ...] | None = None  # its latches, where the core's row for the form does not fit
    unconditional: bool = False  # no IT block may hold it


def decoded(
    text: str,
    form: Form,
    dst: tuple[int, ...],
    src: tuple[int, ...],
    run: Callable[[Any], object],
    touches: tuple[Touch, ...] | None = None,
    cycles: int = 1,
) -> Decoded:
    return Decoded(text, Instruction(Opcode(text.split()[0], form, cycles=cycles), dst, src), run, touches)


Rule = Callable[..., Decoded | None]


class Table:
    """In a pattern, 0 and 1 must match, '-' is ignored, and the bits under a letter go to the parameter so named.

    The first pattern that matches decides.
    """

    def __init__(self) -> None:
        self._rows: list[tuple[str, int, int, Rule]] = []

    @property
    def patterns(self) -> list[str]:
        return [pattern for pattern, *_ in self._rows]

    def rule(self, pattern: str) -> Callable[[Rule], Rule]:
        pattern = pattern.replace(" ", "")
        mask = int("".join("1" if mark in "01" else "0" for mark in pattern), 2)
        match = int("".join("1" if mark == "1" else "0" for mark in pattern), 2)

        def register(rule: Rule) -> Rule:
            self._rows.append((pattern, mask, match, rule))
            return rule

        return register

    def decode(self, word: int) -> Decoded | None:
        for pattern, mask, match, rule in self._rows:
            if word & mask == match:
                fields: dict[str, int] = {}
                for mark, bit in zip(pattern, f"{word:0{len(pattern)}b}", strict=True):
                    if mark.isalpha():
                        fields[mark] = fields.get(mark, 0) << 1 | int(bit)
                return rule(**fields)
        return None


def signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)
