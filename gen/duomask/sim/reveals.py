"""Which words of a call count as public because they were revealed, and the calls that led to them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from duomask.machine.cores.timing import Executed
from duomask.machine.elf import Firmware
from duomask.machine.isa import Form


@dataclass(frozen=True)
class Reveal:
    """The words that one function revealed, whenever it was reached through the same calls."""

    function: str
    callers: tuple[tuple[int, str], ...]  # outermost first: the address of each call, and the function that it entered
    words: int


def find_reveals(firmware: Firmware, executed: Sequence[Executed], steps: set[int]) -> tuple[Reveal, ...]:
    """`steps` number the executed instructions that revealed a word."""

    def name(address: int) -> str:
        owner = firmware.owner(address)
        return owner.name if owner else hex(address)

    words: Counter[tuple[str, tuple[tuple[int, str], ...]]] = Counter()
    calls: list[tuple[Executed, str]] = []  # those that have not returned
    for step, now in enumerate(executed[: max(steps, default=-1) + 1]):
        if calls and now.address == calls[-1][0].address + calls[-1][0].size:
            calls.pop()
        if step in steps:
            words[name(now.address), tuple((call.address, callee) for call, callee in calls)] += 1
        if now.taken and now.instruction.opcode.form is Form.CALL and step + 1 < len(executed):
            calls.append((now, name(executed[step + 1].address)))
    return tuple(Reveal(function, callers, count) for (function, callers), count in words.items())
