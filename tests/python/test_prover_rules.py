"""The prover's rules on symbolic words, against the distributions of the same expressions on every input."""

import random
from collections import Counter
from functools import reduce

import numpy as np
import pytest
from symbols import World

from duomask.machine.leakage import Probe
from duomask.machine.ports import PLAINLY
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.decide import Judge
from duomask.proof.flat import Flat, flatten, unflatten
from duomask.proof.space import Space
from duomask.proof.words import Words, constant

# Of a public word p, secrets x and y with masks that may be related, and fresh words.
RELATIONS = {"independent": lambda x0, x1, y1: y1, "equal": lambda x0, x1, y1: x1, "swapped": lambda x0, x1, y1: x0}


class Arrays:
    """Words as arrays, indexed by (public, secrets, masks)."""

    def xor(self, a, b):
        return a ^ b

    def and_(self, a, b):
        return a & b

    def add(self, a, b):
        return a + b

    def subtract(self, a, b):
        return a - b

    def shl(self, a, by):
        return a << by

    def shr(self, a, by):
        return a >> by


def number(on, value):
    return np.full((1, 1, 1), value, np.uint32) if isinstance(on, Arrays) else constant(value)


def share(on, value, mask, arithmetic, ones):
    return on.and_(on.add(value, mask), number(on, ones)) if arithmetic else on.xor(value, mask)


def enumerated_inputs(width, fresh, relation, arithmetic):
    ones, on = (1 << width) - 1, Arrays()

    def fields(axis, count):
        values = np.arange(1 << width * count, dtype=np.uint32).reshape([-1 if n == axis else 1 for n in range(3)])
        return [values >> width * n & ones for n in range(count)]

    (p,), (x, y), (x1, y1, *masks) = fields(0, 1), fields(1, 2), fields(2, 2 + fresh)
    x0 = share(on, x, x1, arithmetic, ones)
    y1 = RELATIONS[relation](x0, x1, y1)
    return [x0, x1, share(on, y, y1, arithmetic, ones), y1, p & (ones if width < 3 else 1), *masks]


def symbolic_inputs(space, width, fresh, related, arithmetic):
    on, words = Words(space), []
    for atom in [space.related_atoms(1)[0] if related else space.mask_atom() for _ in "xy"]:
        mask = on.cut((space.bit(1 << atom),) * 32, width)
        words += [share(on, on.cut(on.data(secret=True), width), mask, arithmetic, (1 << width) - 1), mask]
    public = on.cut(on.data(secret=False), width if width < 3 else 1)
    return [*words, public, *(on.cut(on.fresh(), width) for _ in range(fresh))]


def step(on, words, draw, ones):
    """Appends the words of one operation, or of a conversion with perhaps a wrong operand."""

    def keep(word):
        words.append(word)
        return word

    def cut(word):
        return keep(on.and_(keep(word), number(on, ones))) if narrow else keep(word)

    def usually(word):
        return word if draw.random() < 0.85 else draw.choice(words)

    narrow, kind = draw.random() < 0.8, draw.randrange(12)
    a, b = draw.choice(words), draw.choice(words[-4:] if draw.random() < 0.5 else words)
    first, second = draw.choice([words[0:2], words[2:4]])
    if kind < 3:
        keep(on.xor(a, b))
    elif kind == 3:
        keep(on.and_(a, draw.choice([b, on.xor(b, number(on, ones)), number(on, draw.randrange(8))])))
    elif kind < 6:
        cut(on.add(a, b))
    elif kind < 8:
        cut(on.subtract(a, b))
    elif kind == 8:
        keep(draw.choice([on.shl, on.shr])(a, number(on, draw.choice([1, 1, 2, 30]))))
    elif kind == 9:  # a change of arithmetic mask
        cut(on.subtract(cut(on.add(usually(first), b)), usually(second)))
    else:  # Goubin's conversion
        g = usually(words[5])
        h = keep(on.xor(usually(g), usually(second)))
        rest = keep(on.xor(cut(on.add(keep(on.xor(usually(first), g)), usually(g))), usually(first)))
        converted = keep(on.xor(rest, cut(on.add(keep(on.xor(usually(first), h)), usually(h)))))
        cut(on.subtract(converted, usually(second)))


def run(on, words, seed, steps, ones):
    draw = random.Random(seed)
    for _ in range(steps):
        step(on, words, draw, ones)
    return words


def leaks(word, probe):
    if probe is Probe.WORD:
        ordered = np.sort(word, axis=2)
        return bool((ordered != ordered[:, :1]).any())
    varying = int(np.bitwise_or.reduce(word ^ word.flat[0], axis=None))
    counts = ((word >> bit & 1).sum(axis=2) for bit in range(32) if varying >> bit & 1)
    return any((count != count[:, :1]).any() for count in counts)


