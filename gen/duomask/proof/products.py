"""Products of masked words, and sums of them. They are followed as whole words, since their bits are far too large.

Such a word is *opaque*. Its bits only stand for it: they show which masks and whether secrets went into it, and no rule
about bits may be used on them. Two things are known of it exactly.

*What it is a function of.* A product is one of its factors, and a sum is one of its terms. `are_hidden` needs no more.

*Its value as a polynomial modulo 2^32.* With a = x + m and b = y + n, the sum z + ab - an + mn - mb is z + xy. Once all
products with a mask in them have cancelled like that, the sum is an ordinary word again.
"""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from duomask.proof.forms import whole_atoms
from duomask.proof.space import Opaque, Space
from duomask.proof.sums import Sums, Terms
from duomask.proof.word_rule import has_own_masks
from duomask.proof.words import Undecidable, Word, Words, constant

_K = TypeVar("_K")
_MODULUS = 1 << 32
_Factor = tuple[Word, bool]  # a masked word; or if True, what is left of that word without its masked terms
_Polynomial = dict[frozenset[_Factor] | _Factor, int]  # the set is the two factors of a product, or the one of a square
_HINT = "add the products up until their masks cancel, within one gadget"


def multiply(words: Words, a: Word, b: Word) -> Word:
    words.meetings.append((a, b))  # inside the multiplier
    return _new(words, (a, b), Opaque(factors=(a, b)))


def add(words: Words, a: Word, b: Word, sign: int) -> Word:
    """a + sign * b, where one of them is opaque."""
    space = words.space
    terms = _combined(_terms(space, a), _terms(space, b), sign)
    polynomial = _combined(_polynomial(space, a), _polynomial(space, b), sign)
    mask = _plain_mask(space, polynomial)
    if mask is None:
        total = _new(words, (a, b), Opaque(terms=terms))
        space.polynomials[total] = polynomial
        return total
    # No mask changes the rest. It gets a name, as any function of data may.
    total = words.masked_sum(words.data(words.is_secret(a + b)), mask)
    space.finished[total] = terms
    return total


def lost(space: Space) -> Word:
    """An opaque word of another space. Nothing is known of it here."""
    words = Words(space)
    return _new(words, (words.fresh(), words.data(secret=True)), Opaque())


def unfinished() -> Undecidable:
    return Undecidable("a product of shares is used before its masks have cancelled", _HINT)


def are_hidden(words: Words, given: Iterable[Word]) -> bool:
    """True is a proof that these words, taken together, are independent of the secrets."""
    space, given = words.space, list(given)
    if any(space.opaque.get(word) == Opaque() for word in given):
        return False
    if _are_hidden(words, [_terms(space, word) for word in given]):
        return True
    # The bits of a finished sum no longer show how it follows from the one before.
    as_sums = [space.finished.get(word) or _terms(space, word) for word in given]
    return any(word in space.finished for word in given) and _are_hidden(words, as_sums)


def _are_hidden(words: Words, sums: list[Terms]) -> bool:
    """A sum with an odd multiple of a uniform word, on which no other term depends, is uniform whatever the others are.

    So it is dropped, once a multiple of it has taken that word out of the other sums. That can be undone, and loses
    nothing. Where none is left to drop, the sums are a function of their terms, and products of their factors.
    """
    space = words.space
    while True:
        masks = {term: whole_atoms(words.masks_in(term)) for terms in sums for term in terms}
        used = repeated = 0
        for atoms in masks.values():
            used, repeated = used | atoms, repeated | used & atoms
        if used & space.hardware or space.groups_in(used).bit_count() > 1:
            return False  # those masks may be related in any way
        if not any(map(words.is_secret, masks)):
            return True
        alone = {term for term, atoms in masks.items() if term not in space.opaque and not atoms & repeated}
        odd = ((terms, term) for terms in sums for term, times in terms.items() if times % 2 and term in alone)
        if found := next((pair for pair in odd if has_own_masks(space, pair[1])), None):
            dropped, uniform = found
            inverse = pow(dropped[uniform], -1, _MODULUS)
            sums = [_combined(terms, dropped, -inverse * terms.get(uniform, 0)) for terms in sums]
        elif any(term in space.opaque for term in masks):
            sums = [{part: 1} for term in masks for part in space.opaque.get(term, Opaque((term,))).factors]
        else:
            return False


def _new(words: Words, sources: tuple[Word, Word], known: Opaque) -> Word:
    space, both = words.space, sources[0] + sources[1]
    word = (space.and_(space.data_bit(words.is_secret(both)), space.bit(whole_atoms(words.masks_in(both)))),) * 32
    space.opaque[word] = known
    return word


def _terms(space: Space, word: Word) -> Terms:
    known = space.opaque.get(word)
    if known == Opaque():
        raise unfinished()
    return {word: 1} if known is None or known.terms is None else known.terms


def _combined(a: dict[_K, int], b: dict[_K, int], times: int) -> dict[_K, int]:
    """a + times * b"""
    total = Counter(a)
    for key, factor in b.items():
        total[key] += times * factor
    return {key: factor % _MODULUS for key, factor in total.items() if factor % _MODULUS}


def _polynomial(space: Space, word: Word) -> _Polynomial:
    """Without what no mask changes."""
    if word not in space.opaque:
        return {factor: times for factor, times in _factors(space, word).items() if not factor[1]}
    if word not in space.polynomials:
        product: Counter[frozenset[_Factor] | _Factor] = Counter()
        a, b = (_factors(space, factor) for factor in space.opaque[word].factors)
        for (x, i), (y, j) in ((left, right) for left in a.items() for right in b.items()):
            product[frozenset((x, y))] += 0 if x[1] and y[1] else i * j
        space.polynomials[word] = _combined({}, product, 1)
    return space.polynomials[word]


def _factors(space: Space, word: Word) -> dict[_Factor, int]:
    """The word as a sum. It is remembered, so that what is left of it always means the same."""
    if word not in space.polynomials:
        terms = Sums(space).terms(word)
        rest = {} if terms == {word: 1} else {(word, True): 1}
        space.polynomials[word] = {(term, False): times for term, times in terms.items()} | rest
    return space.polynomials[word]


def _plain_mask(space: Space, polynomial: _Polynomial) -> Word | None:
    """If all that is left is one word of linear masks, or nothing."""
    if not polynomial:
        return constant(0)
    (key, times), *others = polynomial.items()
    if others or times != 1 or isinstance(key, frozenset):
        return None
    return key[0] if all(bit == space.bit(space.nodes[bit >> 1].mask) for bit in key[0]) else None
