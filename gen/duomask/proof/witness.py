"""Settles a sample that the quick proof left open: by a proof over the real inputs, or with two that it tells apart."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import accumulate, combinations

from duomask.machine.leakage import Probe
from duomask.machine.signature import BYTES, Signature
from duomask.machine.trace import Datum, Place
from duomask.proof import bdd, cone
from duomask.proof.decide import Judge
from duomask.proof.evaluate import Unfolding, history
from duomask.proof.inputs import Inputs
from duomask.proof.linear import Basis, ones_of
from duomask.proof.space import Bit, BitForm, Space
from duomask.proof.spelled import SpelledOut
from duomask.proof.words import Undecidable, Word

_MAX_EXACT_STEPS = 1500
_MAX_ENUMERATED_LANES = 10
_MAX_PAIR_GATES = 1000  # in all the pairs of lanes that are tried of a wider word
_TRIAL_STEPS = 20_000  # replayed for one sample, over all trial inputs
Limbs = dict[Place, int]
NamedInputs = dict[str, list[int] | str]  # each parameter's elements, or its bytes in hexadecimal


@dataclass(frozen=True)
class Witness:
    """Under these two inputs, the XOR of `bits` of the sample is 1 with these two probabilities."""

    inputs: tuple[NamedInputs, NamedInputs]
    bits: tuple[int, ...]
    probabilities: tuple[Fraction, Fraction]
    equal_masks: bool  # it needs parameters that share their masks, as in x + x


class Examination:
    def __init__(
        self, signature: Signature, probe: Probe, data: tuple[Datum, ...], mirrored: bool, clock: Callable[[int], int]
    ) -> None:
        self._signature, self._probe, self._data, self._mirrored = signature, probe, data, mirrored
        self._steps, self._clock = history(data), clock
        self._is_timed = False  # it has masks from the generator as built, so it shows only the modelled timing

    def settle(self) -> Witness | bool:
        """A witness, True for a proof, or False for neither."""
        related = len(Inputs(self._signature).space.related) > 1
        for alias in (False, True) if related else (False,):
            outcome = self._exactly(alias) if len(self._steps) <= _MAX_EXACT_STEPS else False
            if isinstance(outcome, Witness) or (outcome and not alias and not self._is_timed):
                return outcome
            if not outcome and (witness := self._by_trial(alias)):
                return witness
        return False

    def _sample(self, inputs: Inputs, concrete: bool) -> tuple[Word, list[Word]]:
        replay = Unfolding(inputs, self._steps, concrete, self._clock)
        self._is_timed = replay.algebra.is_timed
        words = [replay[datum] for datum in self._data]
        if self._mirrored:
            words[-1] = replay.algebra.mirror(words[-1])
        return reduce(lambda a, b: tuple(map(inputs.space.exact_xor, a, b)), words), replay.revealed

    def _parities(self, space: Space, word: Word) -> tuple[list[tuple[int, ...]], bool]:
        """The sets of bits to test, and whether they are all there are: a word is safe if every XOR of its bits is."""
        lanes = [lane for lane, bit in enumerate(word) if _is_private(space, bit)]
        if self._probe is Probe.BIT:
            return [(lane,) for lane in lanes], True
        if len(lanes) <= _MAX_ENUMERATED_LANES:
            return [bits for n in range(len(lanes)) for bits in combinations(lanes, n + 1)], True
        return [(lane,) for lane in lanes] + _likely_pairs(space, word, lanes) + _cancelling(space, word, lanes), False

    def _exactly(self, alias: bool) -> Witness | bool:
        inputs = Inputs(self._signature, alias=alias)
        space, judge = inputs.space, Judge(inputs.space, Probe.BIT)
        try:
            word, _ = self._sample(inputs, concrete=False)
            parities, proved = self._parities(space, word)
            for bits in parities:
                if judge.bit_is_safe(_parity(space, word, bits)):
                    continue
                spelled_out = SpelledOut(space, [(word[lane], lane) for lane in bits])
                if pair := spelled_out.distinguish(trust_masks=True):
                    if witness := self._compare([_limbs(inputs, assignment) for assignment in pair], [bits], alias):
                        return witness
                    proved = False
                elif proved and spelled_out.is_entangled and spelled_out.distinguish(trust_masks=False):
                    proved = False
        except (bdd.TooLarge, Undecidable, RecursionError):
            return False
        return proved

    def _by_trial(self, alias: bool) -> Witness | None:
        generator = random.Random(0)
        cells = [(cell.places[0], p.is_sensitive) for p in self._signature.parameters for cell in p.cells()]
        public = {place: generator.getrandbits(32) for place, secret in cells if not secret}
        patterns: list[Callable[[], int]] = [lambda: 0, lambda: 0xFFFF_FFFF, *[lambda: generator.getrandbits(32)] * 10]
        count = max(2, _TRIAL_STEPS // (len(self._steps) + 1))
        trials = [public | {place: pattern() for place, secret in cells if secret} for pattern in patterns[:count]]
        try:
            return self._compare(trials, None, alias)
        except (bdd.TooLarge, Undecidable):
            return None

    def _compare(self, trials: list[Limbs], parities: list[tuple[int, ...]] | None, alias: bool) -> Witness | None:
        """With the inputs fixed, only masks remain, and each probability is exact."""
        seen: dict[tuple[tuple[int, ...], tuple[Word, ...]], tuple[Fraction, Limbs]] = {}
        pairs: dict[tuple[int, ...], None] = {}
        for limbs in trials:
            inputs = Inputs(self._signature, defaultdict(int, limbs).__getitem__, alias)
            word, revealed = self._sample(inputs, concrete=True)
            if self._probe is Probe.WORD and not parities:
                pairs |= dict.fromkeys(_likely_pairs(inputs.space, word, range(32)))
                pairs |= dict.fromkeys(_cancelling(inputs.space, word, range(32)) if self._is_timed else ())
            for bits in parities or [*combinations(range(32), 1), *pairs]:
                bit = _parity(inputs.space, word, bits)
                chance = abs((bit & 1) - cone.probability(inputs.space.cone(bit, plain=True)[0]))
                other_chance, other = seen.setdefault((bits, tuple(revealed)), (chance, limbs))
                if other_chance != chance:
                    return Witness((self._named(other), self._named(limbs)), bits, (other_chance, chance), alias)
        return None

    def _named(self, limbs: Limbs) -> NamedInputs:
        named: NamedInputs = {}
        for parameter in (p for p in self._signature.parameters if p.is_read):
            parts = [limbs.get(cell.places[0], 0) % (1 << cell.width) for cell in parameter.cells()]
            size = -(-parameter.width // 32)
            elements = [
                sum(part << 32 * n for n, part in enumerate(parts[start : start + size]))
                for start in range(0, len(parts), size)
            ]
            is_bytes = BYTES in parameter.qualifiers
            text = elements[0].to_bytes(parameter.width // 8, "little").hex() if is_bytes else ""
            named[parameter.name.strip("<>")] = text or elements
        return named


def _likely_pairs(space: Space, word: Word, lanes: Iterable[int]) -> list[tuple[int, ...]]:
    """Lanes with masks in common and no mask of their own, the simplest first, up to a fixed amount of work."""
    sizes = {lane: 1 + len(space.factors([word[lane]])) for lane in lanes}
    nodes = {lane: space.nodes[space.turn(word[lane], lane) >> 1] for lane in sizes}

    def may_show(a: BitForm, b: BitForm) -> bool:
        return bool((a.mask | a.inner) & (b.mask | b.inner)) and not (a.mask ^ b.mask) & ~(a.inner | b.inner)

    costs = sorted((sizes[a] + sizes[b], a, b) for a, b in combinations(sizes, 2) if may_show(nodes[a], nodes[b]))
    spent = accumulate(cost for cost, _, _ in costs)
    return [(a, b) for (_, a, b), total in zip(costs, spent, strict=True) if total <= _MAX_PAIR_GATES]


def _cancelling(space: Space, word: Word, lanes: Iterable[int]) -> list[tuple[int, ...]]:
    """Sets of linear lanes whose masks cancel. It takes all 32 where a share meets its rotated partner."""
    span, nodes = Basis(), {lane: space.nodes[space.turn(word[lane], lane) >> 1] for lane in lanes}
    others = {lane: span.express(node.mask, lane) for lane, node in nodes.items() if not node.products}
    return [(*sorted(ones_of(some)), lane) for lane, some in others.items() if some & some - 1]


def _is_private(space: Space, bit: Bit) -> bool:
    node = space.nodes[bit >> 1]
    return node.secret or bool(node.mask | node.inner)


def _parity(space: Space, word: Word, lanes: tuple[int, ...]) -> Bit:
    return reduce(space.exact_xor, (space.turn(word[lane], lane) for lane in lanes))


def _limbs(inputs: Inputs, ones: set[str]) -> Limbs:
    limbs: Limbs = defaultdict(int)
    for name in ones:
        atom, lane = divmod(int(name[1:]), 32)
        if name[0] != "m" and atom in inputs.data_atoms:
            limbs[inputs.data_atoms[atom]] |= 1 << lane
    return limbs