def claims(seed):
    """Yields (question, what the prover says is safe, what is safe). The first steps run in a piece, if they can."""
    draw = random.Random(seed)
    width, fresh = draw.choice([(2, 2), (2, 2), (3, 1)])
    ones, related, arithmetic = (1 << width) - 1, draw.random() < 0.3, draw.random() < 0.4
    space = Space()
    words = symbolic_inputs(space, width, fresh, related, arithmetic)
    flat = [flatten(space, word) for word in words]
    if draw.random() < 0.5 and (relation := relate(space, flat)):
        piece = Piece(relation)
        inner = run(Words(piece.space), list(piece.inputs), seed, 2, ones)
        words = [unflatten(space, word) for word in map(Cut(piece, space, flat), inner)]
    else:
        run(Words(space), words, seed, 2, ones)
    run(Words(space), words, -seed, 2, ones)
    worlds = [
        run(Arrays(), run(Arrays(), enumerated_inputs(width, fresh, name, arithmetic), seed, 2, ones), -seed, 2, ones)
        for name in (RELATIONS if related else ["independent"])
    ]
    judge = Judge(space, probe := draw.choice(list(Probe)))
    for n in range(5 + fresh, len(words)):
        m = draw.randrange(n)
        yield "value", judge.is_safe(words[n]), not any(leaks(world[n], probe) for world in worlds)
        yield "meeting", judge.may_meet(words[n], words[m]), not any(leaks(w[n] ^ w[m], probe) for w in worlds)
        low = worlds[0][n] & ones
        yield "no masks", not judge.words.depends_on_masks(words[n], width), bool((low == low[:, :, :1]).all())


@pytest.mark.parametrize("seeds", [range(1, 80), pytest.param(range(80, 500), marks=pytest.mark.slow)])
def test_nothing_false_is_proved(seeds):
    tally = Counter()
    for seed in seeds:
        for question, claimed, true in claims(seed):
            assert true or not claimed, (seed, question)
            tally[question, claimed, true] += 1
    for question in ("value", "meeting", "no masks"):
        assert tally[question, False, False] > len(seeds) / 2  # the controls
        assert tally[question, True, True] > max(len(seeds) / 2, 5 * tally[question, False, True])


def test_a_sum_of_conversions_loses_its_masks_with_the_last_one():
    on = Words(Space())
    total, masks = constant(0), []
    for _ in range(3):
        r, g = on.fresh(), on.fresh()
        x, h = on.xor(on.data(secret=True), r), on.xor(g, r)
        total = on.add(total, on.xor(on.xor(on.add(on.xor(x, g), g), x), on.add(on.xor(x, h), h)))
        masks.append(r)
    for mask in masks:
        assert on.masks_in(total)
        total = on.subtract(total, mask)
    assert not on.masks_in(total)
    assert on.is_secret(total)


def test_an_arithmetic_share_keeps_its_value_on_its_way_between_pieces():
    added = 0
    for seed in range(60):
        space, draw = Space(), random.Random(seed)
        width = draw.choice([2, 3, 4])
        words = run(Words(space), symbolic_inputs(space, width, 2, False, True), seed, 3, (1 << width) - 1)
        for word in words:
            if isinstance(flat := flatten(space, word), Flat) and flat.added:
                added += 1
                for world in (World(space, draw.random()) for _ in range(16)):
                    assert world.value(unflatten(space, flat)) == world.value(word), seed
    assert added > 100


def test_a_linear_map_of_one_share_is_hidden_though_its_sums_are_named():
    """The 32 lanes of x ^ ror(x, 1) XOR to zero, and so do their masks. With another secret in place of one x, that
    parity is a secret.
    """
    judge = Judge(Space(), Probe.WORD)
    on = judge.words
    share = reduce(on.xor, [on.data(secret=True) for _ in range(7)], on.fresh())
    other = on.xor(share, on.data(secret=True))
    assert judge.is_safe(on.xor(share, on.ror(share, constant(1))))
    assert not judge.is_safe(on.xor(share, on.ror(other, constant(1))))


def test_the_second_look_sees_an_xor_through_an_inversion():
    judge = Judge(Space(), Probe.WORD)
    on = judge.words
    secret = on.data(secret=True)
    share, other = on.xor(secret, on.fresh()), on.xor(on.data(secret=True), on.fresh())
    for difference, is_safe in (other, True), (secret, False):
        inverted = tuple(bit ^ 1 for bit in on.xor(share, difference))
        assert judge.may_meet_at_second_look(share, inverted, PLAINLY) == is_safe
