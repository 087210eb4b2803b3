"""A second pass over a hot block: a beam search for the order, operand order and registers that take the fewest cycles.

The spills and reloads that the scheduler chose stay, but move like any other instruction. The search only estimates
clears. The emitter decides them when the winner is replayed.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from duomask.backend.emitter import Emitter, Held, Latches, Step
from duomask.ir import Value
from duomask.targets.isa import TIED, Form, Instruction
from duomask.targets.leakage import REGISTER, Level
from duomask.targets.timing import Executed

_WIDTH = 12
_SHORT = 128  # instructions; a block below this can afford a wider beam
_WINDOW = 20
_DISORDER = 0.02  # cycles, for each instruction that is overtaken
_TYPICAL = {Form.LOAD: 2}  # cycles, else 1. Only the excess counts, so that putting a load off gains nothing


@dataclass(eq=False)
class _Stay:
    """One value's time in one register."""

    value: Held
    pinned: int | None = None  # the register, if it may not change
    readers: int = 0  # a set of nodes


@dataclass(eq=False)
class _Node:
    step: Step
    bit: int
    after: int  # a set of nodes
    orders: list[tuple[_Stay, ...]]
    result: _Stay | None


class _State(NamedTuple):
    cost: float
    done: int
    registers: tuple[_Stay, ...]
    latches: int
    last: Form
    history: "tuple[_State, _Node, tuple[_Stay, ...], int | None] | None"


