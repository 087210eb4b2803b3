"""The rules for whole words: each with a twin that leaks, and all against the distributions of random circuits."""

import random
from collections import Counter
from functools import reduce

import numpy as np
import pytest

from duomask.machine.leakage import Probe
from duomask.machine.ports import JOINTLY
from duomask.proof import rewrites
from duomask.proof.decide import Judge
from duomask.proof.rewrites import are_hidden
from duomask.proof.space import Space
from duomask.proof.word_rule import left_open, xor_is_covered
from duomask.proof.words import constant


@pytest.fixture
def judge():
    return Judge(Space(), Probe.WORD)


def shifted(on, word, by):
    return on.shl(word, constant(by))


def turned(on, word, by):
    return on.ror(word, constant(by))


def placed(word):
    return [(bit, lane) for lane, bit in enumerate(word)]


def test_a_mask_of_its_own_covers_each_lane(judge):
    on = judge.words
    m, n = on.fresh(), on.fresh()
    x = on.xor(on.data(secret=True), m)
    assert xor_is_covered(judge.space, x, n)
    assert xor_is_covered(judge.space, x, on.and_(shifted(on, m, 1), n))
    assert not xor_is_covered(judge.space, x, m)
    assert not xor_is_covered(judge.space, x, on.and_(m, n))


def test_a_mask_and_its_rotation_show_the_parity(judge):
    on, bits = judge.words, Judge(judge.space, Probe.BIT)
    m = on.fresh()
    x = on.xor(on.data(secret=True), m)
    assert bits.may_meet(x, turned(on, m, 1))
    assert not judge.may_meet(x, turned(on, m, 1))
    assert judge.may_meet(x, on.xor(turned(on, m, 1), turned(on, m, 2)))  # three rotations have full rank


def test_a_linear_map_of_one_share_is_hidden(judge):
    on = judge.words
    m = on.fresh()
    x = on.xor(on.data(secret=True), m)
    assert not left_open(judge.space, placed(on.xor(x, turned(on, x, 8))))
    assert left_open(judge.space, placed(on.xor(x, turned(on, m, 8))))


def test_two_names_for_one_sum_are_equal_once_spelled_out():
    space = Space()
    a, b, c, d = (frozenset([space.data_atom(secret=True)]) for _ in range(4))
    share, other = (1 << space.mask_atom() for _ in range(2))
    name, spell = space.as_one_variable, space.without_named_sums

    def product(data):
        return space.and_(space.bit(share, data) ^ 1, space.bit(other)) ^ 1

    nested, direct, different = map(product, [name(name(a | b) | c), name(a | b | c), name(name(a | b) | d)])
    assert nested != direct
    assert spell(nested) == spell(direct) == product(a | b | c) != spell(different)
    assert spell(space.turn(nested, 8)) == space.turn(product(a | b | c), 8) != spell(direct)


def test_related_masks_cover_only_while_they_are_of_one_group():
    space = Space()
    (first, second), (other,) = space.related_atoms(2), space.related_atoms(1)
    judge = Judge(space, Probe.WORD)
    m, n, foreign = ((space.bit(1 << atom),) * 32 for atom in (first, second, other))
    x = judge.words.xor(judge.words.data(secret=True), m)
    assert judge.may_meet(x, n)
    assert not judge.may_meet(x, foreign)
    assert not judge.may_meet(m, foreign)
    assert judge.may_meet(x, judge.words.xor(foreign, judge.words.fresh()))


@pytest.mark.parametrize("thorough", [False, True])
def test_a_uniform_factor_is_resampled(judge, thorough):
    on = judge.words
    m, q, secret = on.fresh(), on.fresh(), on.data(secret=True)
    bent = on.xor(q, on.and_(secret, shifted(on, on.xor(m, q), 2)))  # uniform, thanks to q
    assert left_open(judge.space, placed(on.and_(bent, m)))
    assert are_hidden(judge.space, placed(on.and_(bent, m)), thorough)
    assert not are_hidden(judge.space, placed(on.and_(bent, q)), thorough)


