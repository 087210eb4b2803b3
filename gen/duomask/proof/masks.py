"""The linear masks of whole words, at a cost that does not grow with the masks drawn before them.

A `Space` writes a mask as one int, with a bit for every variable that it has. That suits a piece, which has few. A
call may draw millions, so here the variables are divided into pages, and a word lists only the pages that it uses.
Linear algebra treats each page alike, and a loop does to one page what it did to the last, so results are remembered.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache, reduce
from itertools import compress, groupby, repeat, zip_longest
from operator import itemgetter, lshift, or_, xor
from typing import NamedTuple
from weakref import WeakValueDictionary

from duomask.proof.linear import ones_of
from duomask.proof.space import Space

_PAGE = 64 * 32  # variables
_FIRST_PAGES = 8  # that `coordinates` solves for; it only checks the others
_REMEMBERED = 1 << 13
_ZEROS = (0,) * 32


class Lanes:
    """A vector for each of 32 lanes. `lanes_of` makes equal ones one object, so they are quick to compare."""

    def __init__(self, vectors: tuple[int, ...]) -> None:
        self.vectors = vectors
        self.used = reduce(or_, vectors)

    @cached_property
    def atoms(self) -> list[int]:
        """Those that occur, in order."""
        atoms, rest = [], self.used
        while rest:
            atoms.append(rest.bit_length() - 1 >> 5)
            rest &= (1 << 32 * atoms[-1]) - 1
        return atoms[::-1]

    @cached_property
    def terms(self) -> list[Callable[[list[int]], tuple[int, ...]]]:
        """Given the lanes of all `atoms` and then a zero, these pick each lane's first term, its second, and so on."""
        starts = {atom: 32 * number for number, atom in enumerate(self.atoms)}
        by_lane = [[starts[variable >> 5] + variable % 32 for variable in ones_of(vector)] for vector in self.vectors]
        return [itemgetter(*picks) for picks in zip_longest(*by_lane, fillvalue=-1)]


_known: WeakValueDictionary[tuple[int, ...], Lanes] = WeakValueDictionary()
Column = tuple[Lanes | None, ...]  # what several words have in one page


def lanes_of(vectors: Iterable[int]) -> Lanes:
    key = tuple(vectors)
    return _known.get(key) or _known.setdefault(key, Lanes(key))


@lru_cache(_REMEMBERED)
def _one_atom(first: int) -> Lanes:
    return lanes_of(1 << first + lane for lane in range(32))


def _group_of(space: Space, variable: int) -> int:
    """The number of its related group. The masks that are not related count as one more."""
    return bisect_right(space.related, variable, key=int.bit_length)


def _page_of(space: Space, variable: int) -> int:
    """A page is named by its first variable, and never holds those of two groups."""
    group = _group_of(space, variable)
    start = space.related[group - 1].bit_length() if group else 0
    return variable - (variable - start) % _PAGE


