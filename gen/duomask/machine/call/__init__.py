"""Calls any function of a linked firmware, with arguments as `duomask tvla` takes them.

Besides its symbols, each word has a value: that for one set of inputs, which picks the path.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from duomask.errors import DuomaskError
from duomask.machine import computations
from duomask.machine.algebra import ONES, Integers
from duomask.machine.call import indexed
from duomask.machine.call.arguments import Argument
from duomask.machine.call.caller import Caller, Knowledge, Stuck, value_of
from duomask.machine.call.memory import Memory
from duomask.machine.computations import Computation
from duomask.machine.elf import Firmware
from duomask.machine.isa import Form, Instruction
from duomask.machine.leakage import VALUE, Level, Pipeline
from duomask.machine.processor import EXIT, Fetched, Processor
from duomask.machine.symbols import RANDOM, SECRET
from duomask.machine.trace import Content, Datum, Flaw, Guard, Stretch

MAX_INSTRUCTIONS = 1_000_000
_SUBJECTS = {Flaw.PATH: "the path", Flaw.ADDRESS: "an address"}


@dataclass(frozen=True)
class Invocation:
    """A call, as the user describes it."""

    firmware: Firmware
    function: str
    arguments: Sequence[Argument] = ()
    reveal: Collection[str | int] = ()  # instructions whose results are public, besides those that generated code marks
    stuck: Collection[str] = ()
    ports: Mapping[int, int | None] = field(default_factory=dict)
    max_instructions: int = MAX_INSTRUCTIONS


class _StuckGenerator(Integers):
    def fresh(self) -> int:
        return 0


class CallProcessor(Processor):
    def __init__(self, request: Invocation, pipeline: Pipeline, level: Level | None, knowledge: Knowledge) -> None:
        firmware, function = request.firmware, request.function
        self.firmware, self.entry, self._limit = firmware, firmware.address(function), request.max_instructions
        if not any(region.start <= self.entry < region.end for region in firmware.regions):
            raise DuomaskError(f"{firmware.path} has no code at {function}")
        if firmware.is_a32(self.entry):
            raise DuomaskError(f"{function} is A32 code, not Thumb", hint="compile it for a Cortex-M, with -mthumb")
        super().__init__(firmware.core.isa, pipeline, level, self.entry)
        self.on = _StuckGenerator() if Stuck.HARDWARE in request.stuck else Integers()
        self.draws_numbers = knowledge is Knowledge.EVERYTHING
        self._looks_up = knowledge is Knowledge.NOTHING
        self._named = {firmware.address(place): place for place in request.reveal}
        self._reveals = firmware.reveals | self._named.keys()
        self.caller = Caller(firmware, request.arguments, request.stuck, request.ports, knowledge)
        self.memory = Memory(self.compute, self.caller.regions, self.caller.contents)
        self.caller.enter(self.registers)
        self._read_thread_pointer = firmware.symbol("__aeabi_read_tp")
        self._awaits_thread_pointer: int | None = None  # where that returns to
        self._remembered, self.fetched = self.fetched, self._fetched_unless_writable

    def run(self) -> Iterator[Stretch]:
        try:
            yield from super().run()
        except DuomaskError as error:
            if not self.complaints:  # or else that is the likelier cause, and the more useful one
                raise DuomaskError(f"at {self.firmware.place(self.pc)}: {error.message}", hint=error.hint) from None
            yield self.stretch

    def require_reveals(self) -> None:
        ran = {step.address for step in self.executed} if self._named else set()
        for place in (place for address, place in self._named.items() if address not in ran):
            raise DuomaskError(f"the call runs no instruction at {place}, which is named as revealing")

    def text(self, address: int) -> str:
        instruction, size = self.fetch(address)
        if instruction:
            return self.isa.describe(instruction)
        return ".short " + ", ".join(
            f"{self.memory.halfword(at) or 0:#06x}" for at in range(address, address + size, 2)
        )

    # Code.

    def fetch(self, address: int) -> tuple[Instruction | None, int]:
        return self.firmware.fetch(self.memory.halfword, address)

    def _fetched_unless_writable(self, address: int) -> Fetched | None:
        """Code in RAM may be replaced during the call."""
        is_replaced = not self.memory.changed.isdisjoint((address & ~3, address + 2 & ~3))
        return self.fetch_afresh(address) if is_replaced else self._remembered(address)

    def prepare(self, address: int, instruction: Instruction, size: int) -> Fetched:
        now = super().prepare(address, instruction, size)
        now.reveals = address in self._reveals
        return now

    def unknown_instruction(self) -> Exception:
        if any(self.memory.halfword(self.pc + at) is None for at in range(0, self.fetch(self.pc)[1], 2)):
            return DuomaskError(f"the call goes to {self.pc:#x}, where there is no code", hint="check the arguments")
        return super().unknown_instruction()

    def jumped(self, target: int) -> None:
        is_stuck = target == self.pc and self.executed[-1].instruction.opcode.form is Form.JUMP
        if is_stuck or len(self.executed) > self._limit:
            raise DuomaskError(
                f"the call has not returned after {len(self.executed):,} instructions",
                hint="it loops for ever here" if is_stuck else "shorten it, or raise --max-instructions",
            )
        super().jumped(target)
        if self.pc == self.caller.fill:
            self._serve_fill()
        if self.pc == self._read_thread_pointer:
            self._awaits_thread_pointer = self.destination(self.registers[self.isa.link], exchanges=False)
        elif self.pc == self._awaits_thread_pointer:  # the answer should be from start-up code, which has not run
            self.registers[self.isa.arguments[0]], self._awaits_thread_pointer = self.caller.thread_pointer, None
        if self.pc == self.caller.exit:
            self.pc = EXIT

    def _serve_fill(self) -> None:
        """`fill(ctx, out, len)` runs no instruction, so it clears no register and no latch."""
        result, *others = self.isa.arguments[:3]
        self.caller.fill_randomly(self.memory, *(self.pin(self.registers[r], Flaw.ADDRESS) for r in others))
        self.registers[result] = 0
        self.pc = self.destination(self.registers[self.isa.link], exchanges=False)

    # Words.

    def record(self, computation: Computation, operands: list[Content], taint: int) -> tuple[Datum, ...]:
        results = super().record(computation, operands, taint)
        for datum, value in zip(results, computation.run(self.on, *map(value_of, operands)), strict=True):
            datum.value = value
        return results

    def pin(self, word: Content, flaw: Flaw) -> int:
        """A secret one is a complaint even if it never differs.

        Others are left to the reader, since a test of the random source, say, nearly always goes the same way.
        """
        if isinstance(word, Datum) and word.taint & SECRET:
            self.complain(flaw, f"{_SUBJECTS[flaw]} depends on a secret or a share")
            self.show(flaw, word)
        elif isinstance(word, Datum):
            cause = "randomness" if word.taint == RANDOM else "public data; give that input a value and do not vary it"
            self.stretch.guards.append(Guard(word, self.pc, flaw, f"{_SUBJECTS[flaw]} depends on {cause}"))
        return value_of(word)

    # Memory.

    def load(self, base: Content, offset: int, size: int) -> tuple[Content, Sequence[Content]]:
        if isinstance(base, Datum) and self._looks_up:
            region = self.memory.region(base.value + offset & ONES, size)
            if region and not region.writable:
                (address,) = self.compute(computations.ADD, [base, offset & ONES])
                return self._look_up(address, size, self.memory.regions.index(region))
        if table := self._indexed(base, offset, size):
            address, carrier, _ = table
            return self.compute(indexed.part_at(size), [address, carrier])[0], [carrier]
        address = self._locate(base, offset, size, writing=False)
        words = range(address & ~3, address + size, 4)
        for port in filter(self.caller.ports.__contains__, words):
            self.memory.write(port, 4, self.caller.read_port(port))
        return self.memory.read(address, size), list(map(self.memory.word, words))

    def store(self, base: Content, offset: int, size: int, word: Content) -> Sequence[tuple[Content, Content]]:
        if table := self._indexed(base, offset, size):
            return [self._store_indexed(*table, size, word)]
        address = self._locate(base, offset, size, writing=True)
        before = {aligned: self.memory.word(aligned) for aligned in range(address & ~3, address + size, 4)}
        self.memory.write(address, size, word)
        return [(old, self.memory.word(aligned)) for aligned, old in before.items()]

    def _indexed(self, base: Content, offset: int, size: int) -> tuple[Content, Content, range] | None:
        """For an access to a table in RAM: its address, the word that is there, and the words that it may reach."""
        if not (isinstance(base, Datum) and self._looks_up):
            return None
        if not (words := indexed.reachable_words(self.memory, base, offset, size)) or words[0] in self.caller.ports:
            return None
        (address,) = self.compute(computations.ADD, [base, offset & ONES])
        self.show(VALUE, address)
        if isinstance(misalignment := self.compute(computations.AND, [address, size - 1])[0], Datum):
            self.stretch.guards.append(Guard(misalignment, self.pc, Flaw.ADDRESS, "a table's entry is not aligned"))
        return address, self.compute(indexed.chosen_word(words), [address, *map(self.memory.word, words)])[0], words

    def _store_indexed(
        self, address: Content, old: Content, words: range, size: int, part: Content
    ) -> tuple[Content, Content]:
        (new,) = self.compute(indexed.with_part(size), [address, old, part])
        for own in words:
            self.memory.write(own, 4, self.compute(indexed.REPLACED, [address, own, new, self.memory.word(own)])[0])
        return old, new

    def _look_up(self, address: Content, size: int, region: int) -> tuple[Content, Sequence[Content]]:
        """Read a constant table at an index that differs between inputs. The address is shown like any other word."""

        def read(start: Content, count: int) -> Content:
            parts: list[Content] = []
            for offset in range(count):
                (place,) = self.compute(computations.ADD, [start, offset])
                assert isinstance(place, Datum)
                parts += (byte := self.record(computations.LOOK_UP, [place, region], place.taint))
                byte[0].value = value_of(self.memory.read(place.value, 1))
            return self.compute(computations.joined_bytes(count), parts)[0]

        self.show(VALUE, address)
        word = read(address, size)
        return word, [word if size == 4 else read(self.compute(computations.AND, [address, ONES - 3])[0], 4)]

    def _locate(self, base: Content, offset: int, size: int, writing: bool) -> int:
        address = self.pin(base, Flaw.ADDRESS) + offset & ONES
        region = self.memory.region(address, size)
        if region and (region.writable or not writing):
            return address
        access = f"'{self.text(self.pc)}' {'writes' if writing else 'reads'} {address:#x}"
        if region:
            raise DuomaskError(f"{access}, in read-only {region.name}")
        if (nearest := self.memory.preceding(address)) and address < nearest.end + 1024:
            hint = f"it would need at least {address + size - nearest.start} bytes"
            raise DuomaskError(f"{access}, past the {nearest.size} bytes of {nearest.name}", hint=hint)
        hint = "check the arguments, or stand in for a device with --port"
        raise DuomaskError(f"{access}, where there is no memory", hint=hint)

    # Afterwards.

    @property
    def result(self) -> int:
        return value_of(self.registers[self.isa.arguments[0]])

    def omissions(self) -> list[str]:
        """A complaint about each `Output` that the call has not written in full."""
        written = self.memory.written_bytes()
        return [
            f"the call returns {self.result:#x} and leaves {missing} bytes of {region.name} unwritten"
            for region in self.caller.outputs
            if (missing := sum(at not in written for at in range(region.start, region.end)))
        ]

    def outputs(self) -> tuple[bytes, ...]:
        regions = self.caller.outputs
        return tuple(bytes(value_of(self.memory.read(at, 1)) for at in range(r.start, r.end)) for r in regions)

    @property
    def stack_bytes(self) -> int:
        bottom, top = self.caller.stack.start, self.caller.stack_top
        return max((top - address for address, _ in self.memory.written if bottom <= address < top), default=0)