class Circuit:
    """Random bits, each as a symbol and as a truth table indexed by (secrets, masks)."""

    SECRETS, MASKS = 3, 8

    def __init__(self, seed):
        self.draw, self.space = random.Random(seed), Space()
        rows, columns = np.indices((1 << self.SECRETS, 1 << self.MASKS))
        tables = [(columns >> n & 1).astype(bool) for n in range(self.MASKS)]
        secret_tables = [(rows >> n & 1).astype(bool) for n in range(self.SECRETS)]
        if seed % 4 == 0:  # the second group is uniform, but its first mask is the other share of a secret
            atoms = [*self.space.related_atoms(2), *self.space.related_atoms(2)]
            tables[2] = tables[0] ^ secret_tables[0]
        else:
            atoms = []
        atoms += [self.space.mask_atom() for _ in range(self.MASKS - len(atoms))]
        self.masks = [(self.space.bit(1 << atom), table) for atom, table in zip(atoms, tables, strict=True)]
        self.secrets = [(self.space.data_bit(secret=True), table) for table in secret_tables]
        self.bits = self.masks + [self.xor(*pair) for pair in zip(self.secrets, self.masks, strict=False)]
        for _ in range(self.draw.randrange(2, 9)):
            self.bits.append(self.gate())

    def xor(self, a, b):
        return self.space.exact_xor(a[0], b[0]), a[1] ^ b[1]

    def pick(self):
        return self.draw.choice(self.bits[-4:] if self.draw.random() < 0.6 else self.bits)

    def gate(self):
        a, b = self.pick(), self.draw.choice(self.secrets) if self.draw.random() < 0.4 else self.pick()
        flip = self.draw.randrange(2)
        product = self.space.and_(a[0] ^ flip, b[0]), (a[1] ^ bool(flip)) & b[1]
        return self.draw.choice([product, self.xor(a, self.pick()), *[self.xor(product, self.pick())] * 3])


def leaks(tables):
    ordered = np.sort(sum(table.astype(int) << n for n, table in enumerate(tables)), axis=1)
    return bool((ordered != ordered[:1]).any())


def outcomes(seeds):
    found = Counter()
    for seed in seeds:
        circuit = Circuit(seed)
        for _ in range(6):
            bits, tables = zip(*(circuit.pick() for _ in range(circuit.draw.randrange(1, 5))), strict=True)
            some = [(bit, 0) for bit in bits]
            if not left_open(circuit.space, some):
                rule = "sweep"
            elif are_hidden(circuit.space, some, thorough=False):
                rule = "quick"
            else:
                rule = "thorough" if are_hidden(circuit.space, some) else "open"
            found[rule, leaks(tables)] += 1
    return found


def test_no_rule_proves_bits_that_leak():
    found = outcomes(range(1000))
    assert not any(found[rule, True] for rule in ("sweep", "quick", "thorough"))
    assert all(found[rule, False] >= 20 for rule in ("sweep", "quick", "thorough"))
    assert found["open", True] > 500


def test_the_random_circuits_catch_a_wrong_rule(monkeypatch):
    monkeypatch.setattr(
        rewrites._Rewriter, "_drop_last", lambda self, system: [system.pop(bit) for bit in list(system)]
    )
    assert outcomes(range(200))["quick", True]


def test_a_second_look_takes_a_pair_as_one_word_and_their_xor(judge):
    on = judge.words
    (a0, a1), (b0, b1) = ((on.xor(on.data(secret=True), m), m) for m in (on.fresh(), on.fresh()))
    b0, b1 = (reduce(on.xor, [turned(on, share, by) for by in range(3)]) for share in (b0, b1))  # so lanes share masks
    partial = reduce(on.xor, [on.and_(a0, b0), on.and_(a0, b1), on.and_(a1, b1)], on.fresh())
    whole = on.xor(partial, on.and_(a1, b0))
    assert not judge.may_meet(partial, whole, JOINTLY)
    assert judge.may_meet_at_second_look(partial, whole, JOINTLY)
    assert not judge.may_meet_at_second_look(partial, on.xor(partial, on.and_(a0, a1)), JOINTLY)
