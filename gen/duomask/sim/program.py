"""A tape as plain arrays, which can be sent to other processes and replayed on any range of traces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from duomask.machine.elf import Region
from duomask.sim.moments import Moments
from duomask.sim.rejection import with_retries
from duomask.sim.tape import INPUT, LOOKUP, RECORD, SAMPLE, Node, Tape, Taped

WordArray = NDArray[np.uint32]


class Stimulus(NamedTuple):
    """The inputs of both classes. A trace's randomness follows from `key` and its number alone, not from batching."""

    values: WordArray  # the unshared words, by class
    varied: WordArray  # and their bits that each trace draws anew
    key: int


class Replay(NamedTuple):
    moments: Moments
    failed: NDArray[np.int64]  # how often each check did
    recorded: WordArray  # indexed by word, class and trace


@dataclass(frozen=True, eq=False)
class Replayer:
    """Each row is an operation, the slots of its result and two operands, a constant, and its node's number.

    Slot 0 holds zero, and slot 1 the row's constant.
    """

    rows: WordArray
    slots: int
    samples: int
    checks: int
    records: int
    tables: NDArray[np.int64]  # for each region: its address, its size, and its offset in `table_bytes`
    table_bytes: NDArray[np.uint8]

    @classmethod
    def from_tape(cls, tape: Tape, regions: Sequence[Region], checks: int, record: Sequence[Taped] = ()) -> Self:
        """Going backwards drops the words that nothing observes, and frees each slot where its word is made."""
        nodes = with_retries(tape.nodes, tape.loop_tests)
        nodes += [Node(RECORD, word, 0, number=number) for number, word in enumerate(record)]
        live: dict[Node, int] = {}
        free: list[int] = []
        rows: list[int] = []
        slots = 2
        for node in reversed(nodes):
            if node.op < SAMPLE and node not in live:
                continue
            row = [node.op, 0, 0, 0, 0, node.number]
            for column, operand in (2, node.a), (3, node.b):
                if isinstance(operand, int):
                    if operand:
                        row[column], row[4] = 1, operand
                    continue
                if operand not in live:
                    live[operand] = free.pop() if free else (slots := slots + 1) - 1
                row[column] = live[operand]
            if node.op < SAMPLE:
                row[1] = live.pop(node)
                free.append(row[1])  # only now: a result that overlaps an operand would defeat vectorisation
            rows += row
        table = np.array(rows, dtype=np.uint32).reshape(-1, 6)[::-1].copy()
        used = set(table[table[:, 0] == LOOKUP, 4].tolist())
        contents = [region.data if index in used else b"" for index, region in enumerate(regions)]
        offsets = np.cumsum([0, *map(len, contents)])
        tables = [(region.start, len(data), at) for region, data, at in zip(regions, contents, offsets, strict=False)]
        table_bytes = np.frombuffer(b"".join(contents), dtype=np.uint8).copy()
        return cls(table, slots, len(tape.samples), checks, len(record), np.array(tables).reshape(-1, 3), table_bytes)

    def reads(self, words: range) -> bool:
        """Whether any sample or check depends on these unshared words."""
        indices = self.rows[self.rows[:, 0] == INPUT, 4]
        return bool(((indices >= words.start) & (indices < words.stop)).any())

    def replay(self, stimulus: Stimulus, traces: range, order: int = 1) -> Replay:
        from duomask.sim.kernel import run  # numba takes a while to load, and tracing alone does not need it

        replay = Replay(
            Moments(len(traces), np.zeros((self.samples, 2, 2 * order), dtype=np.int64)),
            np.zeros(self.checks, dtype=np.int64),
            np.zeros((self.records, 2, len(traces)), dtype=np.uint32),
        )
        inputs = np.array([stimulus.values, stimulus.varied], dtype=np.uint32)
        run(
            *(self.rows, self.slots, self.tables.astype(np.int64), self.table_bytes),
            *(inputs, np.uint64(stimulus.key), traces.start, len(traces)),
            *(replay.moments.sums, replay.failed, replay.recorded),
        )
        return replay