class Polisher:
    def __init__(self, code: Emitter, steps: list[Step], movable: Collection[int], live: Collection[Value]) -> None:
        """`code` is the emitter from before `steps`."""
        self._code, self._movable = code, list(movable)
        self._latches: list[Latches] = [code.latches]
        self._numbers: dict[object, int] = {}
        self._passages: dict[object, tuple[float, int]] = {}
        self._cycles: dict[object, int] = {}
        self._choices: dict[int, list[tuple[int, _Node]]] = {}
        self._entry = tuple(_Stay(value, None if r in movable else r) for r, value in enumerate(code.registers))
        self._nodes: list[_Node] = []
        self._pressure: dict[int, int] = {}
        stays, writers = list(self._entry), dict[_Stay, int]()
        by_task, by_slot = dict[object, int](), dict[object, int]()
        for index, step in enumerate(steps):
            instruction, bit = step.instruction, 1 << index
            sources = tuple(stays[r] for r in instruction.src)
            after = by_slot.get(step.slot, 0) if step.slot is not None else 0
            by_slot[step.slot] = after | bit
            for earlier in [*map(writers.get, sources), *map(by_task.get, step.task.after if step.task else ())]:
                after |= earlier or 0
            by_task[step.task] = bit
            result = None
            for register in instruction.dst:
                result = _Stay(step.results[0], None if register in movable else register)
                after |= 0 if register in movable else stays[register].readers | writers.get(stays[register], 0)
                stays[register], writers[result] = result, bit
            for source in sources:
                source.readers |= bit
            swaps = step.task is not None and len(step.task.orders) > 1
            self._nodes.append(_Node(step, bit, after, [sources, sources[::-1]][: 1 + swaps], result))
        for stay in stays:
            stay.readers |= (stay.value in live) << len(steps)
        self._pressure[0] = sum(bool(self._entry[r].readers) for r in movable)

    def run(self) -> bool:
        """Emit the block. False, with nothing emitted, if the search runs out of registers."""
        width = 3 * _WIDTH if len(self._nodes) < _SHORT else _WIDTH
        beam = [_State(0, 0, self._entry, 0, self._code.last_form, None)]
        for _ in self._nodes:
            best: dict[object, _State] = {}
            for state in sorted((new for old in beam for new in self._successors(old)), key=lambda state: state.cost):
                best.setdefault((state.done, state.latches, frozenset(state.registers)), state)
                if len(best) == width:
                    break
            if not (beam := list(best.values())):
                return False
        moves, state = [], beam[0]
        while state.history:
            moves.append(state.history)
            state = state.history[0]
        for state, node, sources, register in reversed(moves):
            dst = () if register is None else (register,)
            instruction = replace(node.step.instruction, dst=dst, src=tuple(map(state.registers.index, sources)))
            slot = node.step.slot if instruction.opcode.form is Form.STORE else None
            self._code.emit(instruction, node.step.results, slot, node.step.task)
            if slot is not None:
                self._code.slots[slot] = sources[-1].value
        return True

    def _occupied(self, node: _Node, done: int, before: int) -> tuple[int, int]:
        """How many registers are taken while `node` runs, and after it."""
        left = ~(done | node.bit)
        ending = [stay for stay in set(node.orders[0]) if stay.pinned is None and not stay.readers & left]
        if not node.result or node.result.pinned is not None:
            return before, before - len(ending)
        reuses = any(self._may_replace(node, stay) for stay in ending)
        return before + (not reuses), before - len(ending) + bool(node.result.readers)

    def _may_replace(self, node: _Node, source: _Stay) -> bool:
        assert node.result
        is_load = node.step.instruction.opcode.form is Form.LOAD
        return not is_load and not self._code.conflicts(source.value, node.result.value)

    def _ready(self, done: int) -> list[tuple[int, _Node]]:
        """The nodes that can run next, and leave enough registers for those that they overtake."""
        if done not in self._choices:
            first = (~done & done + 1).bit_length() - 1
            waiting = [node for node in self._nodes[first : first + _WINDOW] if not done & node.bit]
            self._choices[done] = []
            for place, node in enumerate(waiting):
                if node.after & ~done:
                    continue
                then, taken = done, self._pressure[done]
                for later in (node, *waiting[:place]):
                    peak, taken = self._occupied(later, then, taken)
                    then |= later.bit
                    self._pressure[then] = taken
                    if peak > len(self._movable):
                        break
                else:
                    self._choices[done].append((place, node))
        return self._choices[done]

    def _successors(self, state: _State) -> Iterator[_State]:
        registers, left = state.registers, ~state.done
        free = [r for r in self._movable if not registers[r].readers & left]
        for place, node in self._ready(state.done):
            done, result, form = state.done | node.bit, node.result, node.step.instruction.opcode.form
            targets: list[int | None] = [result.pinned if result else None]
            if result and result.pinned is None:
                ending = [s for s in node.orders[0] if s.pinned is None and not s.readers & ~done]
                targets = [registers.index(stay) for stay in ending if self._may_replace(node, stay)]
                if node.step.instruction.opcode.operation not in TIED:
                    targets += free
            for target in targets:
                old, after = None, registers
                if result and target is not None:
                    old, after = registers[target].value, (*registers[:target], result, *registers[target + 1 :])
                    if form is not Form.LOAD and not self._code.conflicts(old, result.value):
                        old = None
                for sources in node.orders:
                    key = (state.latches, state.last, sources, node, old)
                    cost, latches = self._passages.get(key) or self._passages.setdefault(key, self._pass(*key))
                    cost += state.cost + _DISORDER * place
                    yield _State(cost, done, after, latches, form, (state, node, sources, target))

    def _pass(self, number: int, last: Form, sources: tuple[_Stay, ...], node: _Node, old: Held) -> tuple[float, int]:
        """The excess cycles of one instruction with its clears, and the latches after it."""
        code, instruction, results = self._code, node.step.instruction, node.step.results
        values, before = [stay.value for stay in sources], self._latches[number]
        latches, clashes = code.pass_through(before, instruction.opcode, values, results, old)
        if results and code.level >= Level.REGISTER and code.conflicts(old, results[0]):
            clashes.append(REGISTER)
        fixes: list[Instruction] = []
        if clashes:
            fixes = code.dialect.clear(replace(instruction, dst=(-1,) * len(results)), clashes)
            for fix in fixes:
                replaced, old = (old, None) if fix.dst == (-1,) else (None, old)
                before, _ = code.pass_through(before, fix.opcode, [None, None], [None], replaced)
            latches = code.pass_through(before, instruction.opcode, values, results, old)[0]
        forms = (last, *(fix.opcode.form for fix in fixes), instruction.opcode.form)
        if forms not in self._cycles:
            opcode = next(opcode for opcode in code.dialect.isa.opcodes if opcode.form is last)
            trace = [
                Executed(Instruction(i.opcode, (1,), (0, 0)), 0, 4, False)
                for i in (Instruction(opcode), *fixes, instruction)
            ]
            self._cycles[forms] = code.dialect.core.cycles(trace) - code.dialect.core.cycles(trace[:1])
        number = self._numbers.setdefault(frozenset(latches.items()), len(self._latches))
        if number == len(self._latches):
            self._latches.append(latches)
        return self._cycles[forms] - _TYPICAL.get(instruction.opcode.form, 1), number
