"""Bits as BDDs over the real inputs and masks, with every named variable replaced by what it stands for."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from operator import and_, xor

from duomask.proof import bdd
from duomask.proof.forms import SECRET, turn_mask, turned
from duomask.proof.linear import ones_of
from duomask.proof.space import Bit, BitInLane, Space


class SpelledOut:
    """The variables are interleaved by bit position. With `keep_names`, named variables stay, and are free."""

    def __init__(self, space: Space, bits: list[BitInLane], keep_names: bool = False) -> None:
        self._space, self._bits = space, bits
        self._definitions = {} if keep_names else space.definitions
        self._names: set[str] = set()
        self._functions: dict[BitInLane, bdd.Diagram] = {}
        self._seen: set[BitInLane] = set()
        for bit in bits:
            self._collect(*bit)
        ordered = sorted(self._names, key=lambda name: (-(int(name[1:]) % 32), name))
        self._numbers = {name: number for number, name in enumerate(ordered)}
        self._masks, self._secrets = ({name for name in self._names if name[0] == kind} for kind in "ms")

    def _terms(self, bit: Bit, lane: int) -> Iterator[str | tuple[BitInLane, ...]]:
        """Each is a variable's name, or a product of bits in their lanes."""
        node = self._space.nodes[bit >> 1]
        yield from (f"m{variable}" for variable in ones_of(turn_mask(node.mask, lane)))
        for variable in (turned(relative, lane) for relative in sorted(node.data)):
            at, definition = variable % 32, self._definitions.get(variable >> 5)
            yield ((definition(at), at),) if definition else f"{'s' if variable & SECRET else 'p'}{variable}"
        yield from (((a, lane), (b, lane)) for a, b in sorted(node.products))

    def _collect(self, bit: Bit, lane: int) -> None:
        if (bit, lane) not in self._seen:
            self._seen.add((bit, lane))
            for term in self._terms(bit, lane):
                if isinstance(term, str):
                    self._names.add(term)
                else:
                    for factor in term:
                        self._collect(*factor)

    def _numbered(self, names: Iterable[str]) -> list[int]:
        return sorted(self._numbers[name] for name in names)

    def _total(self, functions: Iterable[bdd.Diagram]) -> bdd.Diagram:
        return reduce(partial(bdd.combine, xor), functions, bdd.constant(False))

    def _function(self, bit: BitInLane) -> bdd.Diagram:
        if bit not in self._functions:
            value = self._total(
                bdd.variable(self._numbers[term])
                if isinstance(term, str)
                else bdd.combine(and_, self._function(term[0]), self._function(term[-1]))
                for term in self._terms(*bit)
            )
            self._functions[bit] = ~value if bit[0] & 1 else value
        return self._functions[bit]

    @property
    def is_entangled(self) -> bool:
        return self._space.groups_in(sum(1 << int(name[1:]) for name in self._masks)).bit_count() > 1

    def has_masks(self) -> bool:
        """Whether any of the bits depends on a mask. Raises `TooLarge` if that cannot be computed."""
        try:
            return any(bdd.depends_on(self._function(bit), self._numbered(self._masks)) for bit in self._bits)
        finally:
            self._functions.clear()

    def distinguish(self, trust_masks: bool) -> list[set[str]] | None:
        """The variables that are 1, in two assignments that the XOR of the bits tells apart.

        Unless `trust_masks`, the masks of the related inputs count as secrets.
        """
        related = {name for name in self._masks if not trust_masks and int(name[1:]) < self._space.related_bits}
        try:
            total = self._total(map(self._function, self._bits))
            kinds = self._masks - related, self._secrets | related, self._names - self._masks - self._secrets
            pair = bdd.distinguish(total, *map(self._numbered, kinds))
            return [{name for name, n in self._numbers.items() if n in ones} for ones in pair] if pair else None
        finally:
            self._functions.clear()
