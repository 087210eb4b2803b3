"""Plays the part of the caller: lays out the arguments and the stack, and serves as the random source."""

import random
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from duomask.errors import DuomaskError
from duomask.machine.call.arguments import MAX_BYTES, Argument, Input, Output, Public, Random, Rng, Scratch, Unmasked
from duomask.machine.call.memory import Memory
from duomask.machine.elf import Firmware, Region
from duomask.machine.operations import ONES, SIGN
from duomask.machine.signature import Cell, Parameter
from duomask.machine.symbols import PUBLIC, RANDOM, SECRET
from duomask.machine.trace import DRAWN, Content, Datum, Place

_MAX_ARGUMENTS = 32
_SPACING = 2 * MAX_BYTES  # between buffers, so that an overrun meets no other
_WINDOW = 1 << 28
_STACK_BYTES = MAX_BYTES
_CALLER_FRAME = 8 * _MAX_ARGUMENTS


class Stuck(StrEnum):
    """A source of randomness that can be stuck at zero, as a control."""

    RANDOM = "random"  # `Random` and `Rng` arguments, and random ports
    MASKS = "masks"  # the sharing of the inputs
    HARDWARE = "hardware"  # the masking extension's generator


class Knowledge(Enum):
    """Which inputs are plain numbers."""

    NOTHING = auto()  # a t-test may vary any of them
    GIVEN = auto()  # the public ones that have a value: a proof is for that value, and for any of the others
    EVERYTHING = auto()  # which is all that timing a call needs


class Origin(NamedTuple):
    """What a word of an input holds."""

    limb: int  # its number among the unshared words of all inputs
    share: int | None  # the limb XOR its mask, or that mask; None if it is not shared
    lender: int  # the first limb that has the same mask


def value_of(word: Content) -> int:
    assert isinstance(word, int | Datum)
    return word if isinstance(word, int) else word.value


