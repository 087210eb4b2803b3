"""Register allocation, done on the fly: it chooses registers and slots, spills, reloads, and rearranges values."""

import copy
from collections.abc import Collection, Sequence
from itertools import count
from typing import NamedTuple

from duomask.backend.dialects import BLANK_SLOT
from duomask.backend.emitter import Emitter
from duomask.errors import Position
from duomask.ir import FRAME, Value
from duomask.machine.algebra import signed
from duomask.machine.isa import Form, Instruction, Role

ARGUMENTS = "<arguments>"  # the symbol for arguments that the caller put on the stack

# Costs, in cycles. A fraction is for something that only may happen.
REGISTER_COST = 4  # to save one, clear it twice and restore it
_CLEAR, _MOVE, _RELOAD, _SHELTER = 1, 1, 2, 4  # the last takes a value from one slot to another
_FIRST_PRESERVED, _FIRST_SCRATCH = 1.75, 0.75  # once in a call, for one more register. Later code may take it anyway
_EVICTION = 6.0  # a spill, a reload and their clears: more than any other reason to avoid a register
_URGENCY = 1000  # divided by the distance to the victim's next use, so that the furthest goes first
_SAVED_DISCOUNT = 1.5  # a victim that needs no store counts as this many times as far away
_HINT_GAIN, _PAIR_HINT_GAIN = 0.9, 1.9  # the moves that a hint saves, yet too little to pay for as many clears
_PUBLIC_GAIN = 0.2  # a control value in a register that takes no data leaves another one for data
_MATE_GAIN = 3  # a share beside its mate: no pair has to be put together
_SPLIT_PAIR = 0.5  # a lone value in a free pair, which shares may need
_UNCLEARABLE = 10_000  # a result conflicts with the operand that it overwrites
_MISPLACED = 400.0  # for a share outside its pair: more than evicting anything that is not about to be used

Mates = dict[Value, tuple[Value, int]]  # the other half of a register pair, and which half this is


class Home(NamedTuple):
    number: int
    is_slot: bool = False


class Policy(NamedTuple):
    registers: tuple[int, ...]
    in_place: bool  # a result may take the register of an operand


