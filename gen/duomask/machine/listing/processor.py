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
_PAST_THE_END = "it runs past the end of the function, or into bytes that are no known instruction"


class ListingProcessor(Processor):
    def __init__(self, code: Code, function: str, level: Level | None) -> None:
        super().__init__(code.core.isa, code.core.pipeline, level, code.labels[function])
        self.code = code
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
        return self._build_address if instruction.opcode.operation in ("address_start", "address_end") else None

    def _build_address(self, now: Fetched, sources: list[Content]) -> None:
        label = now.instruction.label
        name, _, offset = label.partition("+")
        if name not in self.code.tables:
            raise Fault("address", f"there is no table '{name}'")
        half = Token(f"half of the address of {label}")
        if sources and not (isinstance(sources[0], Token) and sources[0] == half):
            raise Fault("address", "the two halves of an address do not match")
        self.retire(now, sources, [self.table(name, int(offset or 0)) if sources else half])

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
