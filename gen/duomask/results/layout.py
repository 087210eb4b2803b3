"""Parameters as the words that a caller passes."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from duomask.machine.algebra import ONES
from duomask.machine.signature import Parameter, Signature, limb_widths
from duomask.results.primitives import Number

Image = dict[str, list[Number]]  # the words behind each pointer
Overlap = Mapping[str, str]  # for some inputs' pointers, the output's pointer that is the same


def count(parameter: Parameter) -> int:
    return math.prod(parameter.lengths)


def _get(words: list[Number], offset: int, width: int) -> Number:
    index, low = offset // 4, offset % 4 * 8
    both = words[index] ^ words[index + 1] << 32 if low + width > 32 else words[index]
    return (both >> low if low else both) & (1 << width) - 1


def _put(words: list[Number], offset: int, width: int, number: Number) -> None:
    index, low = offset // 4, offset % 4 * 8
    ones = (1 << width) - 1 << low
    for spilled in range(1 + (low + width > 32)):
        field = ones >> 32 * spilled & ONES
        words[index + spilled] = words[index + spilled] & ~field ^ number << low >> 32 * spilled & field


def encode(parameter: Parameter, elements: Sequence[Number], noise: Callable[[], Number]) -> Image:
    """Masks, the bits above the width, and all of an `out` are noise."""
    image = {pointer: [noise() for _ in range(parameter.words)] for pointer in parameter.pointers}
    limbs = (element >> low for element in elements for low in range(0, parameter.width, 32))
    for cell, limb in zip(parameter.cells(), limbs, strict=False):
        (pointer, offset), *second = cell.places
        mask = 0
        for place, at in second:
            mask = _get(image[place], (cell.lender or cell).places[1][1], cell.width)
            _put(image[place], at, cell.width, mask)
        _put(image[pointer], offset, cell.width, limb + mask if parameter.arithmetic else limb ^ mask)
    return image


def decode(parameter: Parameter, image: Image) -> list[Number]:
    elements = [0] * count(parameter)
    for number, cell in enumerate(parameter.cells()):
        first, *second = (_get(image[pointer], offset, cell.width) for pointer, offset in cell.places)
        limb = first - second[0] & (1 << cell.width) - 1 if parameter.arithmetic else first ^ sum(second)
        element, position = divmod(number, len(limb_widths(parameter.width)))
        elements[element] = elements[element] ^ limb << 32 * position
    return elements


def excess(parameter: Parameter, image: Image) -> Iterator[Number]:
    """The bits above the width, in each word that has some."""
    for cell in parameter.cells():
        room = cell.width + -cell.width % (8 if "unaligned" in parameter.qualifiers else 32)
        if room > cell.width:
            yield from (_get(image[pointer], offset, room) >> cell.width for pointer, offset in cell.places)


def overlaps(signature: Signature) -> Iterator[Overlap]:
    """No overlap, and then each input that the caller may pass as an output."""
    yield {}
    for read, written in signature.in_place():
        if (written.size, len(written.pointers)) == (read.size, len(read.pointers)):
            yield dict(zip(read.pointers, written.pointers, strict=True))