class Masks(NamedTuple):
    """The masks of a word, with each variable named by its own lane."""

    pages: tuple[int, ...] = ()  # in order
    lanes: tuple[Lanes, ...] = ()  # for each page; never all zero

    @staticmethod
    def of(space: Space, vectors: Sequence[int]) -> "Masks":
        found = {}
        while top := max(vectors).bit_length():
            page = _page_of(space, top - 1)
            found[page] = lanes_of([vector >> page for vector in vectors])
            below = (1 << page) - 1
            vectors = [vector & below for vector in vectors]
        return Masks(tuple(reversed(found)), tuple(reversed(found.values())))

    @staticmethod
    def atom(space: Space, first: int, width: int = 32) -> "Masks":
        page = _page_of(space, first)
        lanes = _one_atom(first - page)
        return Masks((page,), (lanes if width == 32 else lanes_of(lanes.vectors[:width] + _ZEROS[width:]),))

    def vectors(self) -> tuple[int, ...]:
        """As a `Space` writes them."""
        return _joined(_ZEROS, self.lanes, self.pages)

    def by_group(self, space: Space) -> dict[int, "Masks"]:
        parts, start = {}, 0
        for group, pages in groupby(self.pages, lambda page: _group_of(space, page)):
            end = start + len(list(pages))
            parts[group], start = Masks(self.pages[start:end], self.lanes[start:end]), end
        return parts

    def by_source(self, space: Space) -> tuple["Masks", "Masks"]:
        """Its software masks, and those from the hardware."""
        if not space.hardware:
            return self, Masks()
        patterns = [space.hardware >> page & lanes.used for page, lanes in zip(*self, strict=True)]
        halves = [_halves(lanes, pattern) for lanes, pattern in zip(self.lanes, patterns, strict=True)]
        software, hardware = ([half[source] for half in halves] for source in (0, 1))
        return _present(self.pages, software), _present(self.pages, hardware)

    def overlap(self, other: "Masks") -> bool:
        """Whether they have a variable in common. Quickest if `other` is short."""
        for page, lanes in zip(*other, strict=True):
            at = bisect_right(self.pages, page) - 1
            if at >= 0 and self.pages[at] == page and self.lanes[at].used & lanes.used:
                return True
        return False

    def has_any_of(self, vector: int) -> bool:
        return any(lanes.used & vector >> page for page, lanes in zip(*self, strict=True))

    def masked_lanes(self) -> Sequence[int]:
        """Not zero where a lane has a mask."""
        if self.lanes and all(self.lanes[-1].vectors):
            return self.lanes[-1].vectors
        return list(map(any, zip(_ZEROS, *(lanes.vectors for lanes in set(self.lanes)), strict=True)))


@lru_cache(_REMEMBERED)
def _halves(lanes: Lanes, pattern: int) -> Column:
    """Without the variables in `pattern`, and with only those."""
    parts = (pattern ^ lanes.used, pattern)
    return tuple(lanes_of(vector & part for vector in lanes.vectors) if part else None for part in parts)


def _present(pages: Iterable[int], lanes: Sequence[Lanes | None]) -> Masks:
    return Masks(tuple(compress(pages, lanes)), tuple(filter(None, lanes)))


def _joined(vectors: Iterable[int], parts: Iterable[Lanes | None], shifts: Iterable[int]) -> tuple[int, ...]:
    for lanes, shift in zip(parts, shifts, strict=True):
        if lanes:
            vectors = tuple(map(or_, vectors, map(lshift, lanes.vectors, repeat(shift))))
    return tuple(vectors)


def _columns(words: Sequence[Masks]) -> tuple[list[int], list[Column]]:
    """All their pages in order, and what they have in each."""
    if len(layouts := {word.pages for word in words}) == 1:  # as in any piece, which has one page
        return list(layouts.pop()), list(zip(*[word.lanes for word in words], strict=True))
    pages = sorted(set().union(*layouts))
    return pages, list(zip(*[map(dict(zip(*word, strict=True)).get, pages) for word in words], strict=True))


def substitute(formula: Lanes, words: Sequence[Masks]) -> Masks:
    """`formula`, with these words for its atoms."""
    pages, columns = _columns(words)
    return _present(pages, list(map(_substituted, repeat(formula), columns)))


@lru_cache(_REMEMBERED)
def _substituted(formula: Lanes, column: Column) -> Lanes | None:
    rows: list[int] = []
    for lanes in column:
        rows += lanes.vectors if lanes else _ZEROS
    rows.append(0)
    total: tuple[int, ...] = _ZEROS
    for pick in formula.terms:
        total = pick(rows) if total is _ZEROS else tuple(map(xor, total, pick(rows)))
    return lanes_of(total) if any(total) else None


def coordinates(words: Sequence[Masks]) -> tuple[Lanes, ...]:
    """Lane i of word w is variable 32w + i if it is independent of the lanes before it, and else a sum of those."""
    # A sum of lanes is zero if it is in every page, so a page that repeats another adds nothing. Nor does one in which
    # the sums found so far hold: what is independent in some pages is independent in all of them together.
    columns, count = tuple(dict.fromkeys(_columns(words)[1])), _FIRST_PAGES
    while not _hold(found := _solved(len(words), columns[-count:]), columns[:-count]):
        count *= 2
    return found


