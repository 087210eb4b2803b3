"""The ways to apply a gadget, cheapest first: which operands to refresh, and where each mask word comes from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, Protocol, TypeVar

from duomask.ir import Circuit, Op, Value
from duomask.machine.algebra import ONES
from duomask.machine.generator import Generator

T = TypeVar("T")

# Where the generator's masks overlap, the results of these instructions get a software mask at once. The first kind
# has none. The mask of the second depends on its operands' values, so it may be zero, or equal to any other.
_UNMASKED = ("mask.b.mask", "mask.a.mask", "mask.b2a")
_BENT = ("mask.b.and", "mask.b.ior", "mask.b.add", "mask.b.sub", "mask.a2b", "mask.f.mul")


class Supply(Enum):
    POOL = auto()  # the random word that this block drew last
    FRESH = auto()


MaskSource = Value | Supply  # a secret lends its share 1


@dataclass(frozen=True)
class Remedy:
    refreshed: tuple[int, ...] = ()  # positions among the arguments
    refresh_from: MaskSource = Supply.FRESH
    spares: tuple[MaskSource, ...] = ()  # for `spare()` and for results that need a linear mask; then fresh words
    fallback: Circuit | None = None  # to run in place of the gadget's own
    guards_instructions: bool = False  # the operands of each `_BENT` one are refreshed, in all their lanes


class Plan:
    """What was decided for one gadget call. It only ever grows stronger, so the search ends."""

    def __init__(self, remedies: Iterator[Remedy]) -> None:
        self.remedy, self._stronger = next(remedies), remedies
        self.linearised: set[int] = set()

    def escalate(self) -> bool:
        weaker, self.remedy = self.remedy, next(self._stronger, self.remedy)
        return self.remedy is not weaker


def remedies(op: Op, lenders: Sequence[Value], generator: Generator | None) -> Iterator[Remedy]:
    operands = [index for index, arg in enumerate(op.args) if arg.secret][::-1]
    own = list(dict.fromkeys(op.args[index] for index in operands))
    spares: list[MaskSource] = [*lenders, *own[::-1], Supply.POOL]
    if generator is Generator.LFSR:  # a result that keeps the mask of its first operand can stay in that one's pair
        own.reverse()
        spares = [*own, *lenders, Supply.POOL]
    yield from (Remedy(spares=tuple(spares[start:])) for start in range(len(spares)))
    borrowed: list[MaskSource] = [] if generator is Generator.IDEAL else [*lenders, Supply.POOL]
    for source in borrowed:
        yield from (Remedy((index,), source, (*own, source)) for index in operands[:3])
    yield Remedy()
    yield from (Remedy((index,), spares=tuple(own)) for index in operands[:3])
    yield Remedy(tuple(operands[:-1]))
    yield Remedy(tuple(operands))
    assert op.circuit
    yield from (Remedy(tuple(operands), fallback=circuit) for circuit in op.circuit.fallbacks)
    if generator is Generator.LFSR:
        yield Remedy(guards_instructions=True)
        yield Remedy(tuple(operands), guards_instructions=True)


class Sink(Protocol[T]):
    """Takes operations on shares: to judge them, or to keep them."""

    def literal(self, number: int) -> T: ...
    def random(self) -> T: ...
    def run(self, kind: str, args: Sequence[T], source: Op | None = None) -> Sequence[T]: ...


class Expander(Generic[T]):
    """Expands the gadget calls of one block. `words` has a secret's two shares, and a plain value's one word."""

    def __init__(self, emitter: Sink[T], words: dict[Value, tuple[T, ...]], generator: Generator | None) -> None:
        self.words = words
        self.pool: T | None = None
        self.refreshed: dict[Value, tuple[T, ...]] = {}  # later calls in the block use these instead
        self._emitter = emitter
        self._generator = generator

    def has(self, value: Value) -> bool:
        return value in self.words or value.literal is not None

    def read(self, value: Value) -> tuple[T, ...]:
        if value.literal is not None:
            return (self._emitter.literal(value.literal),)
        return self.refreshed.get(value) or self.words[value]

    def _one(self, kind: str, *args: T) -> T:
        return self._emitter.run(kind, args)[0]

    def _mask(self, source: MaskSource, lanes: int) -> T:
        if isinstance(source, Value):
            word = self.read(source)[1]
        else:
            word = self.pool = self._emitter.random() if source is Supply.FRESH or self.pool is None else self.pool
        return self._cut(word, lanes)

    def _cut(self, word: T, lanes: int) -> T:
        return word if lanes == ONES else self._one("and", word, self._emitter.literal(lanes))

    def _refresh(self, shares: tuple[T, ...], source: MaskSource, lanes: int) -> tuple[T, ...]:
        if self._generator is Generator.IDEAL:
            return tuple(self._cut(share, lanes) for share in self._emitter.run("mask.b.remask", shares))
        mask = self._mask(source, lanes)
        return tuple(self._one("xor", share, mask) for share in shares)

    def split(self, op: Op, sealed_lanes: int | None) -> None:
        shares = self.read(op.args[0])
        if sealed_lanes:
            shares = self._refresh(shares, Supply.FRESH, sealed_lanes)
        self.words.update((result, (share,)) for result, share in zip(op.results, shares, strict=True))

    def expand(self, op: Op, plan: Plan) -> None:
        remedy = plan.remedy
        circuit = remedy.fallback or op.circuit
        assert circuit
        inputs, spares = iter(circuit.inputs), iter(remedy.spares)
        local: dict[Value, T] = {}
        for index, (arg, words) in enumerate([(arg, self.read(arg)) for arg in op.args]):
            formals = [next(inputs) for _ in words]
            if index in remedy.refreshed:
                words = self.refreshed[arg] = self._refresh(words, remedy.refresh_from, formals[0].possible)
            local.update(zip(formals, words, strict=True))

        def get(value: Value) -> T:
            return local[value] if value.literal is None else self._emitter.literal(value.literal)

        for inner in circuit.ops:
            if inner.kind in ("random", "spare"):
                source = next(spares, Supply.FRESH) if inner.kind == "spare" else Supply.FRESH
                local[inner.results[0]] = self._mask(source, ONES)
            else:
                results = self._run(inner, [get(arg) for arg in inner.args], remedy, spares)
                local.update(zip(inner.results, results, strict=True))
        outputs = map(get, circuit.outputs)
        for index, result in enumerate(op.results):
            if not result.secret:  # an arithmetic share
                self.words[result] = (next(outputs),)
                continue
            first, second = next(outputs), next(outputs)
            if index in plan.linearised:
                first, second = self._under(self._mask(next(spares, Supply.FRESH), result.possible), first, second)
            self.words[result] = first, second

    def _run(self, op: Op, args: list[T], remedy: Remedy, spares: Iterator[MaskSource]) -> Sequence[T]:
        if self._generator is not Generator.LFSR or op.kind not in _UNMASKED + _BENT:
            return self._emitter.run(op.kind, args, op)
        if remedy.guards_instructions and op.kind in _BENT and op.kind != "mask.a2b":
            pairs = zip(args[::2], args[1::2], strict=True)
            args = [share for pair in pairs for share in self._refresh(pair, Supply.FRESH, ONES)]
        first, second = self._emitter.run(op.kind, args, op)
        mask = self._mask(next(spares, Supply.FRESH) if op.kind in _BENT else Supply.FRESH, ONES)
        if op.kind in ("mask.a.mask", "mask.b2a"):
            return self._one("sub", self._one("add", first, mask), second), mask
        return self._under(mask, first, second)

    def _under(self, mask: T, first: T, second: T) -> tuple[T, T]:
        return self._one("xor", self._one("xor", first, mask), second), mask
