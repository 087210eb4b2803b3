"""An allocated block as arrays, with its order and its registers taken out again, for `beam` to choose anew.

A node is an instruction, spills and reloads included. A stay is one value's time in one register. Stay 0 and value 0
stand for nothing, or for something public.
"""

from collections.abc import Collection, Mapping

import numpy as np

from duomask.backend.emitter import Emitter, Held, Request
from duomask.ir import Value
from duomask.machine.isa import DISTANCE_PARTS, TIED

NOWHERE = -1


class Graph:
    def __init__(
        self, code: Emitter, requests: list[Request], movable: Collection[int], live: Collection[Value]
    ) -> None:
        """`code` is the emitter from before `requests`. A stay outside the `movable` registers keeps its own."""
        self.requests, size = requests, len(requests)
        self.held: list[Held] = [None, *code.registers]  # by stay
        self.entry = np.arange(1, len(self.held))  # by register
        self.movable = np.isin(self.entry - 1, list(movable))
        self.forms = np.array([request.instruction.opcode.form for request in requests])
        self.swaps = np.array([request.task is not None and len(request.task.orders) > 1 for request in requests])
        self.tied = np.array([request.instruction.opcode.operation in TIED for request in requests])
        self.sources = np.zeros((size, 2), int)
        self.result = np.zeros(size, int)
        self.pinned = np.full(size, NOWHERE)  # the register of a result that cannot move
        self.after: list[set[int]] = []  # the nodes that each must follow
        leaving = self._link(live)

        self.last_read = np.full(len(self.held), NOWHERE)
        for node, sources in enumerate(self.sources):
            self.last_read[sources] = node
        self.last_read[leaving] = size
        self.takes = (self.result > 0) & (self.pinned == NOWHERE)  # a register, of those that are movable
        self.moves = np.isin(np.arange(len(self.held)), [*self.entry[self.movable], *self.result[self.takes]])
        self.values = list(dict.fromkeys([None, *(value for value in self.held if value and not value.control)]))
        numbers = {value: number for number, value in enumerate(self.values)}
        self.value = np.array([numbers.get(value, 0) for value in self.held])  # by stay

    def _link(self, live: Collection[Value]) -> list[int]:
        """Returns the stays that outlast the block."""
        stays: list[int] = self.entry.tolist()
        writer: dict[int, int] = {}
        readers: dict[int, list[int]] = {}
        latest: dict[object, int] = {}  # the node of each task, the last on each slot, and the last distance part
        for node, (instruction, results, slot, task) in enumerate(self.requests):
            sources = [stays[register] for register in instruction.src]
            self.sources[node, : len(sources)] = sources
            chain = DISTANCE_PARTS if instruction.opcode.operation in DISTANCE_PARTS else None
            before = [*map(writer.get, sources), *map(latest.get, [slot, chain, *(task.after if task else ())])]
            latest.update((key, node) for key in (slot, chain, task) if key is not None)
            for register in instruction.dst:
                if not self.movable[register]:
                    self.pinned[node] = register
                    before += [writer.get(stays[register]), *readers.get(stays[register], ())]
                stays[register] = self.result[node] = len(self.held)
                writer[len(self.held)] = node
                self.held.append(results[0])
            for source in sources:
                readers.setdefault(source, []).append(node)
            self.after.append({earlier for earlier in before if earlier is not None})
        return [stay for stay in stays if self.held[stay] in live]

    def spare_registers(self) -> list[int]:
        """How many stay free at each node, in the order given."""
        free = int((self.movable & (self.last_read[self.entry] == NOWHERE)).sum())
        spare = []
        for node, (instruction, *_) in enumerate(self.requests):
            in_place = instruction.dst and instruction.dst[0] in instruction.src
            spare.append(free - int(self.takes[node] and not in_place))
            free += sum(int(self.moves[stay] and self.last_read[stay] == node) for stay in set(self.sources[node]))
            free -= int(self.takes[node] and self.last_read[self.result[node]] != NOWHERE)
        return spare

    def wishes(self, homes: Mapping[Value, int]) -> list[int]:
        """For each node, the register in which what follows the block expects its result."""
        return [
            homes.get(value, NOWHERE)
            if (value := self.held[stay]) and self.last_read[stay] == len(self.requests)
            else NOWHERE
            for stay in self.result
        ]
