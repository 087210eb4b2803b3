"""What the emitter would do, as tables that `beam` can look many cases up in at once.

Instructions of one *kind* pass through the latches alike. A *pattern* is a set of channels on which values clash, as
bits: the register, the ports, the memory word, and the latches. Latches that the same clears serve share a bit, so the
tables do not grow with their number. Bit-reversal, and two words of one instruction that meet, are left to the emitter.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duomask.backend.emitter import Emitter
from duomask.backend.graph import Graph
from duomask.backend.passage import StandIn
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import Form, Instruction
from duomask.machine.leakage import OVERWRITE, REGISTER, Level

Grid = NDArray[Any]
_FORMS = len(Form) + 1
REGISTER_BIT, PORT_BIT, _OVERWRITE_BIT = 1, 2, 4
_TARGET = -1  # stands for the register that an instruction writes


class LazyTable:
    """A function of small integers, with results that are not negative, computed only where it is asked for."""

    def __init__(self, shape: tuple[int, ...], function: Callable[..., int], dtype: type = np.int16) -> None:
        self._shape, self._function = shape, function
        self._known: Grid = np.zeros(int(np.prod(shape)), dtype)  # each result plus one

    def __call__(self, *keys: Grid) -> Grid:
        index = keys[0]
        for key, size in zip(keys[1:], self._shape[1:], strict=True):
            index = index * size + key
        results = self._known.take(index)
        if np.count_nonzero(results) < results.size:
            missing = np.unique(index[results == 0])
            arguments = (axis.tolist() for axis in np.unravel_index(missing, self._shape))
            self._known[missing] = [result + 1 for result in map(self._function, *arguments)]
            results = self._known.take(index)
        return results - 1


class Prices:
    """A table of words has a last axis, padded with 0, since an instruction may put several through one latch."""

    def __init__(self, graph: Graph, code: Emitter) -> None:
        dialect = self._dialect = code.dialect
        examples = [_example(request.instruction) for request in graph.requests]
        keys = [(i.opcode.form, i.opcode.route, i.dst, i.src) for i in examples]
        kinds = dict(zip(keys, examples, strict=True))
        self._examples, self.kind = list(kinds.values()), np.array(list(map(list(kinds).index, keys)))  # [node]
        passages = list(map(dialect.passage_of, self._examples))
        self.latches = [latch for latch in code.latches.held if any(p.meeting[latch] for p in passages)]

        # [kind, latch]
        self.flushed = np.array([[latch in p.flushed for latch in self.latches] for p in passages], bool)
        self.exposing = np.array([[latch in p.exposing for latch in self.latches] for p in passages], bool)
        self.lingering = np.array([[latch in p.lingering for latch in self.latches] for p in passages], bool)
        left = self._stand_ins([p.left for p in passages])
        self.leaves_replaced = left == StandIn.REPLACED  # [kind, latch, word]
        self.left = self._values(graph, left)  # [node, swapped, latch, word], like the next
        self.meeting = self._values(graph, self._stand_ins([p.meeting for p in passages]))

        flushes = list(map(dialect.cleared_by, dialect.cures()))
        groups: dict[tuple[bool, ...], int] = {}
        self._bits = {REGISTER: REGISTER_BIT, OVERWRITE: _OVERWRITE_BIT} | {p.name: PORT_BIT for p in dialect.ports}
        for latch, exposing in zip(self.latches, self.exposing.T, strict=True):
            treatment = (*exposing, *(latch in flushed for flushed in flushes))
            self._bits[latch] = groups.setdefault(treatment, 2 * _OVERWRITE_BIT << len(groups))
        self.latch_bits = np.array([self._bits[latch] for latch in self.latches], int)
        blind = [bool(task and task.blind and code.level >= Level.PIPELINE) for *_, task in graph.requests]
        self.forced = _OVERWRITE_BIT * np.array(blind)  # [node]: the pattern that it has in any case

        values, separated = graph.values, code.level >= Level.REGISTER
        self.conflict = LazyTable(
            (len(values),) * 2, lambda a, b: separated and code.conflicts(values[a], values[b], False), np.int8
        )
        shape = (len(kinds), 2 * max(self._bits.values()))
        self.clears = LazyTable(shape, lambda kind, pattern: len(self._fixes(kind, pattern)))
        self.cleared = LazyTable(shape, self._cleared)
        self.cycles = LazyTable((_FORMS, *shape), self._cycles)

    def _stand_ins(self, kinds: list[dict[str, list[StandIn]]]) -> Grid:
        """As [kind, latch, word]."""
        most = max([1, *(len(words[latch]) for words in kinds for latch in self.latches)])
        table = np.zeros((len(kinds), len(self.latches), most), int)
        for kind, latch in np.ndindex(table.shape[:2]):
            words = kinds[kind][self.latches[latch]]
            table[kind, latch, : len(words)] = words
        return table

    def _values(self, graph: Graph, stand_ins: Grid) -> Grid:
        """With each node's own values. That which it replaces stays 0, since it depends on the choice of register."""
        stays = np.zeros((len(self.kind), 2, len(StandIn) + 1), int)  # [node, swapped, stand-in]
        stays[:, :, StandIn.FIRST], stays[:, :, StandIn.SECOND] = graph.sources, graph.sources[:, ::-1]
        stays[:, :, StandIn.RESULT] = graph.result[:, None]
        return np.asarray(graph.value[np.take_along_axis(stays[:, :, None], stand_ins[self.kind, None], axis=3)])

    def _fixes(self, kind: int, pattern: int) -> list[Instruction]:
        return self._dialect.clear(self._examples[kind], [name for name, bit in self._bits.items() if pattern & bit])

    def _cleared(self, kind: int, pattern: int) -> int:
        """The pattern of what the clears leave public."""
        fixes = self._fixes(kind, pattern)
        channels = self._dialect.cleared_by(*fixes) | {REGISTER for fix in fixes if fix.dst == (_TARGET,)}
        return sum({*self._bits.values()} - {bit for name, bit in self._bits.items() if name not in channels})

    def _cycles(self, last: int, kind: int, pattern: int) -> int:
        """Of an instruction with its clears, after one of the form `last` that it does not depend on."""
        before = next(opcode for opcode in self._dialect.isa.opcodes if opcode.form == last)
        opcodes = [before, *(line.opcode for line in [*self._fixes(kind, pattern), self._examples[kind]])]
        trace = [Executed(Instruction(opcode, (1,), (0, 0)), 0, 4, False) for opcode in opcodes]
        return self._dialect.core.cycles(trace) - self._dialect.core.cycles(trace[:1])


def _example(instruction: Instruction) -> Instruction:
    return Instruction(instruction.opcode, (_TARGET,) * len(instruction.dst), (0,) * len(instruction.src))
