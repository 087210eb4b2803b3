"""An order of the variables that keeps the BDD of an adder small."""

from collections.abc import Iterable

from duomask.proof.forms import BitForm

VariableOrder = tuple[tuple[int, int], ...]  # each variable's kind (mask, secret or public) and index


def by_lane(forms: Iterable[BitForm], kinds: list[list[int]]) -> VariableOrder:
    """Carries only travel up, so the variables of each lane go together. `kinds` lists them, data `apart_from_masks`.

    Lanes are relative and wrap around, so the order starts after the widest gap.
    """
    offsets = _alignment(forms)
    lanes = [[(variable + offsets.get(variable >> 5, 0)) % 32 for variable in some] for some in kinds]
    used = sorted({lane for some in lanes for lane in some}) or [0]
    top = max(zip(used, [*used[1:], used[0] + 32], strict=True), key=lambda gap: gap[1] - gap[0])[0]
    ranked = [((top - lane) % 32, kind, index) for kind, some in enumerate(lanes) for index, lane in enumerate(some)]
    return tuple([(kind, index) for _, kind, index in sorted(ranked)])


def apart_from_masks(variable: int) -> int:
    """A number for a data variable that no mask has, in the same lane."""
    return variable % 32 - 32 * (1 + variable // 32)


def _alignment(forms: Iterable[BitForm]) -> dict[int, int]:
    """How far to turn each atom, so that variables which are XORed together share a lane, as in ror(x, 8) + y."""
    groups = []
    for form in forms:
        group, mask = list(map(apart_from_masks, sorted(form.data))), form.mask
        while mask:  # the highest variable of each atom
            group.append(mask.bit_length() - 1)
            mask &= (1 << (group[-1] & ~31)) - 1
        groups.append(group)
    offsets: dict[int, int] = {}
    for group in sorted(filter(None, groups), key=len, reverse=True):
        lane = next((v + offsets[v >> 5] for v in group if v >> 5 in offsets), group[-1])
        for variable in group:
            offsets.setdefault(variable >> 5, lane - variable)
    # With more atoms than lanes, most of them name carries, which belong to the lanes that they are in.
    return offsets if len(offsets) <= 32 else {}