class Caller:
    def __init__(
        self,
        firmware: Firmware,
        arguments: Sequence[Argument],
        stuck: Collection[str],
        ports: Mapping[int, int | None],
        knowledge: Knowledge,
    ) -> None:
        if len(arguments) > _MAX_ARGUMENTS:
            raise DuomaskError(f"a call takes at most {_MAX_ARGUMENTS} arguments")
        self.regions = [*firmware.regions, *(Region("a port", address, 4) for address in ports)]
        for port in ports:
            if port % 4 or not 0 <= port < ONES or _overlaps(firmware.regions, port, 4):
                raise DuomaskError(f"port {port:#x} is not an aligned address outside the firmware's memory")
        self.ports, self._firmware, self._stuck, self._knowledge = ports, firmware, stuck, knowledge
        self._choice = random.Random(1)
        self.exit = self._free = _free_window(self.regions)
        self.fill = self.exit + 16
        self.contents: dict[int, Content] = {}  # of the aligned words that start as other than zero
        self.inputs: dict[Input, range] = {}  # where each one sits among the unshared words
        self.parameters: list[Parameter] = []  # those inputs that are not numbers
        self.origins: dict[Place, Origin] = {}
        self.outputs: list[Region] = []
        self.random_bytes = self._drawn = 0
        self.stack = self._allocate("the stack", _STACK_BYTES + _CALLER_FRAME)
        self.stack_top = self.stack.start + _STACK_BYTES
        self._words = [word for number, argument in enumerate(arguments, 1) for word in self._pass(number, argument)]
        self.thread_pointer = 0
        if variables := firmware.thread_variables:
            self.thread_pointer = self._allocate("the thread's variables", variables.size, variables.data).start
        stacked = self._words[len(firmware.core.isa.arguments) :]
        self.contents.update((self.stack_top + 4 * index, word) for index, word in enumerate(stacked))

    def enter(self, registers: list[Content]) -> None:
        isa = self._firmware.core.isa
        for register, word in zip(isa.arguments, self._words, strict=False):
            registers[register] = word
        registers[isa.stack_pointer], registers[isa.link] = self.stack_top, self.exit | 1
        if (global_pointer := isa.register("gp")) is not None:
            registers[global_pointer] = self._firmware.symbol("__global_pointer$") or 0
        if (thread_pointer := isa.register("tp")) is not None:
            registers[thread_pointer] = self.thread_pointer

    def fill_randomly(self, memory: Memory, out: int, size: int) -> None:
        region = memory.region(out, size)
        if size and not (region and region.writable):
            raise DuomaskError(f"the random source is asked to fill {size} bytes at {out:#x}, which are not writable")
        for at in range(0, size, 4):
            memory.write(out + at, min(4, size - at), self._draw())
        self.random_bytes += size

    def read_port(self, address: int) -> Content:
        if (value := self.ports[address]) is not None:
            return value & ONES
        self.random_bytes += 4
        return self._draw()

    def _pass(self, position: int, argument: Argument) -> list[int]:
        name = f"argument {position}"
        match argument:
            case int():
                if not -SIGN <= argument <= ONES:
                    raise DuomaskError(f"{name} does not fit 32 bits")
                return [argument & ONES]
            case Rng():
                return [self.fill | 1, 0]
            case Random(count):
                self.random_bytes += 4 * count
                start = self._allocate(name, 4 * count).start
                self.contents.update((start + 4 * index, self._draw()) for index in range(count))
                return [start]
            case Scratch(size):
                region = self._allocate(name, size)
                self.outputs += [region] * isinstance(argument, Output)
                return [region.start]
        return self._pass_input(name, argument)

    def _pass_input(self, name: str, argument: Input) -> list[int]:
        if any(argument.name == known.name for known in self.inputs):
            raise DuomaskError(f"two inputs are named '{argument.name}'")
        parameter, given = argument._parameter(), argument._pinned()[0]
        limbs = given or [self._choice.getrandbits(32) & bits for bits in argument._full()]
        first = sum(map(len, self.inputs.values()))
        self.inputs[argument] = range(first, first + len(limbs))
        starts = {pointer: self._allocate(name, argument._bytes()).start for pointer in parameter.pointers}
        is_public = isinstance(argument, Public)
        is_number = self._knowledge is Knowledge.GIVEN and is_public and bool(given)
        self.parameters += [parameter] * (not is_number)
        masks: dict[Cell, tuple[int, int]] = {}
        for number, (cell, limb) in enumerate(zip(parameter.cells(), limbs, strict=True), first):
            drawn = 0 if Stuck.MASKS in self._stuck else self._choice.getrandbits(32)
            lender, mask = masks.setdefault(cell.lender or cell, (number, drawn))
            shares = {None: limb} if isinstance(argument, Public | Unmasked) else {0: limb ^ mask, 1: mask}
            for (pointer, offset), (share, value) in zip(cell.places, shares.items(), strict=True):
                self.origins[pointer, offset] = Origin(number, share, lender)
                word = value if is_number else self._input((pointer, offset), PUBLIC if is_public else SECRET, value)
                self.contents[starts[pointer] + offset] = word
        return list(starts.values())

    def _draw(self) -> Content:
        if Stuck.RANDOM in self._stuck:
            return 0
        self._drawn += 1
        return self._input((DRAWN, 4 * self._drawn), RANDOM, self._choice.getrandbits(32))

    def _input(self, place: Place, taint: int, value: int) -> Content:
        if self._knowledge is Knowledge.EVERYTHING:
            return value
        datum = Datum(taint, place=place)
        datum.value = value
        return datum

    def _allocate(self, name: str, size: int, data: bytes = b"") -> Region:
        self._free += _SPACING
        self.regions.append(Region(name, self._free, size, data=data))
        return self.regions[-1]


def _overlaps(regions: Sequence[Region], start: int, size: int) -> bool:
    return any(region.start < start + size and start < region.end for region in regions)


def _free_window(regions: Sequence[Region]) -> int:
    for start in range(0x3000_0000, 0xE000_0000, _WINDOW):
        if not _overlaps(regions, start, _WINDOW):
            return start
    raise DuomaskError("the firmware leaves no room for a stack and arguments")
