"""Meetings of words from two pieces, against the truth tables of the whole chain of pieces."""

import random
from collections import Counter
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from duomask.machine.leakage import Probe
from duomask.proof.cuts import Cut, Introduced, Piece, relate
from duomask.proof.flat import flatten
from duomask.proof.joints import joint_of, link_of
from duomask.proof.space import Space
from duomask.proof.words import Words

STAGES = 4
SECRETS, MASKS = np.indices((4, 4 << STAGES))  # two secret bits with a mask each, and a mask for each stage


class Stage(NamedTuple):
    cut: Cut
    words: list  # of its piece, inputs first
    places: list  # of those words in the chain


def chain(seed):
    """Stages that each remask a shared bit, with a mask that they draw or any third word; and every word's table."""
    draw, on = random.Random(seed), Words(Space())
    real, tables, stages, sharings = [], [], [], [(0, 1), (2, 3)]
    for n in range(2):
        mask = on.cut(on.fresh(), 1)
        real += [flatten(on.space, word) for word in (on.xor(on.cut(on.data(secret=True), 1), mask), mask)]
        tables += [(SECRETS ^ MASKS) >> n & 1, MASKS >> n & 1]
    for n in range(STAGES):
        places = [*draw.choice(sharings[-2:])]
        places.append(draw.choice([place for place in range(len(real)) if place not in places]))
        inputs = [real[place] for place in places]
        piece = Piece(relate(on.space, inputs))
        cut, inside = Cut(piece, on.space, inputs), Words(piece.space)
        words = [*piece.inputs, inside.cut(inside.fresh(), 1)]
        values = [*(tables[place] for place in places), MASKS >> 2 + n & 1]
        for a in range(2):
            b = draw.choice([2, 3, 3, 3])
            words.append(inside.xor(words[a], words[b]))
            values.append(values[a] ^ values[b])
        stages.append(Stage(cut, words, [*places, *range(len(real), len(real) + 3)]))
        sharings.append(stages[-1].places[-2:])
        real += map(cut, words[3:])
        tables += values[3:]
    return on.space, stages, tables


def outcomes(seeds):
    """How often each verdict met a pair that is safe, and one that is not."""
    found = Counter()
    for space, stages, tables in map(chain, seeds):
        for earlier, later in combinations(stages, 2):
            passed = tuple(earlier.places.index(p) if p in earlier.places else None for p in later.places[:3])
            link = link_of(space, earlier.cut, later.cut, passed, exact=False)
            joint = joint_of(link, earlier.words, later.words, Probe.BIT)
            for (old, a), (new, b) in product(enumerate(earlier.places), enumerate(later.places)):
                ones = (tables[a] ^ tables[b]).sum(axis=1)
                found[joint.may_meet((old, new, False)), bool((ones == ones[0]).all())] += 1
    return found


def test_a_joint_proves_most_safe_meetings_and_no_other():
    found = outcomes(range(25))
    assert found[True, False] == 0
    assert found[False, False] > 100
    assert found[True, True] > 20 * found[False, True]


def test_the_tables_catch_a_joint_that_forgets_masks_which_return_through_a_third_piece(monkeypatch):
    monkeypatch.setattr(Cut, "introduced_in", lambda self, words: (Introduced(), []))
    assert outcomes(range(25))[True, False]
