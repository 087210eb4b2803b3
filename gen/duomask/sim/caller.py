"""Plays the part of the caller: lays out the arguments and the stack, and serves as the random source."""

import random
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from functools import partial

from duomask.errors import DuomaskError
from duomask.machine.arguments import MAX_BYTES, Argument, Input, Output, Public, Random, Rng, Scratch, Secret, Split
from duomask.machine.elf import Firmware, Region
from duomask.machine.operations import ONES, SIGN
from duomask.sim.findings import Flaw
from duomask.sim.machine import Machine
from duomask.sim.memory import Memory
from duomask.sim.tape import PUBLIC, RANDOM, SECRET, Tape, Word, witness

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


class Caller:
    def __init__(
        self,
        on: Tape,
        firmware: Firmware,
        arguments: Sequence[Argument],
        stuck: Collection[str],
        ports: Mapping[int, int | None],
    ) -> None:
        if len(arguments) > _MAX_ARGUMENTS:
            raise DuomaskError(f"a call takes at most {_MAX_ARGUMENTS} arguments")
        devices = [Region("a port", address, 4) for address in ports]
        for device in devices:
            if device.start % 4 or not 0 <= device.start < ONES or _overlaps(firmware.regions, device.start, 4):
                raise DuomaskError(f"port {device.start:#x} is not an aligned address outside the firmware's memory")
        self._on = on
        self._firmware = firmware
        self._stuck = stuck
        self._choice = random.Random(1)
        self._contents: dict[Region, list[Word]] = {}
        self.exit = _free_window([*firmware.regions, *devices])
        self.fill = self.exit + 16
        self.inputs: dict[Input, range] = {}  # where each one sits among the unshared words
        self.buffers: list[tuple[Scratch, Region]] = []
        self.random_bytes = 0
        self.stack = self._allocate("the stack", _STACK_BYTES + _CALLER_FRAME, [])
        self.stack_top = self.stack.start + _STACK_BYTES
        self._words = [word for index, argument in enumerate(arguments) for word in self._pass(index + 1, argument)]
        self.memory = Memory(on, [*firmware.regions, *devices, *self._contents])
        self.memory.ports = {address: partial(self._read_port, value) for address, value in ports.items()}
        for region, words in self._contents.items():
            for index, word in enumerate(words):
                self.memory.write(region.start + 4 * index, 4, word)

    def enter(self, machine: Machine) -> None:
        isa = self._firmware.core.isa
        for register, word in zip(isa.arguments, self._words, strict=False):
            machine.registers[register] = word
        for index, word in enumerate(self._words[len(isa.arguments) :]):
            self.memory.write(self.stack_top + 4 * index, 4, word)
        machine.registers[isa.stack_pointer] = self.stack_top
        machine.registers[isa.link] = self.exit | 1
        if (global_pointer := isa.register("gp")) is not None:
            machine.registers[global_pointer] = self._firmware.symbol("__global_pointer$") or 0
        self.memory.written.clear()

    def serve_fill(self, machine: Machine) -> None:
        """`fill(ctx, out, len)` runs no instruction, so it clears no register and no latch."""
        isa = self._firmware.core.isa
        out, size = (machine.pin(machine.registers[register], Flaw.ADDRESS) for register in isa.arguments[1:3])
        region = self.memory.region(out, size)
        if size and not (region and region.writable):
            raise DuomaskError(f"the random source is asked to fill {size} bytes at {out:#x}, which are not writable")
        for at in range(0, size, 4):
            self.memory.write(out + at, min(4, size - at), self._draw(Stuck.RANDOM, RANDOM))
        self.random_bytes += size
        machine.registers[isa.arguments[0]] = 0
        machine.pc = machine.pin(machine.registers[isa.link], Flaw.PATH) & ~1

    def result(self, machine: Machine) -> int:
        return witness(machine.registers[self._firmware.core.isa.arguments[0]])

    def outputs(self) -> tuple[bytes, ...]:
        return tuple(bytes(witness(self.memory.read(at, 1)) for at in range(r.start, r.end)) for r in self._outputs())

    def omissions(self, machine: Machine) -> list[str]:
        """A complaint about each `Output` that the call has not written in full."""
        written = self.memory.written_bytes()
        return [
            f"the call returns {self.result(machine):#x} and leaves {missing} bytes of {region.name} unwritten"
            for region in self._outputs()
            if (missing := sum(at not in written for at in range(region.start, region.end)))
        ]

    def _outputs(self) -> list[Region]:
        return [region for buffer, region in self.buffers if isinstance(buffer, Output)]

    def _read_port(self, value: int | None) -> Word:
        if value is not None:
            return value & ONES
        self.random_bytes += 4
        return self._draw(Stuck.RANDOM, RANDOM)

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
                return [self._allocate(name, 4 * count, [self._draw(Stuck.RANDOM, RANDOM) for _ in range(count)]).start]
            case Scratch(size):
                self.buffers.append((argument, self._allocate(name, size, [])))
                return [self.buffers[-1][1].start]
            case Secret():
                shares, limbs = self._share(self._unshared(argument)), argument.limbs
                words = [
                    w for at in range(0, len(shares[0]), limbs) for share in shares for w in share[at : at + limbs]
                ]
                return [self._allocate(name, 4 * len(words), words).start]
            case Split():
                return [self._allocate(name, argument.size, s).start for s in self._share(self._unshared(argument))]
        return [self._allocate(name, argument.size, self._unshared(argument)).start]

    def _unshared(self, argument: Input) -> list[Word]:
        if any(argument.name == known.name for known in self.inputs):
            raise DuomaskError(f"two inputs are named '{argument.name}'")
        words = argument._pinned()[0] or [self._choice.getrandbits(32) & bits for bits in argument._full()]
        first = sum(map(len, self.inputs.values()))
        self.inputs[argument] = range(first, first + len(words))
        origin = PUBLIC if isinstance(argument, Public) else SECRET
        return [self._on.input(first + index, origin, word) for index, word in enumerate(words)]

    def _share(self, words: list[Word]) -> tuple[list[Word], list[Word]]:
        masks = [self._draw(Stuck.MASKS, SECRET) for _ in words]
        return [self._on.xor(word, mask) for word, mask in zip(words, masks, strict=True)], masks

    def _draw(self, source: Stuck, origin: int) -> Word:
        return 0 if source in self._stuck else self._on.draw(origin)

    def _allocate(self, name: str, size: int, words: list[Word]) -> Region:
        region = Region(name, self.exit + _SPACING * (1 + len(self._contents)), size)
        self._contents[region] = words
        return region


def _overlaps(regions: Sequence[Region], start: int, size: int) -> bool:
    return any(region.start < start + size and start < region.end for region in regions)


def _free_window(regions: Sequence[Region]) -> int:
    for start in range(0x3000_0000, 0xE000_0000, _WINDOW):
        if not _overlaps(regions, start, _WINDOW):
            return start
    raise DuomaskError("the firmware leaves no room for a stack and arguments")
