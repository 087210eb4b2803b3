"""A beam search for the order, operand order and registers with which a block takes the fewest cycles.

Each turn adds one node to every partial schedule, in every possible way, and keeps the cheapest results. A node stays
within a window around its place in the order given. All arrays have one row for each schedule or candidate.
"""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from duomask.backend.emitter import Emitter
from duomask.backend.graph import NOWHERE, Graph
from duomask.backend.prices import Prices, Grid
from duomask.machine.isa import Form

_LAG, _LEAD = 16, 24  # how many places a node may be put off, and brought forward
_WINDOW = _LAG + _LEAD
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


@dataclass
class _Rows:
    def take(self, rows: Grid) -> Self:
        return type(self)(*(getattr(self, field.name).take(rows, axis=0) for field in fields(self)))


@dataclass
class _Schedules(_Rows):
    cost: Grid
    done: Grid  # a hash of the set of nodes
    pending: Grid  # by place in the window
    waiting: Grid  # by place: for how many nodes
    spare: Grid  # by place: the registers that would be free there, if the rest ran in the order given
    stays: Grid  # by register
    free: Grid  # by register
    latches: Grid  # by latch: values, latest first
    last: Grid  # the latest form
    loading: Grid  # by age in issue slots: the stays that loads have yet to deliver
    port: Grid  # the register last read as a second operand


@dataclass
class _Moves(_Rows):
    row: Grid
    node: Grid
    spare: Grid
    ending: Grid  # by operand: the stay, if this is its last use
    swapped: Grid
    pattern: Grid
    stall: Grid
    cost: Grid  # in all, but for the cycles of this node


