"""The read ports as `beam` sees them: for many schedules at once, in arrays.

Comments give the axes of an array, as they do there. Bit-reversal, fields that the linker fills in, and ports that
follow only 16-bit encodings are left to the emitter.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from duomask.backend.emitter import Emitter
from duomask.backend.graph import Graph
from duomask.backend.prices import Grid, LazyTable
from duomask.machine.isa import Instruction
from duomask.machine.ports import Pick

_KEPT = -1


class PortState(NamedTuple):
    selected: Grid  # [row, port]: a register
    written: Grid  # [row, age in instructions]: a register
    lost: Grid  # [row, age]: the value that it held


class Glimpses:
    def __init__(self, graph: Graph, code: Emitter, conflict: LazyTable) -> None:
        self._graph, self._code, self._conflict = graph, code, conflict
        dialect = code.dialect
        followed = [n for n, port in enumerate(dialect.ports) if {s.pick for s in port.selects.values()} != {Pick.NONE}]
        rules = np.array([self._rules(request.instruction) for request in graph.requests], int)
        rules = rules.reshape(len(graph.requests), len(dialect.ports), 3)
        # Ports that select alike count once.
        self._ports = list({(dialect.ports[n].lag, rules[:, n].tobytes()): n for n in followed}.values())
        self._fixed, self._of_first, self._of_second = np.moveaxis(rules[:, self._ports], 2, 0)  # [node, port]
        self._lags = np.array([dialect.ports[n].lag for n in self._ports], int)
        self._ages = np.arange(self._lags.max(initial=-1) + 1)
        self.exist = bool(self._ports)
        self._has_pairs = any(dialect.ports[n].half is not None for n in self._ports)

    def _rules(self, instruction: Instruction) -> list[tuple[int, int, int]]:
        """By port: a register's number, and the bits that each source's register adds to it."""
        dialect, count = self._code.dialect, len(instruction.src)
        last = len(dialect.isa.registers) - 1
        probes = (replace(instruction, src=sources[:count]) for sources in ((0, 0), (last, 0), (0, last)))
        selections = (map(self._one_of, dialect.reading(probe).selection) for probe in probes)
        return [(fixed, first ^ fixed, second ^ fixed) for fixed, first, second in zip(*selections, strict=True)]

    def _one_of(self, registers: tuple[int, ...] | None) -> int:
        return _KEPT if registers is None else registers[0] if len(registers) == 1 else self._code.dialect.public

    def start(self) -> PortState:
        """Without the axis of rows."""
        ports, values = self._code.latches.ports, self._graph.values
        selected = [self._one_of(ports.selected[port] if ports.selected else ()) for port in self._ports]
        state = PortState(np.array(selected, int), np.zeros_like(self._ages), np.zeros_like(self._ages))
        for (age, register, _), value in zip(ports.overwrites, ports.lost, strict=True):
            if age < len(self._ages) and value in values:
                state.written[age], state.lost[age] = register, values.index(value)
        return state

    def selection(self, node: Grid, swapped: Grid, stays: Grid) -> Grid:
        """[row, port]."""
        first, second = ((stays == self._graph.sources[node, at ^ swapped, None]).argmax(axis=1) for at in (0, 1))
        moved = first[:, None] & self._of_first[node] ^ second[:, None] & self._of_second[node]
        return np.asarray(self._fixed[node] ^ moved)

    def clashes(self, state: PortState, selection: Grid, stays: Grid) -> Grid:
        """[row]."""
        row, port = ((selection != _KEPT) & (selection != state.selected)).nonzero()
        lag, written, lost = self._lags[port], state.written.T[:, row], state.lost.T[:, row]  # [age, case]

        def shown(registers: Grid, slack: int) -> Grid:
            """[word, case]."""
            stale = lost * ((written == registers) & (self._ages[:, None] < lag + slack))
            return np.vstack([self._graph.value[stays[row, registers]], stale])

        old, new = shown(state.selected[row, port], 1), shown(selection[row, port], 0)[:-1]
        clashing = np.zeros(len(stays), bool)
        word, case = old.nonzero()
        clashing[row[case[self._conflict(old[word, case], new[:, case]).any(axis=0)]]] = True
        return clashing

    def after(self, state: PortState, selection: Grid, cleared: Grid, clears: Grid, *write: Grid) -> PortState:
        """Each row has had so many `clears`, which may have `cleared` the ports. `write` is as `written` and `lost`."""
        kept = np.where(cleared[:, None], self._code.dialect.public, state.selected)
        ages = self._ages - 1 - clears[:, None]
        written, lost = (np.take_along_axis(old, np.maximum(ages, 0), axis=1) * (ages >= 0) for old in state[1:])
        written[:, 0], lost[:, 0] = write
        return PortState(np.where(selection == _KEPT, kept, selection), written, lost)

    def has_neighbour(self, stays: Grid) -> Grid:
        """[row, register]: whether a port that reads it would show data from the other register of its pair."""
        return np.asarray(self._has_pairs & (self._graph.value[stays[:, np.arange(stays.shape[1]) ^ 1]] > 0))

    def hallmarks(self, state: PortState, stays: Grid) -> list[Grid]:
        """What decides the next few clashes, by [row, any]."""
        shown = np.take_along_axis(stays, state.selected, axis=1)
        return [self._graph.value[shown], state.lost, state.written[:, :1]]
