"""Collects the operations of one routine or gadget, dropping only those that change nothing. It never regroups."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from duomask.errors import Position
from duomask.ir import INDEX, Block, Carried, Loop, Op, Statement, Value, blocks, constant
from duomask.machine.algebra import COMMUTATIVE, INTEGERS, ONES, OPERATIONS, SHIFTS

_REMEMBERED = 48  # operations; after that a word is loaded again, which frees its register in between


def identity(value: Value) -> Hashable:
    return value if value.constant is None else (value.symbol, value.constant)


def computation(op: Op) -> Hashable:
    """Equal for operations that give the same."""
    args = tuple(map(identity, op.args))
    return op.kind, op.circuit, op.reveals, frozenset(args) if op.kind in COMMUTATIVE else args


@dataclass(eq=False)
class OpenLoop:
    loop: Loop
    depth: int
    inductions: dict[tuple[Hashable, int], Carried] = field(default_factory=dict)


class Builder:
    def __init__(self, origin: Position | None = None) -> None:
        self.widens_operands = True  # which is unsafe on a core where operands meet
        self.origin = origin  # the source that new operations come from
        self.buffer_top = self.buffer_bytes = 0
        self._bodies: list[list[Statement]] = [[]]
        self._definitions: dict[Value, Op] = {}
        self._overwritten: set[Op] = set()  # stores that are still to be dropped
        self.start_block()

    @property
    def depth(self) -> int:
        return len(self._bodies) - 1

    @property
    def _now(self) -> int:
        return len(self.block.ops) - len(self._overwritten)

    @property
    def body(self) -> list[Statement]:
        for block in blocks(self._bodies[0]):
            block.ops = [op for op in block.ops if op not in self._overwritten]
        return self._bodies[0]

    def start_block(self) -> None:
        self.block = Block()
        self._bodies[-1].append(self.block)
        self._known: dict[Hashable, Op] = {}
        self._steady: dict[Hashable, Value] = {}  # what memory that nothing writes holds
        self._cells: dict[Hashable, dict[int, tuple[Value, int]]] = {}  # what other memory holds, and since when
        self._unread: dict[Hashable, Op] = {}  # stores that a later one makes pointless

    def add_statement(self, statement: Statement) -> None:
        self._bodies[-1].append(statement)
        self.start_block()

    def fresh(self, possible: int = ONES, secret: bool = False) -> Value:
        return Value(secret, possible=possible, depth=self.depth)

    def append(self, op: Op) -> Op:
        op.origin = self.origin
        self.block.ops.append(op)
        self._definitions.update(dict.fromkeys(op.results, op))
        return op

    def reuse(self, op: Op) -> Op:
        """Append `op`, unless this block has computed the same already."""
        if (key := computation(op)) not in self._known:
            self._known[key] = self.append(op)
        return self._known[key]

    def compute(self, kind: str, *operands: Value | int) -> Value:
        args = [constant(operand) if isinstance(operand, int) else operand for operand in operands]
        if all(arg.literal is not None for arg in args):
            return constant(*OPERATIONS[kind](INTEGERS, *(arg.literal for arg in args)))
        if kind in COMMUTATIVE and args[0].literal is not None:
            args.reverse()
        possible = _possible(kind, args)
        if not possible or (kind in ("xor", "sub") and args[0] is args[1]):
            return constant(0)
        return self._simplified(kind, *args) or self.reuse(Op(kind, tuple(args), (self.fresh(possible),))).results[0]

    def _simplified(self, kind: str, a: Value, b: Value | None = None) -> Value | None:
        if b is None:
            inner = self._definitions.get(a)
            return inner.args[0] if inner and inner.kind == "not" else None
        if b.literal == 0 or (kind == "and" and b.literal is not None and not a.possible & ~b.literal):
            return a
        if kind == "xor" and b.literal == ONES:
            return self.compute("not", a)
        if kind == "add" and a.symbol and a.constant is not None and b.literal is not None:
            return Value(constant=a.constant + b.literal & ONES, symbol=a.symbol)
        if kind == "shl" and b.literal == 31 and self.widens_operands:  # a u1 need not be cut to size for that
            inner = self._definitions.get(a)
            if inner and inner.kind == "and" and inner.args[1].literal == 1:
                return self.compute("shl", inner.args[0], b)
        if kind == "and" and self.widens_operands:  # cutting one side to size is pointless if the other is that narrow
            for narrow, cut in ((a, b), (b, a)):
                inner = self._definitions.get(cut)
                kept = inner.args[1].literal if inner and inner.kind == "and" else None
                if inner and kept is not None and not narrow.possible & ~kept:
                    return self.compute("and", narrow, inner.args[0])
        return None

    def index(self, base: Value, distance: Value, bits: int) -> Value:
        if distance.literal is not None:
            return self.compute("add", base, distance)
        op = self.reuse(Op(INDEX, (base, distance), (self.fresh(),)))
        op.offset |= bits
        return op.results[0]

    def shares(self, first: Value, second: Value) -> Value:
        inner = self._definitions.get(first)
        if inner and inner.kind == "split" and inner.results == (first, second):
            return inner.args[0]
        secret = self.fresh(first.possible | second.possible, True)
        return self.reuse(Op("shares", (first, second), (secret,))).results[0]

    def split(self, secret: Value) -> tuple[Value, ...]:
        return self.append(Op("split", (secret,), (self.fresh(secret.possible), self.fresh(secret.possible)))).results

    def halves(self, limb: Value) -> tuple[Value, ...]:
        """A secret's shares, or a plain word alone. In a gadget, every secret comes from `shares`."""
        return self._definitions[limb].args if limb.secret else (limb,)

    def load(self, kind: str, base: Value, offset: int, volatile: bool) -> Value:
        cells = self._cells.setdefault(identity(base), {})
        known, since = cells.get(offset, (None, 0))
        if not volatile or self._now - since > _REMEMBERED:
            known = None if volatile else self._steady.get((identity(base), offset))
        if known is None:
            known = self.fresh(ONES if kind == "load" else 0xFF)
            self.append(Op(kind, (base,), (known,), offset=offset))
            if volatile:
                cells[offset] = known, self._now
                self._unread.clear()
            else:
                self._steady[identity(base), offset] = known
        return known

    def store(self, base: Value, offset: int, data: Value, by_bytes: int = 0) -> None:
        if overwritten := self._unread.get((identity(base), offset)):
            self._overwritten.add(overwritten)
        self._unread[identity(base), offset] = self.append(Op("store", (base, data), offset=offset, by_bytes=by_bytes))
        self._cells = {identity(base): self._cells.get(identity(base), {})}  # another base may point here too
        self._cells[identity(base)][offset] = data, self._now

    def open_loop(self, count: int) -> OpenLoop:
        loop = Loop(count)
        self._bodies[-1].append(loop)
        self._bodies.append(loop.body)
        self.start_block()
        return OpenLoop(loop, self.depth)

    def carry(self, open_loop: OpenLoop, initial: Value, possible: int = ONES) -> Carried:
        top = Value(initial.secret, possible=possible, depth=open_loop.depth)
        carried = Carried(initial, top, top, Value(initial.secret, possible=possible, depth=open_loop.depth - 1))
        open_loop.loop.carried.append(carried)
        return carried

    def induction(self, open_loop: OpenLoop, initial: Value, step: int) -> Value:
        """A variable that starts at `initial` and grows by `step` with each iteration."""
        if (identity(initial), step) not in open_loop.inductions:
            open_loop.inductions[identity(initial), step] = self.carry(open_loop, initial)
        return open_loop.inductions[identity(initial), step].top

    def close_loop(self, open_loop: OpenLoop) -> None:
        for (_, step), carried in open_loop.inductions.items():
            carried.bottom = self.compute("add", carried.top, step)
        self._bodies.pop()
        self.start_block()


def _possible(kind: str, args: list[Value]) -> int:
    if kind == "and":
        return args[0].possible & args[1].possible
    if kind in ("xor", "or"):
        return args[0].possible | args[1].possible
    if kind in SHIFTS and args[1].literal is not None:
        return int(OPERATIONS[kind](INTEGERS, args[0].possible, args[1].literal)[0])
    if kind == "mul" and not (args[0].possible and args[1].possible):
        return 0
    if kind == "shr":
        return (1 << args[0].possible.bit_length()) - 1
    return ONES
