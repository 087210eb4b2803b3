"""Cycle models. Each yields the cycles of every instruction of one call, in order. Memory has no wait states."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from duomask.machine.isa import ACCESSES, Form, Instruction


class Executed(NamedTuple):
    instruction: Instruction
    address: int
    size: int
    taken: bool  # control went elsewhere


def cortex_m_cycles(trace: Iterable[Executed], *, refill: int = 2) -> Iterator[int]:
    """The Cortex-M3 manual's figures (Arm DDI 0337I), with the pairing rules that jnk0le measured."""
    load, store, push, pop, nop = Form.LOAD, Form.STORE, Form.PUSH, Form.POP, Form.NOP
    before, written, has_jumped = nop, tuple[int, ...](), False  # of the instruction before
    misaligned = -1  # 32-bit instructions at 2 mod 4 in a row since a load; -1 if none is being counted
    for now, address, size, taken in trace:
        form = now.opcode.form
        straddles = size == 4 and address % 4 == 2
        if form in (load, store):
            new_base = now.src[0] in written
            paired = before is load and not new_base
            cycles = (2 if form is load else 1) - paired + (new_base and before not in ACCESSES)
        elif form in (push, pop):
            cycles = 1 + len(now.src or now.dst)
        else:
            cycles = 0 if form is nop and before is load else now.opcode.cycles
        cycles += before is store and form in (load, pop)
        cycles += refill * taken + (has_jumped and straddles)
        if form in (load, push, pop):
            misaligned = 0
        elif misaligned >= 0:
            misaligned = misaligned + 1 if straddles else -1
            cycles += misaligned == 3
        before, written, has_jumped = form, now.dst, taken
        yield cycles


def scarv_cycles(trace: Iterable[Executed], *, jump: int = 6, load_delay: int = 3) -> Iterator[int]:
    """Five stages in step.

    Only a load stalls its user, and a read port that is not in use keeps comparing its last register.
    """
    slot = 0
    ready: dict[int, int] = {}  # register -> first issue slot that can read it
    ports: list[tuple[int, ...]] = [(), ()]
    for now, _, _, taken in trace:
        per_port = 2 if now.opcode.form is Form.MASKED else 1
        if now.opcode.form is Form.NOP:
            ports[0] = ()
        if now.opcode.form is Form.BRANCH:
            ports[1] = ()  # `beqz` and `bnez` read the zero register there
        for port in (0, 1):
            ports[port] = now.src[port * per_port : (port + 1) * per_port] or ports[port]
        stall = max([0, *(ready.get(register, 0) - slot for port in ports for register in port)])
        slot += stall
        for register in now.dst:
            ready[register] = slot + 1 + load_delay if now.opcode.form is Form.LOAD and register else 0
        slot += jump if taken else 1
        yield stall + (jump if taken else now.opcode.cycles)


# A core file names one of these, and sets its keywords.
CYCLE_MODELS: dict[str, Callable[..., Iterator[int]]] = {"cortex-m3": cortex_m_cycles, "scarv": scarv_cycles}
