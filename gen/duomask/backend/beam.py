"""A beam search for the order, operand order and registers with which a block takes the fewest cycles.

Each turn adds one node to every partial schedule, in every possible way, and keeps the cheapest results. A node stays
within a window around its place in the order given: at turn t, *place* p of the window is node t - _LAG + p.

Comments give the axes of an array, as in [row, register]. A row is one schedule or one move. `graph` explains nodes and
stays, and `prices` kinds and patterns. tests/python/test_beam.py prices one schedule at a time, in plain Python.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from duomask.backend.emitter import Emitter
from duomask.backend.glimpses import Glimpses, PortState
from duomask.backend.graph import NOWHERE, Graph
from duomask.backend.prices import PORT_BIT, REGISTER_BIT, Grid, Prices
from duomask.machine.isa import Form

_LAG, _LEAD = 16, 24  # how many places a node may be put off, and brought forward
_WINDOW = _LAG + _LEAD
_PLACES = np.arange(_WINDOW, dtype=np.int8)
_DEPTH = 4  # values remembered of those that one latch may hold

# Costs are in hundredths of a cycle.
CYCLE = 100
_NEVER = 1 << 30
_DISORDER = 2  # for each node that is overtaken
_MISPLACED = 110  # a result will have to be moved
_IN_THE_WAY = 50  # of another result's wish
_FALSE_STALL = 200  # a load into the register that a read port still names
_TYPICAL = {Form.LOAD: 190, Form.STORE: 90}  # only the excess counts, so that putting a node off gains nothing


class Choice(NamedTuple):
    node: int
    swapped: int
    register: int
    cost: int  # of the schedule up to here


@dataclass
class _Rows:
    def take(self, rows: Grid) -> Self:
        return type(self)(*(getattr(self, field.name).take(rows, axis=0) for field in fields(self)))


@dataclass
class _Schedules(_Rows):
    cost: Grid  # [row]
    done: Grid  # [row]: a hash of the set of nodes
    pending: Grid  # [row, place]: whether the node has yet to run
    waiting: Grid  # [row, place]: for how many nodes
    spare: Grid  # [row, place]: how many registers would be free there, if the rest ran in the order given
    stays: Grid  # [row, register]
    free: Grid  # [row, register]
    latches: Grid  # [row, latch, _DEPTH]: values, latest first
    last: Grid  # [row]: the latest form
    loading: Grid  # [row, age in issue slots]: the stays that loads have yet to deliver
    port: Grid  # [row]: the register last read as a second operand
    selected: Grid  # this and the next two are the `ports`
    written: Grid
    lost: Grid

    @property
    def ports(self) -> PortState:
        return PortState(self.selected, self.written, self.lost)


@dataclass
class _Moves(_Rows):
    row: Grid  # [row]: the schedule that it extends
    node: Grid  # [row]
    spare: Grid  # [row, place]: as in the schedule, after the move
    ending: Grid  # [row, operand]: the stay, if this is its last use
    swapped: Grid  # [row]
    pattern: Grid  # [row]
    stall: Grid  # [row]: cycles of waiting for a load
    cost: Grid  # [row]: in all; without the cycles of this node until it has a register
    selection: Grid  # [row, port], once it is among the cheapest


class Beam:
    def __init__(self, graph: Graph, code: Emitter, wishes: list[int], opening: Grid, stale_load: int) -> None:
        """`opening` is the cost of the first write to each register, and `stale_load` is added if that is a load."""
        self._graph, self._prices, self._code = graph, Prices(graph, code), code
        self._glimpses = Glimpses(graph, code, self._prices.conflict)
        size, stays = len(graph.requests), len(graph.held)
        self._opening, self._stale_load = opening, stale_load
        self._wishes = np.array(wishes)  # [node]
        self._wished_at = np.full(len(graph.entry), size)  # [register]: the node that wishes for it
        self._wished_at[self._wishes[self._wishes != NOWHERE]] = np.flatnonzero(self._wishes != NOWHERE)
        self._typical = np.array([_TYPICAL.get(form, CYCLE) for form in graph.forms])
        # [node, operand]: whether the result may take its register. Never for a load, so that a clear can precede it.
        replaceable = self._prices.conflict(graph.value[graph.sources], graph.value[graph.result, None]) == 0
        self._replaceable = replaceable & (graph.forms != Form.LOAD)[:, None]

        # A column is a node plus _LAG, so that the window of turn t starts at column t.
        self._spare = np.pad(np.array(graph.spare_registers(), np.int8), (_LAG, _WINDOW))  # [column]
        self._precedes = np.zeros((size, _LAG + size + _WINDOW), np.int8)  # [node, column]
        self._reads = np.zeros((stays, _LAG + size + _WINDOW), bool)  # [stay, column]
        for node, earlier in enumerate(graph.after):
            self._precedes[list(earlier), _LAG + node] = 1
            self._reads[graph.sources[node], _LAG + node] = True
        random = np.random.default_rng(0)  # for hashing alone, so that the result does not depend on it
        self._node_keys = random.integers(1 << 62, size=size)
        self._keys = random.integers(1 << 62, size=self._state(self._start()).shape[1])

    def search(self, width: int) -> list[Choice]:
        schedules, history = self._start(), []
        for turn in range(len(self._graph.requests)):
            moves = self._moves(schedules, turn)
            moves, registers = self._with_registers(schedules, moves, 3 * width)
            schedules = self._apply(schedules.take(moves.row), moves, registers, turn)
            kept = self._distinct(schedules)[:width]
            schedules = self._slide(schedules.take(kept), turn)
            history.append(np.stack([moves.row, moves.node, moves.swapped, registers, moves.cost], axis=1)[kept])
        choices, row = [], 0
        for table in reversed(history):
            row, *choice = table[row].tolist()
            choices.append(Choice(*choice))
        return choices[::-1]

    def _start(self) -> _Schedules:
        graph, latches = self._graph, np.zeros((len(self._prices.latches), _DEPTH), int)
        for latch, name in enumerate(self._prices.latches):
            held = [value for value, _ in self._code.latches.held[name][::-1] if value and value in graph.values]
            latches[latch, : len(held)] = list(map(graph.values.index, held[:_DEPTH]))
        nodes = np.arange(-_LAG, _LEAD)
        start = {
            "cost": 0,
            "done": 0,
            "pending": (nodes >= 0) & (nodes < len(graph.requests)),
            "waiting": self._precedes[:, :_WINDOW].sum(axis=0, dtype=np.int8),
            "spare": self._spare[:_WINDOW],
            "stays": graph.entry,
            "free": graph.movable & (graph.last_read[graph.entry] == NOWHERE),
            "latches": latches,
            "last": self._code.last_form,
            "loading": np.zeros(max(0, self._code.dialect.load_lead - 1), int),
            "port": NOWHERE,
            **self._glimpses.start()._asdict(),
        }
        return _Schedules(**{name: np.array([value]) for name, value in start.items()})

    def _moves(self, schedules: _Schedules, turn: int) -> _Moves:
        """The nodes that can run next, and leave enough registers for those that they overtake."""
        graph = self._graph
        ready = schedules.pending & (schedules.waiting == 0)
        ready[schedules.pending[:, 0], 1:] = False  # a node that is about to leave the window must run
        row, place = ready.nonzero()
        node = turn - _LAG + place
        others = schedules.pending[row]  # [row, place], like the next two
        others[np.arange(len(row)), place] = False
        overtaken = others & (place.astype(np.int8)[:, None] > _PLACES)
        spare = schedules.spare[row] - (overtaken & graph.takes[node, None])
        ending = graph.sources[node]
        ending[ending[:, 0] == ending[:, 1], 1] = 0
        for stay in ending.T:  # an operand frees its register early, for the overtaken nodes after its other readers
            needed_before = ((self._reads[stay, turn : turn + _WINDOW] & others) * (_PLACES + 1)).max(axis=1)
            is_local = graph.moves[stay] & (graph.last_read[stay] < min(turn + _LEAD, len(graph.requests)))
            spare += overtaken & (needed_before[:, None] <= _PLACES) & is_local[:, None]
            stay *= is_local & (needed_before == 0)  # this writes to `ending`
        in_place = ((ending > 0) & self._replaceable[node]).any(axis=1)
        has_room = schedules.free[row].any(axis=1) | ~graph.takes[node] | in_place
        possible = np.flatnonzero(has_room & (spare.min(axis=1) >= 0))

        swapping = possible[graph.swaps[node[possible]]]
        chosen, swapped = np.concatenate([possible, swapping]), np.repeat([0, 1], [len(possible), len(swapping)])
        cost = (schedules.cost[row] + _DISORDER * overtaken.sum(axis=1) - self._typical[node])[chosen]
        row, node = row[chosen], node[chosen]
        pattern = self._clashes(schedules.latches[row], self._prices.meeting[node, swapped]) | self._prices.forced[node]
        stall = np.zeros(len(row), int)
        for wait, stay in enumerate(schedules.loading[row].T[::-1], 1):
            stall[(stay > 0) & (graph.sources[node] == stay[:, None]).any(axis=1)] = wait
        unselected = np.zeros((len(row), 0), int)
        return _Moves(row, node, spare[chosen], ending[chosen], swapped, pattern, stall, cost, unselected)

    def _clashes(self, held: Grid, entering: Grid) -> Grid:
        """Each row's pattern, from values by [row, latch, any]. NumPy reduces far quicker with the rows last."""
        held, entering = np.ascontiguousarray(held.T), np.ascontiguousarray(entering.T)
        clashes = self._prices.conflict(held[:, None], entering).any(axis=(0, 1))  # [latch, row]
        return np.asarray(np.bitwise_or.reduce(clashes * self._prices.latch_bits[:, None]))

    def _price(self, schedules: _Schedules, moves: _Moves, pattern: Grid) -> Grid:
        """The cost of each move with each of its patterns, by [row, any]. Clears fill the wait for a load."""
        kind, last = self._prices.kind[moves.node, None], schedules.last[moves.row, None]
        cycles = self._prices.cycles(last, kind, pattern).astype(int)
        if moves.stall.any():
            cycles += np.maximum(0, moves.stall[:, None] - self._prices.clears(kind, pattern))
        return np.asarray(moves.cost[:, None] + CYCLE * cycles)

    def _with_registers(self, schedules: _Schedules, moves: _Moves, count: int) -> tuple[_Moves, Grid]:
        """The cheapest moves, each with a register for its result. One that exposes the old word comes with three."""
        graph, prices, registers = self._graph, self._prices, np.arange(len(self._graph.entry))
        moves = moves.take(_cheapest(self._price(schedules, moves, moves.pattern[:, None])[:, 0], count))
        if self._glimpses.exist:
            moves = self._past_ports(schedules, moves)
        # `stays`, `allowed`, `old`, `pattern`, `cost`, `rank` and `tried` are all [row, register].
        node, stays = moves.node, schedules.stays[moves.row]
        allowed = schedules.free[moves.row] & ~graph.tied[node, None]
        for stay in (moves.ending * self._replaceable[node]).T:
            allowed |= stays == stay[:, None]
        fixed = ~graph.takes[node]  # a store counts as taking register 0
        allowed[fixed] = registers == np.maximum(0, graph.pinned[node[fixed], None])

        old = graph.value[stays] * (allowed & (graph.result[node, None] > 0))
        pattern = moves.pattern[:, None] | REGISTER_BIT * prices.conflict(old, graph.value[graph.result[node], None])
        exposing = prices.exposing[prices.kind[node]]  # [row, latch]
        for latch in np.flatnonzero(exposing.any(axis=0)):
            rows = np.flatnonzero(exposing[:, latch])
            held = schedules.latches[moves.row[rows], latch].T[:, :, None]  # [_DEPTH, row, 1]
            pattern[rows] |= prices.conflict(old[rows], held).any(axis=0) * prices.latch_bits[latch]
        exposes = exposing.any(axis=1)

        cost = self._price(schedules, moves, pattern) + self._register_costs(schedules, moves, exposes)
        # Among equals, a register that holds something public is best kept for a value that conflicts with the rest.
        rank = np.where(allowed, 2 * cost + (old == 0), _NEVER)
        tried = registers == rank.argmin(axis=1)[:, None]
        if self._glimpses.exist:  # what a register costs on the ports shows only later, so two are tried
            rank = (rank + 2 * self._glimpses.has_neighbour(stays)) * len(registers) + registers
            tried = rank <= np.partition(rank, 1, axis=1)[:, 1:2]
        tried[exposes] |= rank[exposes] <= np.partition(rank[exposes], 2, axis=1)[:, 2:3]
        rows, register = (tried & allowed).nonzero()
        best = _cheapest(cost[rows, register], count)
        rows, register = rows[best], register[best]
        moves = moves.take(rows)
        moves.cost, moves.pattern = cost[rows, register], pattern[rows, register]
        return moves, register

    def _past_ports(self, schedules: _Schedules, moves: _Moves) -> _Moves:
        stays, state = schedules.stays[moves.row], PortState(*(table[moves.row] for table in schedules.ports))
        moves.selection = self._glimpses.selection(moves.node, moves.swapped, stays)
        moves.pattern |= PORT_BIT * self._glimpses.clashes(state, moves.selection, stays)
        return moves

    def _register_costs(self, schedules: _Schedules, moves: _Moves, exposes: Grid) -> Grid:
        """[row, register]: what taking it is likely to cost later."""
        graph, node, registers = self._graph, moves.node[:, None], np.arange(len(self._graph.entry))
        wish, is_in_the_way = self._wishes[node], graph.last_read[graph.result[node]] > self._wished_at
        cost = np.where(wish == NOWHERE, _IN_THE_WAY * is_in_the_way, _MISPLACED * (wish != registers))
        cost += (schedules.stays[moves.row] == graph.entry) * (self._opening + self._stale_load * exposes[:, None])
        if schedules.loading.size:
            cost += _FALSE_STALL * ((graph.forms[node] == Form.LOAD) & (schedules.port[moves.row, None] == registers))
        return np.asarray(cost * graph.takes[node])

    def _apply(self, after: _Schedules, moves: _Moves, register: Grid, turn: int) -> _Schedules:
        """`after` has a copy of the schedule of each move."""
        graph, prices, node = self._graph, self._prices, moves.node
        rows, kind, result = np.arange(len(node)), prices.kind[node], graph.result[node]
        after.cost, after.spare, after.last = moves.cost, moves.spare, graph.forms[node]
        after.done += self._node_keys[node]
        after.pending[rows, node - turn + _LAG] = False
        after.waiting -= self._precedes[node, turn : turn + _WINDOW]

        cleared = prices.cleared(kind, moves.pattern)
        second, flushed = graph.sources[node, 1 - moves.swapped], prices.flushed[kind]
        for latch in np.flatnonzero(prices.lingering.any(axis=0)):
            is_held = (after.latches[:, latch] == graph.value[second, None]).any(axis=1)
            flushed[:, latch] &= ~(prices.lingering[kind, latch] & is_held & (graph.value[second] > 0))
        after.latches[flushed | (cleared[:, None] & prices.latch_bits > 0)] = 0
        old = graph.value[after.stays[rows, register]] * (result > 0)
        if self._glimpses.exist:
            clears = prices.clears(kind, moves.pattern)
            state = self._glimpses.after(after.ports, moves.selection, cleared & PORT_BIT > 0, clears, register, old)
            after.selected, after.written, after.lost = state
        old *= cleared & REGISTER_BIT == 0
        left = np.where(prices.leaves_replaced[kind], old[:, None, None], prices.left[node, moves.swapped])
        for word in np.moveaxis(left, 2, 0):  # [row, latch]
            enters = word.nonzero()
            after.latches[enters] = np.column_stack([word[enters], after.latches[enters][:, :-1]])

        if after.loading.size:
            passed = 1 + np.maximum(moves.stall, prices.clears(kind, moves.pattern))
            ages = np.arange(after.loading.shape[1]) - passed[:, None]
            after.loading = np.take_along_axis(after.loading, np.maximum(ages, 0), axis=1) * (ages >= 0)
            after.loading[:, 0] = result * (after.last == Form.LOAD)
            after.port = np.where(second > 0, (after.stays == second[:, None]).argmax(axis=1), after.port)

        for stay in moves.ending.T:
            after.free |= after.stays == stay[:, None]
        written = rows[result > 0], register[result > 0]
        after.stays[written] = result[result > 0]
        after.free[written] = (graph.takes[node] & (graph.last_read[result] == NOWHERE))[result > 0]
        return after

    def _distinct(self, schedules: _Schedules) -> Grid:
        """The first of the schedules that differ only in their registers."""
        return np.sort(np.unique(schedules.done + self._state(schedules) @ self._keys, return_index=True)[1])

    def _state(self, schedules: _Schedules) -> Grid:
        latches = schedules.latches.reshape(len(schedules.cost), -1)
        ports = self._glimpses.hallmarks(schedules.ports, schedules.stays)
        return np.column_stack([latches, schedules.last, schedules.loading, *ports])

    def _slide(self, schedules: _Schedules, turn: int) -> _Schedules:
        """Move the window on by one node."""
        node, column = turn + _LEAD, turn + _WINDOW
        exists = node < len(self._graph.requests)
        earlier = [n - turn + _LAG for n in self._graph.after[node] if n >= turn - _LAG] if exists else []
        waiting = schedules.pending[:, earlier].sum(axis=1)
        for table, new in (
            (schedules.pending, exists),
            (schedules.waiting, waiting),
            (schedules.spare, self._spare[column]),
        ):
            table[:, :-1] = table[:, 1:]
            table[:, -1] = new
        return schedules


def _cheapest(costs: Grid, count: int) -> Grid:
    return np.argsort(costs, kind="stable")[:count]
