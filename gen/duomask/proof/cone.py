"""One bit as a small circuit over few variables. Many bits share a circuit, so each is decided once."""

from contextlib import suppress
from fractions import Fraction
from functools import cache, lru_cache, reduce
from operator import and_, xor
from random import Random
from typing import NamedTuple

from duomask.proof import bdd
from duomask.proof.forms import SECRET, Bit, BitForm
from duomask.proof.linear import Basis, ones_of
from duomask.proof.variable_order import VariableOrder, apart_from_masks, by_lane


class ConeGate(NamedTuple):
    """The XOR of some variables of each kind, and of products of earlier gates."""

    masks: int
    secrets: int
    publics: int
    products: tuple[tuple[int, int], ...]  # twice a gate's index, plus 1 if inverted
    order: VariableOrder = ()  # in the last gate, if it matters


Cone = tuple[ConeGate, ...]  # the last gate is the bit
_MAX_VARIABLES = 512
_SMALL_CONE = 32  # gates; the order of the variables hardly matters below this


def extract(forms: dict[Bit, BitForm], untrusted: int) -> tuple[Cone, list[int]]:
    """A gate for each form, which must follow its factors; and the masks that each of the cone's masks is the XOR of.

    Independent sums of uniform masks are uniform, so each is one variable. Masks below `untrusted` count as secrets.
    """
    numbers = {bit: 2 * index for index, bit in enumerate(forms)}
    masks, secrets, publics = Basis(), Basis(), Basis()
    places: dict[int, int] = {}  # of the data variables in a vector, above the untrusted masks
    gates = []
    for form in forms.values():
        secret, public = form.mask & (1 << untrusted) - 1, 0
        for variable in form.data:
            place = 1 << places.setdefault(variable, untrusted + len(places))
            if variable & SECRET:
                secret |= place
            else:
                public |= place
        linear = masks.express(form.mask >> untrusted), secrets.express(secret), publics.express(public)
        products = [(numbers[a & ~1] | a & 1, numbers[b & ~1] | b & 1) for a, b in sorted(form.products)]
        gates.append(ConeGate(*linear, tuple(products)))
    if len(gates) > _SMALL_CONE:  # a sum is ordered as its highest variable
        data = [*range(untrusted), *map(apart_from_masks, places)]
        highest = [[untrusted + member.bit_length() - 1 for member in masks.members]]
        highest += [[data[member.bit_length() - 1] for member in basis.members] for basis in (secrets, publics)]
        gates[-1] = gates[-1]._replace(order=by_lane(forms.values(), highest))
    return tuple(gates), masks.members


def _function(cone: Cone) -> tuple[bdd.Diagram, list[dict[int, int]]]:
    """The cone's BDD, and the variables for its masks, secrets and publics. By default, they go as they appear."""
    appearing = ((kind, index) for gate in cone for kind, some in enumerate(gate[:3]) for index in ones_of(some))
    order = cone[-1].order or tuple(dict.fromkeys(appearing))
    if len(order) > _MAX_VARIABLES:
        raise bdd.TooLarge
    numbers: list[dict[int, int]] = [{}, {}, {}]
    for count, (kind, index) in enumerate(order):
        numbers[kind][index] = _MAX_VARIABLES - 1 - count
    values: list[bdd.Diagram] = []
    zero = bdd.constant(False)

    def factor(number: int) -> bdd.Diagram:
        return ~values[number >> 1] if number & 1 else values[number >> 1]

    for gate in cone:
        value = zero
        for known, variables in zip(numbers, gate[:3], strict=True):
            for index in ones_of(variables):
                value ^= bdd.variable(known[index])
        for left, right in gate.products:
            value = bdd.combine(xor, value, bdd.combine(and_, factor(left), factor(right)))
        values.append(value)
    return values[-1], numbers


@lru_cache(maxsize=1 << 17)
def is_safe(cone: Cone) -> bool | None:
    """Whether the probability of a 1 is the same for all secrets. None if that cannot be computed."""
    order = cone[-1].order
    for attempt in dict.fromkeys([order, order[::-1]]):  # some carry networks fit only from the other end
        with suppress(bdd.TooLarge):
            function, (masks, secrets, publics) = _function((*cone[:-1], cone[-1]._replace(order=attempt)))
            return bdd.distinguish(function, masks.values(), secrets.values(), publics.values()) is None
    return None


def probability(cone: Cone) -> Fraction:
    """The probability of a 1, for a cone of masks alone."""
    return Fraction(_function(cone)[0].sat_count(_MAX_VARIABLES), 1 << _MAX_VARIABLES)


def _mixes_masks_with_data(cone: Cone) -> bool:
    """True if trial values show that the data change what the masks do. That is far quicker than a BDD."""
    total = 0
    for kinds in ((), (0,), (1, 2), (0, 1, 2)):  # that are not zero: none, the masks, the data, and both
        values: list[int] = []
        for gate in cone:
            terms = [_trials(kind, index) for kind in kinds for index in ones_of(gate[:3][kind])]
            terms += [(values[a >> 1] ^ -(a & 1)) & (values[b >> 1] ^ -(b & 1)) for a, b in gate.products]
            values.append(reduce(xor, terms, 0))
        total ^= values[-1]
    return total != 0


@cache
def _trials(kind: int, index: int) -> int:
    """A variable's values, one in each bit."""
    return Random(3 * index + kind).getrandbits(256)


class Separated(NamedTuple):
    masks: int
    secret: bool
    constant: int | None  # the part without masks, if it is always the same


@lru_cache(maxsize=1 << 17)
def separate(cone: Cone) -> Separated | None:
    """If the bit is a function of data, XORed with some masks: which masks, and what kind of function."""
    if len(cone) > _SMALL_CONE and _mixes_masks_with_data(cone):
        return None
    with suppress(bdd.TooLarge):
        function, (masks, secrets, _) = _function(cone)
        linear = 0
        for index, number in masks.items():
            flips = bdd.derivative(function, number)
            if flips.valid():
                function ^= bdd.variable(number)
                linear |= 1 << index
            elif flips.satisfiable():
                return None
        constant = 1 if function.valid() else None if function.satisfiable() else 0
        return Separated(linear, bdd.depends_on(function, secrets.values()), constant)
    return None
