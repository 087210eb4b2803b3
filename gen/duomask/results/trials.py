"""The inputs on which results are tested, and a fingerprint of a function's answers to them.

Linked firmware keeps fingerprints in its records, so neither may change without a new version of those.
"""

import hashlib
import random

import numpy as np

from duomask.machine.signature import Signature
from duomask.results import layout
from duomask.results.primitives import Number

TRIALS = 64
Elements = dict[str, list[Number]]  # of each parameter


def trial_inputs(signature: Signature) -> Elements:
    """Each element is an array, with its value in each trial."""
    rng = random.Random(0)
    return {
        p.name: [np.array(_values(rng, p.width, position), object) for _ in range(layout.count(p))]
        for position, p in enumerate(p for p in signature.parameters if p.is_read)
    }


def _values(rng: random.Random, width: int, position: int) -> list[int]:
    """Pairs of extremes, other edges, and then any. Only `getrandbits` draws the same in every version of Python."""
    ones, top = (1 << width) - 1, 1 << width - 1
    extremes = [(0, ones, 1, top)[trial >> position % 2 * 2 & 3] for trial in range(16)]
    edges = [0, ones, 1, top, top - 1, ones // 3, ones - ones // 3]
    edges += [bits << rng.getrandbits(32) % width & ones for bits in (1, ones)]
    chosen = [edges[rng.getrandbits(32) % len(edges)] for _ in range(16)]
    return [*extremes, *chosen, *(rng.getrandbits(width) for _ in range(TRIALS - 32))]


def fingerprint(signature: Signature, answers: Elements) -> str:
    elements = (element for p in signature.parameters if p.is_written for element in answers[p.name])
    text = " ".join(
        f"{value:x}" for element in elements for value in np.broadcast_to(np.array(element, object), TRIALS)
    )
    return hashlib.sha256(text.encode()).hexdigest()[:16]