class Beam:
    def __init__(self, graph: Graph, code: Emitter, wishes: list[int], opening: Grid, stale_load: int) -> None:
        """`opening` is the cost of the first write to each register, and `stale_load` is added if that is a load."""
        self._graph, self._prices, self._code = graph, Prices(graph, code), code
        size, stays = len(graph.requests), len(graph.held)
        self._opening, self._stale_load = opening, stale_load
        self._wishes = np.array(wishes)
        self._wished_at = np.full(len(graph.entry), size)  # by register
        self._wished_at[self._wishes[self._wishes != NOWHERE]] = np.flatnonzero(self._wishes != NOWHERE)
        self._typical = np.array([_TYPICAL.get(form, CYCLE) for form in graph.forms])
        replaceable = self._prices.conflict(graph.value[graph.sources], graph.value[graph.result, None]) == 0
        self._replaceable = replaceable & (graph.forms != Form.LOAD)[:, None]  # so that a clear can precede a load

        # Columns are padded, so that the window of turn t starts at column t.
        self._spare = np.pad(np.array(graph.spare_registers(), np.int8), (_LAG, _WINDOW))
        self._precedes = np.zeros((size, _LAG + size + _WINDOW), np.int8)
        self._reads = np.zeros((stays, _LAG + size + _WINDOW), bool)
        for node, earlier in enumerate(graph.after):
            self._precedes[list(earlier), _LAG + node] = 1
            self._reads[graph.sources[node], _LAG + node] = True
        random = np.random.default_rng(0)  # for hashing alone, so that the result does not depend on it
        self._node_keys = random.integers(1 << 62, size=size)
        self._keys = random.integers(1 << 62, size=len(self._prices.latches) * _DEPTH + 1 + code.dialect.load_lead)

    def search(self, width: int) -> list[Choice]:
        schedules, history = self._start(), []
        for turn in range(len(self._graph.requests)):
            moves = self._moves(schedules, turn)
            moves, registers = self._with_registers(schedules, moves, 3 * width)
            schedules = self._apply(schedules.take(moves.row), moves, registers, turn)
            kept = self._distinct(schedules)[:width]
            schedules = self._slide(schedules.take(kept), turn)
            history.append(np.stack([moves.row, moves.node, moves.swapped, registers], axis=1)[kept])
        choices, row = [], 0
        for table in reversed(history):
            row, *choice = table[row].tolist()
            choices.append(Choice(*choice))
        return choices[::-1]

    def _start(self) -> _Schedules:
        graph, latches = self._graph, np.zeros((len(self._prices.latches), _DEPTH), int)
        for latch, name in enumerate(self._prices.latches):
            held = [value for value, _ in self._code.latches.get(name, ()) if value in graph.values][::-1][:_DEPTH]
            latches[latch, : len(held)] = list(map(graph.values.index, held))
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
        }
        return _Schedules(**{name: np.array([value]) for name, value in start.items()})

    def _moves(self, schedules: _Schedules, turn: int) -> _Moves:
        """The nodes that can run next, and leave enough registers for those that they overtake."""
        graph, prices, places = self._graph, self._prices, np.arange(_WINDOW, dtype=np.int8)
        ready = schedules.pending & (schedules.waiting == 0)
        ready[schedules.pending[:, 0], 1:] = False
        row, place = ready.nonzero()
        node = turn - _LAG + place
        others = schedules.pending[row]
        others[np.arange(len(row)), place] = False
        overtaken = others & (places < place.astype(np.int8)[:, None])
        spare = schedules.spare[row] - (overtaken & graph.takes[node, None])
        ending = graph.sources[node]
        ending[ending[:, 0] == ending[:, 1], 1] = 0
        for stay in ending.T:
            needed_before = ((self._reads[stay, turn : turn + _WINDOW] & others) * (places + 1)).max(axis=1)
            is_local = graph.moves[stay] & (graph.last_read[stay] < min(turn + _LEAD, len(graph.requests)))
            spare += overtaken & (places >= needed_before[:, None]) & is_local[:, None]
            stay *= is_local & (needed_before == 0)
        in_place = ((ending > 0) & self._replaceable[node]).any(axis=1)
        has_room = schedules.free[row].any(axis=1) | ~graph.takes[node] | in_place
        possible = np.flatnonzero(has_room & (spare.min(axis=1) >= 0))

        swapping = possible[graph.swaps[node[possible]]]
        chosen, swapped = np.concatenate([possible, swapping]), np.repeat([0, 1], [len(possible), len(swapping)])
        cost = (schedules.cost[row] + _DISORDER * overtaken.sum(axis=1) - self._typical[node])[chosen]
        row, node = row[chosen], node[chosen]
        clashes = prices.conflict(schedules.latches[row], prices.entering[node, swapped, :, None])
        pattern = (clashes.view(np.int32)[:, :, 0] != 0) @ prices.latch_bits | prices.forced[node]
        stall = np.zeros(len(row), int)
        for wait, stay in enumerate(schedules.loading[row].T[::-1], 1):
            stall[(stay > 0) & (graph.sources[node] == stay[:, None]).any(axis=1)] = wait
        return _Moves(row, node, spare[chosen], ending[chosen], swapped, pattern, stall, cost)

    def _price(self, schedules: _Schedules, moves: _Moves, pattern: Grid) -> Grid:
        """The cost of each move, for each of its patterns. Clears fill the time that a node waits for a load."""
        form, last = self._graph.forms[moves.node, None], schedules.last[moves.row, None]
        cycles = self._prices.cycles(last, form, pattern).astype(int)
        if moves.stall.any():
            cycles += np.maximum(0, moves.stall[:, None] - self._prices.clears(form, pattern))
        return np.asarray(moves.cost[:, None] + CYCLE * cycles)

    def _with_registers(self, schedules: _Schedules, moves: _Moves, count: int) -> tuple[_Moves, Grid]:
        """The cheapest moves, each with a register for its result. A load comes with several, as it exposes the old."""
        graph, prices, registers = self._graph, self._prices, np.arange(len(self._graph.entry))
        moves = moves.take(_cheapest(self._price(schedules, moves, moves.pattern[:, None])[:, 0], count))
        node, stays, form = moves.node, schedules.stays[moves.row], graph.forms[moves.node]
        allowed = schedules.free[moves.row] & ~graph.tied[node, None]
        for stay in (moves.ending * self._replaceable[node]).T:
            allowed |= stays == stay[:, None]
        fixed = ~graph.takes[node]
        allowed[fixed] = registers == np.maximum(0, graph.pinned[node[fixed], None])

        old = graph.value[stays] * (allowed & (graph.result[node, None] > 0))
        pattern = moves.pattern[:, None] | prices.register_bit * prices.conflict(
            old, graph.value[graph.result[node], None]
        ).astype(int)
        exposes = prices.takes_old[form]
        rows, latch = exposes.nonzero()
        held = schedules.latches[moves.row[rows], latch]
        pattern[rows] |= prices.conflict(old[rows, :, None], held[:, None]).any(axis=2) << latch[:, None]

        wish = self._wishes[node, None]
        extra = np.where(
            wish == NOWHERE, _IN_THE_WAY * (graph.last_read[graph.result[node], None] > self._wished_at), 0
        )
        extra += _MISPLACED * ((wish != NOWHERE) & (wish != registers))
        extra += (stays == graph.entry) * (self._opening + self._stale_load * exposes.any(axis=1)[:, None])
        if schedules.loading.size:
            extra += _FALSE_STALL * ((form == Form.LOAD)[:, None] & (schedules.port[moves.row, None] == registers))
        cost = self._price(schedules, moves, pattern) + extra * graph.takes[node, None]
        # Among equals, a register that holds something public is best kept for a value that conflicts with the rest.
        rank = np.where(allowed, 2 * cost + (old == 0), _NEVER)
        tried = registers == rank.argmin(axis=1)[:, None]
        tried[rows] |= rank[rows] <= np.partition(rank[rows], 2, axis=1)[:, 2:3]
        rows, register = (tried & allowed).nonzero()
        best = _cheapest(cost[rows, register], count)
        rows, register = rows[best], register[best]
        moves = moves.take(rows)
        moves.cost, moves.pattern = cost[rows, register], pattern[rows, register]
        return moves, register

    def _apply(self, after: _Schedules, moves: _Moves, register: Grid, turn: int) -> _Schedules:
        graph, prices, node = self._graph, self._prices, moves.node
        rows, form, result = np.arange(len(node)), graph.forms[node], graph.result[node]
        after.cost, after.spare, after.last = moves.cost, moves.spare, form
        after.done += self._node_keys[node]
        after.pending[rows, node - turn + _LAG] = False
        after.waiting -= self._precedes[node, turn : turn + _WINDOW]

        cleared = prices.cleared(form, moves.pattern)
        old = graph.value[after.stays[rows, register]] * (cleared & prices.register_bit == 0)
        entering = np.where(prices.takes_old[form], old[:, None], prices.entering[node, moves.swapped])
        after.latches[prices.sure[form] | (cleared[:, None] & prices.latch_bits > 0)] = 0
        enters = (entering > 0).nonzero()
        after.latches[enters] = np.column_stack([entering[enters], after.latches[enters][:, :-1]])

        if after.loading.size:
            passed = 1 + np.maximum(moves.stall, prices.clears(form, moves.pattern))
            ages = np.arange(after.loading.shape[1]) - passed[:, None]
            after.loading = np.take_along_axis(after.loading, np.maximum(ages, 0), axis=1) * (ages >= 0)
            after.loading[:, 0] = result * (form == Form.LOAD)
            second = graph.sources[node, 1 - moves.swapped]
            after.port = np.where(second > 0, (after.stays == second[:, None]).argmax(axis=1), after.port)

        for stay in moves.ending.T:
            after.free |= after.stays == stay[:, None]
        written = rows[result > 0], register[result > 0]
        after.stays[written] = result[result > 0]
        after.free[written] = (graph.takes[node] & (graph.last_read[result] == NOWHERE))[result > 0]
        return after

    def _distinct(self, schedules: _Schedules) -> Grid:
        """The first of the schedules that differ only in their registers."""
        state = np.column_stack([schedules.latches.reshape(len(schedules.cost), -1), schedules.last, schedules.loading])
        return np.sort(np.unique(schedules.done + state @ self._keys[: state.shape[1]], return_index=True)[1])

    def _slide(self, schedules: _Schedules, turn: int) -> _Schedules:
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
