"""The instructions of a window: save the live data, clear, let interrupts in, and load the data again."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from duomask.backend.conflicts import ConflictTest
from duomask.backend.dialects import BLANK_SLOT, MASK_SLOT, Dialect
from duomask.backend.emitter import Emitter, Snapshot
from duomask.backend.routines import LoopFacts
from duomask.backend.slots import waiting_cycles
from duomask.backend.windows.occupancy import Occupancy, Registers
from duomask.backend.windows.placement import Price, WindowSite
from duomask.machine.isa import Instruction, Label, Line, Role
from duomask.machine.leakage import Level

SAVED = "<saved>"  # the symbol for the slots of the windows, until the others have made room
_ACCESSES_PER_CLEAR = 4  # a guess, since the order is worked out only for the windows that are chosen
_ACCESS_BYTES = 3
_GROUPING = Price(before=4, after=10, size=32)  # what `grouped` adds


class Needs(NamedTuple):
    """What a window must do with the registers at one place."""

    dirty: Registers
    spare: int  # for the caller's mask. It may be one of the dirty ones
    stored: list[int]
    copies: Mapping[int, Instruction]  # the other live ones, which can be loaded from where they are already


class WindowWriter:
    def __init__(self, dialect: Dialect, conflicts: ConflictTest, level: Level) -> None:
        self._dialect, self._conflicts, self._level = dialect, conflicts, level
        self._bare_price = cache(self._price_of_clearing)

    def needs(self, place: Occupancy) -> Needs:
        dialect = self._dialect
        spare = dialect.unallocated or min(place.dirty or dialect.isa.arguments, key=lambda r: (r in place.live, r))
        lost = place.dirty | {spare}
        live = sorted(place.live & lost & {*dialect.registers})
        copies = {r: place.copies[r] for r in live if r in place.copies and place.copies[r].src[0] not in lost}
        return Needs(place.dirty, spare, [register for register in live if register not in copies], copies)

    def price(self, needs: Needs, in_groups: bool = False) -> Price:
        bare, stores = self._bare_price(needs.dirty, needs.spare), len(needs.stored)
        loads = stores + len(needs.copies)
        moving = Price(
            stores + stores // _ACCESSES_PER_CLEAR,
            loads + loads // _ACCESSES_PER_CLEAR + bool(loads) * max(1, self._dialect.load_lead - 1),
            _ACCESS_BYTES * (stores + loads),
        )
        return Price(*map(sum, zip(bare, moving, *[_GROUPING] * in_groups, strict=True)))

    def _price_of_clearing(self, dirty: Registers, spare: int) -> Price:
        dialect = self._dialect
        lines = self._opening(dirty, spare)
        opening = next(at for at, line in enumerate(lines) if line.opcode.operation == "restore_mask")
        before = waiting_cycles(lines[: opening + 1], dialect)
        return Price(before, waiting_cycles(lines, dialect) - before, sum(map(dialect.isa.size, lines)))

    def window(self, needs: Needs, snapshot: Snapshot | None) -> list[Line]:
        """With a `snapshot` of the values, fewer clears are needed."""
        dialect, code = self._dialect, Emitter(self._dialect, self._conflicts, self._level)
        if snapshot:
            code.registers, code.latches = list(snapshot.registers), snapshot.latches
        values, uncleared = list(code.registers), set(needs.dirty)
        stores = {register: self._save(register, slot, Role.SPILL) for slot, register in enumerate(needs.stored)}
        unsaved = set(stores)
        for register in _least_clashing(needs.stored, lambda register: code.store_clashes(values[register])):
            # Clearing a register, which is due anyway, also clears the operand latches.
            for done in sorted(uncleared - unsaved - {needs.spare})[:1]:
                clear = dialect.clear_register(done)
                if not dialect.cleared_by(clear).isdisjoint(code.store_clashes(values[register])):
                    code.emit(clear, [None])
                    uncleared.remove(done)
            code.emit(stores[register])
            unsaved.remove(register)
        code.lines += self._opening(uncleared, needs.spare)
        code.registers, code.latches = [None] * len(values), code.public_latches
        sources = {**stores, **needs.copies}
        for register in _least_clashing(sorted(sources), lambda register: code.load_clashes(values[register])):
            code.emit(self._reload(register, sources[register], Role.SPILL), [values[register]])
        return code.lines

    def _opening(self, dirty: Collection[int], spare: int) -> list[Instruction]:
        """Clear, and let interrupts in for an instant. Other registers and the flags stay as they are."""
        dialect, level, others = self._dialect, self._level, sorted({*dirty} - {spare})
        pairs = [(r, r + 1) for r in others if dialect.paired and r % 2 == 0 and r + 1 in others]
        singles = [r for r in others if not any(r in pair for pair in pairs)]
        lines = list(map(dialect.clear_pair, pairs))
        # The clears of `cleanse` also serve the latches. Two are enough for that, and the others can be cheaper.
        moves = [replace(dialect.move(r, dialect.public), role=Role.CLEAR) for r in singles[2:]]
        lines += [dialect.clear_register(m.dst[0]) if dialect.passage_of(m).exposing else m for m in moves]
        lines += dialect.cleanse({*singles[:2], *{spare} & {*dirty}}, spare, MASK_SLOT, level)
        lines += [dialect.restore_mask(spare), *dialect.hold_again()]
        return lines + (dialect.cleanse((), spare, BLANK_SLOT, level) if level >= Level.PIPELINE else [])

    def _save(self, register: int, slot: int, role: Role) -> Instruction:
        dialect = self._dialect
        return replace(dialect.store(register, dialect.sp, 4 * (dialect.first_slot + slot), role), label=SAVED)

    def _reload(self, register: int, access: Instruction, role: Role) -> Instruction:
        return replace(self._dialect.load(register, access.src[0], access.imm or 0, role), label=access.label)

    def grouped(
        self, top: Label, loop: LoopFacts, site: WindowSite, window: list[Line], slot: int
    ) -> tuple[list[Line], list[Line]]:
        """What goes before a loop and after its last branch, so that `window` comes before each group of turns.

        The loop's own counter counts the turns of a group, so a turn takes no longer. `slot` counts the groups.
        """
        dialect, again = self._dialect, top.name + "_group"
        groups = -(-loop.turns // site.every)
        first = loop.turns - site.every * (groups - 1)
        # Where the spare register is in use, the core has flags, and the counter is free again once it has set them.
        tested = dialect.unallocated or loop.counter
        save = self._save(tested, slot, Role.CONTROL)
        before: list[Line] = [*dialect.constant(tested, groups), save]
        before += dialect.constant(loop.counter, first + site.skips_first)
        if site.skips_first:  # always taken
            before += [dialect.count_down(loop.counter), dialect.repeat(loop.counter, top.name)]
        after: list[Line] = [self._reload(tested, save, Role.CONTROL), dialect.count_down(tested), replace(save)]
        after += dialect.restart(tested, loop.counter, site.every, again)
        return [*before, Label(again), *window], after


def _least_clashing(registers: list[int], clashes: Callable[[int], set[str]]) -> Iterator[int]:
    """Each is chosen only when it is asked for, since `clashes` depends on what has been emitted by then."""
    pending = list(registers)
    while pending:
        clean = (register for register in pending if not clashes(register))
        register = next(clean, None)
        if register is None:
            register = min(pending, key=lambda register: len(clashes(register)))
        pending.remove(register)
        yield register
