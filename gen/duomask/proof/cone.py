"""One bit as a small circuit over few variables. Many bits share a circuit, so each is decided once."""

from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from duomask.proof import bdd
from duomask.proof.linear import ones_of


class Gate(NamedTuple):
    """The XOR of some variables of each kind, and of products of earlier gates."""

    masks: int
    secrets: int
    publics: int
    products: tuple[tuple[int, int], ...]  # twice a gate's index, plus 1 if inverted
    order: tuple[tuple[int, int], ...] = ()  # in the last gate, if it matters: each variable's kind and index


Cone = tuple[Gate, ...]  # the last gate is the bit
_POOLED_VARIABLES = 512


@cache
def _pooled_manager() -> Any:
    return bdd.manager(f"v{index}" for index in range(_POOLED_VARIABLES))


def _function(cone: Cone) -> tuple[Any, list[dict[int, str]]]:
    """The cone's BDD, and the names of its masks, secrets and publics. By default, variables go as they appear."""
    manager = _pooled_manager()
    appearing = ((kind, index) for gate in cone for kind, some in enumerate(gate[:3]) for index in ones_of(some))
    order = cone[-1].order or tuple(dict.fromkeys(appearing))
    if len(order) > _POOLED_VARIABLES:
        raise bdd.TooLarge
    names: list[dict[int, str]] = [{}, {}, {}]
    for count, (kind, index) in enumerate(order):
        names[kind][index] = f"v{_POOLED_VARIABLES - 1 - count}"
    values: list[Any] = []
    for gate in cone:
        value = manager.false
        for known, variables in zip(names, gate[:3], strict=True):
            for index in ones_of(variables):
                value = manager.apply("xor", value, manager.var(known[index]))
        for left, right in gate.products:
            value = bdd.bounded(manager.apply("xor", value, bdd.bounded(values[left] & values[right])))
        values += [value, ~value]
    return values[-2], names


@lru_cache(maxsize=1 << 17)
def is_safe(cone: Cone) -> bool | None:
    """Whether the probability of a 1 is the same for all secrets. None if that cannot be computed."""
    order = cone[-1].order
    for attempt in dict.fromkeys([order, order[::-1]]):  # some carry networks fit only from the other end
        with suppress(bdd.TooLarge):
            function, (masks, secrets, _) = _function((*cone[:-1], cone[-1]._replace(order=attempt)))
            return bdd.distinguish(function, set(masks.values()), set(secrets.values())) is None
    return None


def probability(cone: Cone) -> Fraction:
    """The probability of a 1, for a cone of masks alone."""
    function, (masks, _, _) = _function(cone)
    (chance,) = bdd.probabilities(function, set(masks.values()))
    return chance


class Separated(NamedTuple):
    masks: int
    secret: bool
    constant: int | None  # the part without masks, if it is always the same


@lru_cache(maxsize=1 << 17)
def separate(cone: Cone) -> Separated | None:
    """If the bit is a function of data, XORed with some masks: which masks, and what kind of function."""
    try:
        function, (masks, secrets, _) = _function(cone)
    except bdd.TooLarge:
        return None
    manager, linear = function.bdd, 0
    for index, name in masks.items():
        if name in function.support:
            function = manager.apply("xor", function, manager.var(name))
            if name in function.support:
                return None
            linear |= 1 << index
    constant = None if function.support else int(function == manager.true)
    return Separated(linear, not function.support.isdisjoint(secrets.values()), constant)