def are_entangled(space: Space, words: Sequence[Masks]) -> bool:
    """Whether the sums of lanes that have only related masks have those of two groups: see `Space.untrusted_below`."""
    limit = space.related_bits
    related = {page for word in words for page in word.pages[: bisect_right(word.pages, limit - 1)]}
    if not related or _group_of(space, min(related)) == _group_of(space, max(related)):
        return False
    cuts = [bisect_right(word.pages, limit - 1) for word in words]
    sums = coordinates([Masks(word.pages[cut:], word.lanes[cut:]) for word, cut in zip(words, cuts, strict=True)])
    showing = set()
    for page, column in zip(*_columns(words), strict=True):
        if page < limit and (group := _group_of(space, page)) not in showing and not _hold(sums, [column]):
            showing.add(group)
            if len(showing) > 1:
                return True
    return False


def cancel_together(software: Sequence[Masks], hardware: Sequence[Masks]) -> bool:
    """Whether each sum of lanes that has no software mask has none from the hardware either."""
    return _hold(coordinates(software), _columns(hardware)[1])


def _hold(sums: tuple[Lanes, ...], columns: Sequence[Column]) -> bool:
    """Whether each lane is the sum that `coordinates` gave for it, in these pages too."""
    return not columns or all(
        _substituted(formula, tuple([column[atom] for atom in formula.atoms])) is column[number]
        for number, formula in enumerate(sums)
        if formula is not _one_atom(32 * number)
        for column in columns
    )


@lru_cache(_REMEMBERED)
def _solved(count: int, columns: tuple[Column, ...]) -> tuple[Lanes, ...]:
    """Gaussian elimination. The low bits of a row say which lanes it is the sum of, and its masks are above them."""
    shifts = [low := 32 * count]
    for column in columns:
        shifts.append(shifts[-1] + max(lanes.used.bit_length() for lanes in column if lanes))
    pivots = [0] * (shifts.pop() + 1)  # by leading bit
    result = []
    for number in range(count):
        alone = _one_atom(32 * number)
        sums = list(alone.vectors)
        for lane, row in enumerate(_joined(sums, [column[number] for column in columns], shifts)):
            while pivot := pivots[top := row.bit_length()]:
                row ^= pivot
            if top > low:
                pivots[top] = row
            else:
                sums[lane] ^= row
        result.append(lanes_of(sums))
    return tuple(result)


class Span:
    """Tells whether lanes are independent of all those before them. Masks below `first`, a page, count as zero."""

    def __init__(self, first: int) -> None:
        self._first = first
        self._pivots: dict[int, tuple[Masks, int] | dict[int, int]] = {}  # by leading variable

    def add(self, masks: Masks, lane: int) -> bool:
        if masks.pages and masks.pages[-1] >= self._first and (top := masks.lanes[-1].vectors[lane]):
            # Most lanes lead with a variable of their own. They are kept as they are, and spelled out only if needed.
            lane_of = masks, lane
            if self._pivots.setdefault(masks.pages[-1] + top.bit_length(), lane_of) is lane_of:
                return True
        row = self._row(masks, lane)
        while row:
            top = max(row)
            pivot = self._pivots.setdefault(top + row[top].bit_length(), row)
            if pivot is row:
                return True
            for page, vector in (pivot if isinstance(pivot, dict) else self._row(*pivot)).items():
                if rest := row.pop(page, 0) ^ vector:
                    row[page] = rest
        return False

    def _row(self, masks: Masks, lane: int) -> dict[int, int]:
        vectors = ((page, lanes.vectors[lane]) for page, lanes in zip(*masks, strict=True))
        return {page: vector for page, vector in vectors if vector and page >= self._first}
