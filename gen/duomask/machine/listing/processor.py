"""Runs the functions of a listing, wherever a linker may put them. So no address of code is a number here."""

from abc import abstractmethod

from duomask.machine.isa import Instruction
from duomask.machine.leakage import Level
from duomask.machine.listing import Code
from duomask.machine.processor import EXIT, Fetched, Handler, Processor
from duomask.machine.symbols import Token
from duomask.machine.trace import Content, Datum, Fault

CONTROL = "control"  # the channel of a path that cannot be followed
_RETURN = "a return address"
_PART = "a part of the address of "  # its token counts the instructions that have built it
_DISTANCE = "the distance to "  # its token has the address of the instruction that made it
_MISMATCH = "the parts of an address do not match"
_PAST_THE_END = "it runs past the end of the function, or into bytes that are no known instruction"


class ListingProcessor(Processor):
    def __init__(self, code: Code, function: str, level: Level | None) -> None:
        super().__init__(code.core.isa, code.core.pipeline, level, code.labels[function])
        self.code = code
        self._address_parts = [row for row in self.isa.opcodes if row.operation in ("address_start", "address_end")]
        self.registers[self.isa.link] = Token(_RETURN, EXIT)

    @abstractmethod
    def table(self, name: str, offset: int) -> Content:
        """The address of a byte of a table."""

    def fetch(self, address: int) -> tuple[Instruction | None, int]:
        return self.code.instructions.get(address), self.code.next.get(address, address) - address

    def prepare(self, address: int, instruction: Instruction, size: int) -> Fetched:
        now = super().prepare(address, instruction, size)
        now.ends_stretch |= address + size in self.code.starts
        now.execute = self.handler(instruction) or now.execute
        if self.code.is_last(address):
            now.dead_end = Fault(CONTROL, _PAST_THE_END)
        return now

    def handler(self, instruction: Instruction) -> Handler | None:
        """For an instruction whose row does not say all."""
        if instruction.opcode in self.isa.distance_parts:
            return self._build_distance
        if instruction.opcode in self._address_parts:
            return self._build_address
        is_byte_shift = instruction.opcode.operation == "shl" and instruction.imm == 8
        return self._shift_address if is_byte_shift and len(self._address_parts) > 2 else None

    def _build_address(self, now: Fetched, sources: list[Content]) -> None:
        """An address comes in two halves, or in four bytes with a shift after each but the last."""
        opcode, label, parts = now.instruction.opcode, now.instruction.label, self._address_parts
        address = self._address_of(label)
        step = parts.index(opcode) * (2 if len(parts) > 2 else 1)
        if sources and not (isinstance(sources[0], Token) and sources[0] == Token(_PART + label, step - 1)):
            raise Fault("address", _MISMATCH)
        self._continue_address(now, sources, address if opcode is parts[-1] else Token(_PART + label, step))

    def _build_distance(self, now: Fetched, sources: list[Content]) -> None:
        """The parts refer to the nearest anchor in the text. So each must continue the part that stands before it."""
        parts, label = self.isa.distance_parts, now.instruction.label
        if index := parts.index(now.instruction.opcode):
            word, before = sources[0], self.code.part_before.get(self.pc)
            if before is None or self.code.instructions[before].opcode is not parts[index - 1]:
                raise Fault("address", _MISMATCH)
            label = label or self.code.instructions[before].label
            if not (isinstance(word, Token) and word == Token(_DISTANCE + label, before)):
                raise Fault("address", _MISMATCH)
        address = self._address_of(label)
        self.retire(now, sources, [address if index == len(parts) - 1 else Token(_DISTANCE + label, self.pc)])

    def _address_of(self, label: str) -> Content:
        name, _, offset = label.partition("+")
        if name not in self.code.tables:
            raise Fault("address", f"there is no table '{name}'")
        return self.table(name, int(offset or 0))

    def _shift_address(self, now: Fetched, sources: list[Content]) -> int | None:
        (word,) = sources
        if not (isinstance(word, Token) and word.meaning.startswith(_PART) and word.address % 2 == 0):
            return self.operate(now, sources)
        self._continue_address(now, sources, Token(word.meaning, word.address + 1))
        return None

    def _continue_address(self, now: Fetched, sources: list[Content], word: Content) -> None:
        flags = now.instruction.opcode.writes
        self.retire(now, sources, [word], carry=[0][: len(flags[2:])])
        for flag in flags:
            self.registers[flag] = Token("a flag of an address")

    def target(self, now: Fetched) -> int:
        if self.pc not in self.code.targets:
            label = now.instruction.label
            raise Fault(CONTROL, f"this file has no code at '{label}'" if label else "it jumps out of generated code")
        if now.instruction.label and not self.code.reaches(self.pc):
            raise Fault(CONTROL, "its target may be out of reach, and an assembler would rewrite or refuse it")
        return self.code.targets[self.pc]

    def return_address(self, address: int) -> Content:
        return Token("the end of a function") if self.code.is_last(self.pc) else Token(_RETURN, address)

    def destination(self, word: Content, exchanges: bool) -> int:
        if isinstance(word, Datum):
            raise Fault("branch", "the return address depends on data")
        if not (isinstance(word, Token) and word.meaning == _RETURN):
            raise Fault(CONTROL, "it jumps to something other than the instruction after a call")
        return word.address
