"""What an exported function may assume of its inputs, as symbolic words."""

from collections.abc import Callable, Iterable

from duomask.machine.signature import Cell, Parameter, Signature, limb_widths
from duomask.machine.trace import DRAWN, Place
from duomask.proof.flat import Flat, Travelling, codes_of_atom, linear_masks, unflatten
from duomask.proof.forms import turn_mask
from duomask.proof.masks import Masks, Span
from duomask.proof.space import Space
from duomask.proof.words import Word, Words, constant


class Inputs:
    """Each secret parameter has uniform masks. Unless it is `independent`, they may be related to any other's.

    `fix` replaces a limb's data by a number, and `alias` gives all related parameters the same masks. Both serve
    witnesses.
    """

    def __init__(self, signature: Signature, fix: Callable[[Place], int] | None = None, alias: bool = False) -> None:
        self.space = Space()
        self.data_atoms: dict[int, Place] = {}  # which limb each data atom stands for, by the place of its share 0
        self.widths = sorted({32, *(width for p in signature.parameters for width in limb_widths(p.width))})
        self._fix = fix
        self._cells: dict[Place, tuple[Parameter, Cell]] = {}
        self._masks: dict[Place, int] = {}
        self._contents: dict[Place, Flat] = {}
        related = []
        for parameter in signature.parameters:
            cells = parameter.cells() if parameter.is_read else []
            self._cells.update((place, (parameter, cell)) for cell in cells for place in cell.places)
            if cells and parameter.secret and "independent" not in parameter.qualifiers:
                related.append([cell.places[0] for cell in cells])
        shared = self.space.related_atoms(max(map(len, related))) if alias and related else []
        for places in related:
            self._masks.update(zip(places, shared or self.space.related_atoms(len(places)), strict=False))

    def __getitem__(self, place: Place) -> Word:
        return unflatten(self.space, self.flat(place))

    def has_used(self, parameter: Parameter) -> bool:
        return any(place in self._contents for cell in parameter.cells() for place in cell.places)

    def flat(self, place: Place) -> Flat:
        """Atoms are made on first use, which keeps vectors short and recent masks in their leading bits."""
        if place not in self._contents:
            if place[0] == DRAWN:
                self._contents[place] = Flat(Masks.atom(self.space, self.space.mask_atom()), constant(0))
            else:
                self._fill(*self._cells[place])
        return self._contents[place]

    def _fill(self, parameter: Parameter, cell: Cell) -> None:
        space, first, width = self.space, cell.places[0], cell.width
        if self._fix:
            data = constant(self._fix(first))
        else:
            variable = space.data_atom(parameter.is_sensitive)
            self.data_atoms[variable >> 5] = first
            data = codes_of_atom(variable)
        shares = [Flat(Masks(), data)]
        if parameter.secret:
            owner = (cell.lender or cell).places[0]
            if owner not in self._masks:
                self._masks[owner] = space.mask_atom()
            atom = self._masks[owner]
            space.given |= 0xFFFF_FFFF << atom
            masks = Masks.atom(space, atom, width)
            shares = [Flat(masks, data, width * parameter.arithmetic), Flat(masks, constant(0))]
        for place, share in zip(cell.places, shares, strict=True):
            padding = constant(0) if self._fix else codes_of_atom(space.data_atom(secret=False))
            self._contents[place] = share._replace(data=share.data[:width] + padding[width:])


class UniformMasks:
    """Collects the masks of an output.

    They must be uniform together, even to someone who knows the related inputs' masks and the hardware's.
    """

    def __init__(self, space: Space) -> None:
        self._space, self._span = space, Span(space.related_bits)

    def are_triangular(self, words: Iterable[Word]) -> bool:
        """For masks that are not linear, as carries make them: each bit has a mask that none before it has.

        Any order of the words proves it. One that was computed from another has the newer masks, so it goes later.
        """
        space, seen = self._space, self._space.hardware
        nodes = [[space.nodes[bit >> 1] for bit in word] for word in words]
        for word in sorted(nodes, key=lambda word: max(node.mask.bit_length() for node in word)):
            for lane, node in enumerate(word):
                mask, inner = turn_mask(node.mask, lane), turn_mask(node.inner, lane)
                if not (mask & ~(seen | inner)) >> space.related_bits:
                    return False
                seen |= mask | inner
        return True

    def add(self, word: Travelling, width: int) -> bool:
        """Whether its low lanes are linear, or a linear mask plus data, and uniform given those added before."""
        if isinstance(word, Flat):
            masks, is_linear = word.masks, True
        else:
            word = unflatten(self._space, word)
            masks, is_linear = linear_masks(self._space, word), Words(self._space).is_linear(word[:width])
        masks, _ = masks.by_source(self._space)
        return sum(self._span.add(masks, lane) for lane in range(width)) == width and is_linear
