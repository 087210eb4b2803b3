"""The program between the stages: single-assignment operations on 32-bit words, in blocks, loops and calls.

`lang` produces it with secret values in it. `masking` returns it with nothing but plain words, each secret's two
shares.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from duomask.errors import Position
from duomask.machine.algebra import ONES
from duomask.machine.signature import Signature

FRAME = "<frame>"  # the symbol for the start of a routine's buffers
MAX_REGION_BYTES = 1 << 20  # in the buffers of one routine, or in one table
PROMISES = ("below", "zero", "fixed")
INDEX = "index"
STEADY, DEPOSIT, RECALL = "steady", "deposit", "recall"
ACCESSES = ("load", "load_byte", "store")


@dataclass(eq=False, slots=True)
class Value:
    secret: bool = False
    constant: int | None = None  # with a symbol, an offset from it
    symbol: str = ""
    possible: int = ONES  # the bits that can be set; of a secret, in either share
    depth: int = 0  # how many loops enclose its definition
    control: bool = False  # after masking: a pointer, counter or constant, which no input affects

    @property
    def literal(self) -> int | None:
        return None if self.symbol else self.constant


def constant(number: int) -> Value:
    return Value(constant=number & ONES, possible=number & ONES, control=True)


@dataclass(eq=False, slots=True)
class Op:
    """`kind` is a name from `algebra.OPERATIONS`, a masked instruction, or one of these:

    load, load_byte (base), store (base, data)   at `offset` bytes from the base
    index (base, distance)                       their sum. The distance has no bits but those of `offset`
    random, spare                                a fresh word; any safe mask word
    gadget                                       `circuit`, applied to secrets and public words
    shares, split                                from two shares to a secret, and back
    below (value, bound), zero, fixed (value)    promises that `masking` checks. No input affects any such value
    steady (secrets)                             their masks will recur. `masking` replaces it by these two:
    deposit (word), recall                       to and from word `offset` of the call's table of masks
    """

    kind: str
    args: tuple[Value, ...]
    results: tuple[Value, ...] = ()
    origin: Position | None = None
    offset: int = 0
    circuit: "Circuit | None" = None
    reveals: bool = False
    by_bytes: int = 0  # a store that writes only so many bytes, at any alignment. After masking, 1 at most
    blind: bool = False  # after masking: a store of a share over whatever the caller left in an output
    after: tuple["Op", ...] = ()  # after masking: earlier accesses to memory that this one must follow


@dataclass(eq=False)
class Circuit:
    """A gadget at fixed widths. Each secret is two consecutive words of `inputs` or `outputs`."""

    name: str
    gadget: object  # its declaration
    inputs: list[Value]
    ops: list[Op]
    outputs: list[Value]
    fallbacks: list["Circuit"] = field(default_factory=list)  # the same, after refreshing arithmetic operands


@dataclass(eq=False)
class Block:
    ops: list[Op] = field(default_factory=list)


@dataclass(eq=False)
class Carried:
    """A variable of a loop: its value before the loop, at the top of the body, at the bottom, and after the loop."""

    initial: Value
    top: Value
    bottom: Value
    final: Value


@dataclass(eq=False)
class Loop:
    count: int
    carried: list[Carried] = field(default_factory=list)
    body: list["Statement"] = field(default_factory=list)
    condition: Value | None = None  # the loop ends early if this is zero at the bottom of its body
    guard: Value | None = None  # for an `if`, which is a loop of one turn: 1 to take it, or 0. No input affects it


@dataclass(eq=False)
class RoutineCall:
    routine: "Routine"
    args: list[Value]
    results: list[Value]


Statement = Block | Loop | RoutineCall


@dataclass(eq=False)
class Routine:
    """An exported function, whose parameters are pointers, or an outlined one."""

    name: str
    parameters: list[Value]
    body: list[Statement]
    results: list[Value]
    buffer_bytes: int = 0
    signature: Signature | None = None
    position: Position | None = None
    table_words: int = 0  # of masks, at the bottom of the frame of any call that it is part of

    @property
    def callees(self) -> "list[Routine]":
        return [statement.routine for statement in statements(self.body) if isinstance(statement, RoutineCall)]


@dataclass(frozen=True)
class TableCost:
    """The masked operations of the circuit that stands for a table, each on a whole word."""

    file: str
    line: int
    index_bits: int
    entry_bits: int
    ands: int
    xors: int


@dataclass
class Program:
    routines: list[Routine]  # callees first
    tables: dict[str, tuple[int, ...]]
    constants: dict[str, int]  # for the C header
    table_costs: dict[TableCost, None] = field(default_factory=dict, kw_only=True)

    @property
    def exports(self) -> list[Routine]:
        return [routine for routine in self.routines if routine.signature]


@dataclass
class Amendment:
    """What an exported function needs beyond its source. Only the passes of `masking` can tell."""

    # The parameters that it works on a copy of, because an input may be the same memory as an output.
    staged: set[str] = field(default_factory=set)
    rewritten: dict[str, list[int]] = field(default_factory=dict)  # the elements of each `inout` that it leaves alone


def statements(body: list[Statement]) -> Iterator[Statement]:
    """Every statement once, in source order."""
    for statement in body:
        yield statement
        if isinstance(statement, Loop):
            yield from statements(statement.body)


def blocks(body: list[Statement]) -> Iterator[Block]:
    return (statement for statement in statements(body) if isinstance(statement, Block))


def reads(statement: Statement) -> list[Value]:
    """The values that a statement uses itself, a loop's body apart."""
    if isinstance(statement, Block):
        return [arg for op in statement.ops for arg in op.args]
    if isinstance(statement, Loop):
        values = [value for carried in statement.carried for value in (carried.initial, carried.bottom)]
        return [*values, *filter(None, (statement.condition, statement.guard))]
    return statement.args


def substitute(body: list[Statement], new: Mapping[Value, Value]) -> None:
    """For secrets, wherever they are read."""
    for statement in statements(body):
        if isinstance(statement, Block):
            for op in statement.ops:
                op.args = tuple(new.get(arg, arg) for arg in op.args)
        elif isinstance(statement, Loop):
            for carried in statement.carried:
                carried.initial, carried.bottom = (new.get(x, x) for x in (carried.initial, carried.bottom))
        else:
            statement.args = [new.get(arg, arg) for arg in statement.args]


def remove_unused(body: list[Statement], results: list[Value]) -> None:
    """Drop the operations and loop variables that nothing depends on."""
    sources: dict[Value, tuple[Value, ...]] = {}
    pending = list(results)
    for statement in statements(body):
        if isinstance(statement, Block):
            for op in statement.ops:
                sources.update(dict.fromkeys(op.results, op.args))
                pending += () if op.results else op.args
        elif isinstance(statement, Loop):
            pending += filter(None, (statement.condition, statement.guard))
            for carried in statement.carried:
                sources[carried.top] = (carried.initial, carried.bottom)
                sources[carried.final] = (carried.top,)
        else:
            pending += statement.args
    needed: set[Value] = set()
    while pending:
        if (value := pending.pop()) not in needed:
            needed.add(value)
            pending += sources.get(value, ())
    for statement in statements(body):
        if isinstance(statement, Block):
            statement.ops = [op for op in statement.ops if not op.results or not needed.isdisjoint(op.results)]
        elif isinstance(statement, Loop):
            statement.carried = [carried for carried in statement.carried if carried.top in needed]
