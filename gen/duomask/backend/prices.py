"""What the emitter would do, as tables that `beam` can look many cases up in at once.

A pattern is a set of channels on which values clash: a bit for each latch, then for the register and the memory word.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duomask.backend.emitter import Emitter
from duomask.backend.graph import Graph
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import Form, Instruction
from duomask.machine.leakage import OVERWRITE, REGISTER, Level, Tap

Grid = NDArray[Any]
_FORMS = len(Form) + 1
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
    def __init__(self, graph: Graph, code: Emitter) -> None:
        self._dialect, pipeline = code.dialect, code.dialect.core.pipeline
        rows = {opcode.form: pipeline.touches(opcode) for opcode in code.dialect.isa.opcodes}
        touches = rows if code.level >= Level.PIPELINE else {}
        self.latches = list(dict.fromkeys(touch.latch for touches in rows.values() for touch in touches))
        self._opcodes = {int(opcode.form): opcode for opcode in reversed(code.dialect.isa.opcodes)}  # the first of each
        self._channels = [*self.latches, REGISTER, OVERWRITE]
        self.latch_bits = 1 << np.arange(len(self.latches))
        self.register_bit = 1 << len(self.latches)
        blind = [bool(touches and request.task and request.task.blind) for request in graph.requests]
        self.forced = 2 * self.register_bit * np.array(blind)  # by node: the pattern that it has in any case

        # By form and latch: whether it is sure to be written, and whether the old content of the destination enters.
        self.sure, self.takes_old = np.zeros((2, _FORMS, len(self.latches)), bool)
        # By node, operand order and latch: the value that enters.
        self.entering = np.zeros((len(graph.requests), 2, len(self.latches)), int)
        for form, touch in [(kind, touch) for kind in touches for touch in touches[kind]]:
            latch, nodes = self.latches.index(touch.latch), graph.forms == form
            self.sure[form, latch], self.takes_old[form, latch] = touch.sure, touch.tap is Tap.OLD_RESULT
            sources, result = graph.sources[nodes], graph.result[nodes, None]
            stays = {
                Tap.SOURCE: sources[:, [touch.which, 1 - touch.which]],
                Tap.RESULT: result,
                Tap.MEMORY: result if form is Form.LOAD else sources[:, 1:],
            }
            self.entering[nodes, :, latch] = graph.value[stays.get(touch.tap, 0)]

        values, separated = graph.values, code.level >= Level.REGISTER
        self.conflict = LazyTable(
            (len(values),) * 2, lambda a, b: separated and code.conflicts(values[a], values[b]), np.int8
        )
        shape = (_FORMS, 1 << len(self._channels))
        self.clears = LazyTable(shape, lambda form, pattern: len(self._fixes(form, pattern)))
        self.cleared = LazyTable(shape, self._cleared)
        self.cycles = LazyTable((_FORMS, *shape), self._cycles)

    def _example(self, form: int) -> Instruction:
        return Instruction(self._opcodes[form], () if form == Form.STORE else (_TARGET,), (0, 0))

    def _fixes(self, form: int, pattern: int) -> list[Instruction]:
        channels = [channel for bit, channel in enumerate(self._channels) if pattern >> bit & 1]
        return self._dialect.clear(self._example(form), channels)

    def _cleared(self, form: int, pattern: int) -> int:
        """The pattern of what the clears leave public."""
        fixes = self._fixes(form, pattern)
        channels = {latch for fix in fixes for latch in self._dialect.cleared_by(fix)}
        channels.update(REGISTER for fix in fixes if fix.dst == (_TARGET,))
        return sum(1 << bit for bit, channel in enumerate(self._channels) if channel in channels)

    def _cycles(self, last: int, form: int, pattern: int) -> int:
        """Of an instruction with its clears, after one of the form `last` that it does not depend on."""
        lines = [self._example(last), *self._fixes(form, pattern), self._example(form)]
        trace = [Executed(Instruction(line.opcode, (1,), (0, 0)), 0, 4, False) for line in lines]
        return self._dialect.core.cycles(trace) - self._dialect.core.cycles(trace[:1])
