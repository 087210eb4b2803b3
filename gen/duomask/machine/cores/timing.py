"""Cycle models. Each yields the cycles of every instruction of one call, in order. Memory has no wait states."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from duomask.machine.isa import ACCESSES, Form, Instruction


class Executed(NamedTuple):
    instruction: Instruction
    address: int
    size: int
    taken: bool  # control went elsewhere


class Clock:
    """The cycle in which each instruction of a trace starts to execute. The trace may still be growing."""

    def __init__(self, costs: Callable[[list[Executed]], Iterator[int]], trace: list[Executed]) -> None:
        self._trace, self._running, self._ends = trace, accumulate(costs(trace)), [0]

    def __call__(self, number: int) -> int:
        self._ends += islice(self._running, max(0, number + 2 - len(self._ends)))
        earliest, end = self._ends[number : number + 2]
        return max(earliest, end - self._trace[number].instruction.opcode.cycles)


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


def cortex_m0_cycles(trace: Iterable[Executed], *, refill: int = 1) -> Iterator[int]:
    """The Cortex-M0+. On the M0, a taken jump adds two cycles."""
    for now, _, _, taken in trace:
        form = now.opcode.form
        if form in (Form.PUSH, Form.POP):
            cycles = 1 + len(now.src or now.dst) + taken
        elif form is Form.SYSTEM:
            cycles = 1 if now.opcode.name.startswith("cps") else 3
        else:
            cycles = 2 if form in ACCESSES or (form is Form.CALL and not now.src) else 1
        yield cycles + refill * taken


def scarv_cycles(trace: Iterable[Executed], *, jump: int = 6, load_delay: int = 3) -> Iterator[int]:
    """Five stages in step.

    Only a load stalls its user, and a read port that is not in use keeps comparing its last register. A CSR instruction
    drains the pipeline.
    """
    slot, has_jumped = 0, False
    ready: dict[int, int] = {}  # register -> first issue slot that can read it
    ports: list[tuple[int, ...]] = [(), ()]
    for now, address, size, taken in trace:
        form = now.opcode.form
        per_port = 2 if form is Form.MASKED else 1
        if form is Form.NOP:
            ports[0] = ()
        if form is Form.BRANCH:
            ports[1] = ()  # `beqz` and `bnez` read the zero register there
        for port in (0, 1):
            ports[port] = now.src[port * per_port : (port + 1) * per_port] or ports[port]
        stall = max([0, *(ready.get(register, 0) - slot for port in ports for register in port)])
        stall += has_jumped and _straddles(address, size)
        slot += stall
        for register in now.dst:
            ready[register] = slot + 1 + load_delay if form is Form.LOAD and register else 0
        bubbles = jump - 1 if taken else 3 * (form is Form.SYSTEM)
        slot, has_jumped = slot + 1 + bubbles, taken
        yield stall + bubbles + (1 if taken else now.opcode.cycles)


def _straddles(address: int, size: int) -> bool:
    """Such an instruction needs two fetches, which costs a cycle after a jump."""
    return size == 4 and address % 4 == 2


def ibex_cycles(trace: Iterable[Executed], *, branch: int = 3, flush: int = 2) -> Iterator[int]:
    """Two stages. Writing the interrupt mask flushes them."""
    has_jumped = False
    for now, address, size, taken in trace:
        form = now.opcode.form
        if taken:
            cycles = branch if form is Form.BRANCH else 2
        elif form is Form.SYSTEM:
            cycles = 1 + flush
        else:
            cycles = 2 if form in (Form.LOAD, Form.STORE) or now.opcode.syntax.startswith(("ror", "rol")) else 1
        yield cycles + (has_jumped and _straddles(address, size))
        has_jumped = taken


def hazard3_cycles(trace: Iterable[Executed]) -> Iterator[int]:
    """Three stages. The last backward branch that was taken is predicted to be taken again."""
    loaded, has_jumped = set[int](), False
    predicted: int | None = None  # the address of that branch
    for now, address, size, taken in trace:
        form = now.opcode.form
        stalls = not loaded.isdisjoint(now.src[:1] if form is Form.STORE else now.src)
        cycles = 1 + stalls + (has_jumped and _straddles(address, size))
        has_jumped = taken != (address == predicted)
        if has_jumped and form is Form.BRANCH and (now.imm is None or now.imm < 0):
            predicted = address if taken else None
        loaded = set(now.dst) - {0} if form is Form.LOAD else set()
        yield cycles + (has_jumped and form is not Form.IMMEDIATE)  # the last step of a pop fills its return's gap


def cv32e40p_cycles(trace: Iterable[Executed]) -> Iterator[int]:
    """Four stages. A jump to a register takes no forwarded result."""
    slot, has_jumped = 0, False
    loaded: set[int] = set()
    written: dict[int, int] = {}  # register -> first slot in which the register file has it
    for now, address, size, taken in trace:
        form = now.opcode.form
        if form in (Form.CALL, Form.RETURN) and now.src:
            stall = max(0, written.get(now.src[0], 0) - slot)
        else:
            stall = not loaded.isdisjoint(now.src if form is Form.LOAD else (*now.src, *now.dst))
        slot += stall + (misaligned := has_jumped and _straddles(address, size))
        written |= {register: slot + 2 + (form is Form.LOAD) for register in now.dst if register}
        cycles = 4 if form is Form.SYSTEM else 1 + taken * (2 if form is Form.BRANCH else 1)
        slot += cycles
        loaded, has_jumped = set(now.dst) - {0} if form is Form.LOAD else set(), taken
        yield stall + misaligned + cycles


# A core file names one of these, and sets its keywords.
CYCLE_MODELS: dict[str, Callable[..., Iterator[int]]] = {
    "cortex-m3": cortex_m_cycles,
    "cortex-m0plus": cortex_m0_cycles,
    "scarv": scarv_cycles,
    "ibex": ibex_cycles,
    "hazard3": hazard3_cycles,
    "cv32e40p": cv32e40p_cycles,
}