class Allocator:
    def __init__(self, code: Emitter, first_slot: int, policy: Policy, mates: Mates, table: range = range(0)) -> None:
        self.code, self.dialect = code, code.dialect
        self.usable, self.in_place = policy
        self.for_data = [register for register in self.usable if register not in self.dialect.control_only]
        self.first_slot = first_slot  # those below belong to callees,
        self.table = table  # but for those of the table of masks
        self.next_use: dict[Value, float] = {}  # of every live value
        self.now = 0
        self.runs = 1  # how often the current code runs in one call
        self.origin: Position | None = None
        self.hints: dict[Value, Home] = {}
        self.mates = mates
        self._slots_of: dict[Value, tuple[int, ...]] = {}  # those that it was ever put in

    def fork(self) -> "Allocator":
        other = copy.copy(self)
        other.code, other.next_use = self.code.fork(), dict(self.next_use)
        other.hints, other._slots_of, other.code.snapshots = dict(self.hints), dict(self._slots_of), {}
        return other

    # Where things are

    def register_of(self, value: Value) -> int | None:
        if value.literal == 0 and self.dialect.isa.zero is not None:
            return self.dialect.isa.zero
        return self.code.registers.index(value) if value in self.code.registers else None

    def slot_of(self, value: Value) -> int | None:
        """The highest, which is the routine's own if any is."""
        return max((slot for slot in self._slots_of.get(value, ()) if self.code.slots[slot] is value), default=None)

    def home_of(self, value: Value) -> Home | None:
        register, slot = self.register_of(value), self.slot_of(value)
        return Home(register) if register in self.usable else None if slot is None else Home(slot, True)

    def declare(self, value: Value | None, home: Home) -> None:
        if not home.is_slot:
            self.code.registers[home.number] = value
            return
        self.code.slots[home.number] = value
        if value:
            self._slots_of[value] = (*self._slots_of.get(value, ()), home.number)

    def is_free(self, register: int) -> bool:
        value = self.code.registers[register]
        return value not in self.next_use or self.code.registers.count(value) > 1

    # Choosing

    def _taking_cost(self, register: int) -> float:
        value = self.code.registers[register]
        if value is None or self.is_free(register):
            first_use = _FIRST_PRESERVED if register in self.dialect.isa.preserved else _FIRST_SCRATCH
            return 0 if register in self.code.written else first_use / (self.runs + 1)
        discount = _SAVED_DISCOUNT if self._is_at_hand(value) else 1
        return _EVICTION + _URGENCY / ((self.next_use[value] - self.now + 2) * discount)

    def _is_at_hand(self, value: Value) -> bool:
        """Without its register: it is in a slot, or is a constant that is no slower to build than to spill."""
        if value.constant is None or (self.dialect.has_two_addresses and len(self._materialise(0, value)) > _SHELTER):
            return self.slot_of(value) is not None
        return True

    def _placement_cost(self, register: int, value: Value) -> float:
        cost = -_HINT_GAIN * self._is_hinted(register, value) - _PUBLIC_GAIN * (register not in self.for_data)
        if value in self.mates:
            mate, half = self.mates[value]
            if register % 2 != half or register ^ 1 not in self.for_data:
                return cost + _MISPLACED
            if self.code.registers[register ^ 1] is mate:
                return cost - _MATE_GAIN
            if self._is_in_its_half(mate):
                return cost + _MISPLACED / 2
            return cost + (0 if self.is_free(register ^ 1) else self._taking_cost(register ^ 1))
        if self.dialect.paired:
            cost += _SPLIT_PAIR * (register ^ 1 in self.usable and self.is_free(register ^ 1))
        return cost

    def _is_hinted(self, register: int, value: Value) -> bool:
        return self.hints.get(value) == (register, False)

    def _is_in_its_half(self, value: Value) -> bool:
        register = self.register_of(value)
        return register is not None and register % 2 == self.mates[value][1] and register ^ 1 in self.usable

    def cheapest(
        self, values: Sequence[Value], keep: Collection[int] = (), sources: Collection[int] = (), load: bool = False
    ) -> tuple[float, int]:
        """The best register for one value, or even register for two. A dead source will do, if it is no conflict."""
        code, ranked, is_pair = self.code, [], len(values) > 1
        allowed = self.usable if all(value.control for value in values) else self.for_data
        for first in allowed:
            group = range(first, first + len(values))
            if is_pair and (first % 2 or first + 1 not in allowed):
                continue
            if any(r in keep or (r in sources and not self.is_free(r)) for r in group):
                continue
            cost = sum(map(self._taking_cost, group))
            if is_pair:
                ranked.append((cost - _PAIR_HINT_GAIN * self._is_hinted(first, values[0]), first))
            else:
                ranked.append((cost + self._placement_cost(first, values[0]), first))
        best = (float("inf"), -1)
        for cost, first in sorted(ranked):
            if cost >= best[0]:
                break
            clashing = [first + n for n, value in enumerate(values) if code.register_conflict(first + n, value)]
            if not any(register in sources for register in clashing):
                clears = len(clashing) or bool(load and code.load_clashes(None, replaced=code.registers[first]))
                best = min(best, (cost + _CLEAR * clears, first))
        return best

    def take(
        self, values: Sequence[Value], keep: Collection[int] = (), sources: Collection[int] = (), load: bool = False
    ) -> tuple[int, ...]:
        _, first = self.cheapest(values, keep, sources, load)
        assert first >= 0, "the dialect leaves enough registers for any one instruction"
        group = tuple(range(first, first + len(values)))
        for register in group:
            self.vacate(register, group)
        return group

    def to_overwrite(self, result: Value, sources: Sequence[int]) -> tuple[float, int]:
        """The best register for an instruction whose destination is its first source: that one, or one for a copy."""
        code, first = self.code, sources[0]
        operand, choices = code.registers[first], []
        assert operand
        move = self.dialect.isa["move", Form.MOVE]
        for register in self.usable if result.control else self.for_data:
            cost = self._taking_cost(register) + self._placement_cost(register, result)
            if register == first:
                choices.append((cost, register))
            elif register not in sources:
                _, clashes = code.pass_through(code.latches, move, [operand], [operand], [code.registers[register]])
                needs_clear = bool(clashes) or code.register_conflict(register, operand)
                choices.append((cost + _MOVE + _CLEAR * needs_clear, register))
        cost, register = min(choices)
        return cost + _UNCLEARABLE * code.register_conflict(first, result), register

    def copy_into(self, register: int, source: int) -> None:
        """Whatever `register` has may be lost after this."""
        value = self.code.registers[source]
        self.vacate(register)
        if value and register != source:
            self.emit(self.dialect.move(register, source), [value])

    def vacate(self, register: int, also: Collection[int] = ()) -> None:
        """Make sure that a live value in `register` survives outside it and `also`."""
        value = self.code.registers[register]
        if value is None or value not in self.next_use or (self._is_at_hand(value) and not self._can_go_home(value)):
            return
        if all(held is not value or r == register or r in also for r, held in enumerate(self.code.registers)):
            self._store(register, value, self.free_slot(value))

    def _can_go_home(self, value: Value) -> bool:
        """Whether it is expected in a slot that is free by now. A store then saves a copy later."""
        hint = self.hints.get(value)
        if not (hint and hint.is_slot):
            return False
        held = self.code.slots.get(hint.number)
        return held is not value and not self._needs(held, hint.number)

    def free_slot(self, value: Value, keep: Collection[int] = ()) -> int:
        if self._can_go_home(value) and self.hints[value].number not in keep:
            return self.hints[value].number
        slots = self.code.slots
        keep = {*keep, *(home.number for v, home in self.hints.items() if home.is_slot and v in self.next_use)}
        free = [s for s, held in slots.items() if s >= self.first_slot and s not in keep and not self._needs(held, s)]
        unused = next(
            slot for slot in count(max(self.first_slot, BLANK_SLOT + 1)) if slot not in slots and slot not in keep
        )
        return next((slot for slot in free if not self.code.slot_conflict(slot, value)), unused)

    def _needs(self, held: Value | None, slot: int) -> bool:
        return held is not None and held in self.next_use and self.slot_of(held) == slot

    # Moving

    def emit(self, instruction: Instruction, results: Sequence[Value] = (), slot: int | None = None) -> None:
        instruction.origin = instruction.origin or self.origin
        self.code.emit(instruction, results, slot)

    def _store(self, register: int, value: Value, slot: int) -> None:
        self.emit(self.dialect.store(register, self.dialect.sp, 4 * slot, Role.SPILL), slot=slot)
        self.declare(value, Home(slot, True))

    def _fill(self, register: int, value: Value) -> None:
        dialect, source, slot = self.dialect, self.register_of(value), self.slot_of(value)
        if self.code.registers[register] is value:
            return
        if source is not None:
            instructions = [dialect.move(register, source)]
        elif slot is not None:
            instructions = [dialect.load(register, dialect.sp, 4 * slot, Role.SPILL)]
        else:
            instructions = self._materialise(register, value)
        # What is only half built must not pass for the value: the second pass may leave it in another register.
        for instruction in instructions[:-1]:
            self.emit(instruction, [Value(control=True)])
        self.emit(instructions[-1], [value], slot if source is None else None)

    def _materialise(self, register: int, value: Value) -> list[Instruction]:
        dialect, number = self.dialect, value.constant
        assert number is not None, "a live value is in a register or a slot"
        if not value.symbol:
            return dialect.constant(register, number)
        if value.symbol == ARGUMENTS:
            instruction = dialect.load(register, dialect.sp, number, Role.CONTROL)
        elif value.symbol == FRAME:
            instruction = dialect.make("add", Form.IMMEDIATE, register, dialect.sp, imm=signed(number))
        else:
            return dialect.table_address(register, value.symbol, signed(number))
        instruction.label = value.symbol
        return [instruction]

    def fetch(self, value: Value, keep: Collection[int] = ()) -> int:
        register = self.register_of(value)
        if register is None:
            (register,) = self.take([value], keep, load=value.constant is None)
            self._fill(register, value)
        return register

    def fetch_pair(self, pair: Sequence[Value], keep: Collection[int]) -> tuple[int, int]:
        registers = self.code.registers

        def cost(first: int) -> float:
            wrong = [r for r, value in enumerate(pair, first) if registers[r] is not value]
            return sum(float("inf") if r in keep else 1 + self._taking_cost(r) for r in wrong)

        first = min((r for r in self.for_data if r % 2 == 0 and r + 1 in self.for_data), key=cost)
        for register, value in enumerate(pair, first):
            if registers[register] is not value:
                self.vacate(register, (first, first + 1))
                self._fill(register, value)
        return first, first + 1

    def shelter(self, value: Value, keep: Collection[int] = (), busy: Collection[int] = ()) -> int:
        """Put a value in a slot that calls leave alone, other than those to `keep`, and past the `busy` registers."""
        slot = self.slot_of(value)
        if slot is None or slot < self.first_slot or slot in keep:
            register = self.fetch(value, busy)
            slot = self.free_slot(value, keep)
            self._store(register, value, slot)
        return slot

    def arrange(self, wanted: Sequence[tuple[Value, Home]]) -> None:
        """Bring values to their homes, all at once. Other live values survive somewhere."""
        self.next_use.update((value, self.now) for value, _ in wanted if value not in self.next_use)
        to_slots = [(value, home.number) for value, home in wanted if home.is_slot]
        targets = {slot for _, slot in to_slots}
        hints, self.hints = self.hints, {}
        first_slot, self.first_slot = self.first_slot, max([self.first_slot, *(s + 1 for s in targets)])
        while pending := [(value, slot) for value, slot in to_slots if self.code.slots.get(slot) is not value]:
            value, slot = min(pending[:8], key=lambda move: self._store_cost(*move))
            self.fetch(value)
            if (old := self.code.slots.get(slot)) and self._needs(old, slot) and self.register_of(old) is None:
                self.shelter(old, targets)
            self._store(self.fetch(value), value, slot)
        self._arrange_registers({home.number: value for value, home in wanted if not home.is_slot})
        self.hints, self.first_slot = hints, first_slot

    def _store_cost(self, value: Value, slot: int) -> int:
        is_taken, is_absent = self._needs(self.code.slots.get(slot), slot), self.register_of(value) is None
        return _SHELTER * is_taken + _RELOAD * is_absent + _CLEAR * bool(self.code.store_clashes(value))

    def _arrange_registers(self, wanted: dict[int, Value]) -> None:
        code, isa = self.code, self.dialect.isa

        def is_blocked(register: int) -> bool:
            old = code.registers[register]
            return (
                old is not None
                and not self.is_free(register)
                and old.constant is None
                and (self.slot_of(old) is None or old in wanted.values())
            )

        def cost(register: int) -> int:
            value = wanted[register]
            if self.register_of(value) is None:
                clashes = code.load_clashes(value)
            else:
                _, clashes = code.pass_through(code.latches, isa["move", Form.MOVE], [value], [value])
            return _RELOAD * is_blocked(register) + _CLEAR * bool(clashes)

        while pending := [register for register, value in wanted.items() if code.registers[register] is not value]:
            register = min(pending, key=cost)
            old = code.registers[register]
            if old and is_blocked(register):
                price, refuge = self.cheapest([old], keep=wanted)
                if price < _EVICTION and self.is_free(refuge):
                    self._fill(refuge, old)
                else:
                    self.vacate(register)
            self._fill(register, wanted[register])
