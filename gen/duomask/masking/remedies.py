"""The ways to apply a gadget, cheapest first: which operands to refresh, and where each mask word comes from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Generic, Protocol, TypeVar

from duomask.ir import Circuit, Op, Value
from duomask.machine.algebra import ONES

T = TypeVar("T")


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


class Plan:
    """What was decided for one gadget call. It only ever grows stronger, so the search ends."""

    def __init__(self, remedies: Iterator[Remedy]) -> None:
        self.remedy, self._stronger = next(remedies), remedies
        self.linearised: set[int] = set()

    def escalate(self) -> bool:
        weaker, self.remedy = self.remedy, next(self._stronger, self.remedy)
        return self.remedy is not weaker


def remedies(op: Op, lenders: Sequence[Value], hardware_masks: bool) -> Iterator[Remedy]:
    operands = [index for index, arg in enumerate(op.args) if arg.secret][::-1]
    own = list(dict.fromkeys(op.args[index] for index in operands))
    spares: list[MaskSource] = [*lenders, *own[::-1], Supply.POOL]
    yield from (Remedy(spares=tuple(spares[start:])) for start in range(len(spares)))
    borrowed: list[MaskSource] = [] if hardware_masks else [*lenders, Supply.POOL]
    for source in borrowed:
        yield from (Remedy((index,), source, (*own, source)) for index in operands[:3])
    yield Remedy()
    yield from (Remedy((index,), spares=tuple(own)) for index in operands[:3])
    yield Remedy(tuple(operands[:-1]))
    yield Remedy(tuple(operands))
    assert op.circuit
    yield from (Remedy(tuple(operands), fallback=circuit) for circuit in op.circuit.fallbacks)


class Sink(Protocol[T]):
    """Takes operations on shares: to judge them, or to keep them."""

    def literal(self, number: int) -> T: ...
    def random(self) -> T: ...
    def run(self, kind: str, args: Sequence[T], source: Op | None = None) -> Sequence[T]: ...


class Expander(Generic[T]):
    """Expands the gadget calls of one block. `words` has a secret's two shares, and a plain value's one word."""

    def __init__(self, emitter: Sink[T], words: dict[Value, tuple[T, ...]], hardware_masks: bool) -> None:
        self.words = words
        self.pool: T | None = None
        self.refreshed: dict[Value, tuple[T, ...]] = {}  # later calls in the block use these instead
        self._emitter = emitter
        self._hardware_masks = hardware_masks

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
        if self._hardware_masks:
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
                results = self._emitter.run(inner.kind, [get(arg) for arg in inner.args], inner)
                local.update(zip(inner.results, results, strict=True))
        outputs = map(get, circuit.outputs)
        for index, result in enumerate(op.results):
            if not result.secret:  # an arithmetic share
                self.words[result] = (next(outputs),)
                continue
            first, second = next(outputs), next(outputs)
            if index in plan.linearised:
                mask = self._mask(next(spares, Supply.FRESH), result.possible)
                first, second = self._one("xor", self._one("xor", first, mask), second), mask
            self.words[result] = first, second
