"""Runs a function's instructions along their one path, and notes which words meet where.

Pointers and counters are numbers. Everything else is a `Datum` that only records how it was computed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from duomask.listing import Code
from duomask.proof.inputs import Place
from duomask.signature import Signature
from duomask.targets import Core
from duomask.targets.algebra import INTEGERS, ONES
from duomask.targets.isa import Form, Instruction
from duomask.targets.ise import DRAWING, HELD_SLOTS, may_be_held
from duomask.targets.leakage import OPERAND_LATCHES, OVERWRITE, REGISTER, SHADOW, Level, Tap, Touch
from duomask.targets.timing import Executed

MAX_EXECUTED = 5_000_000
CALLER = "the caller's data"
_REGION_BITS = 24
_CODE, _STACK = "<code>", "<stack>"
_STACK_TOP = 1 << _REGION_BITS - 1
_EXIT = (2 << _REGION_BITS) - 1  # the return address that the caller passes


@dataclass(eq=False, slots=True)
class Datum:
    """A word that depends on the inputs: an input, a result of `step`, or something `opaque` that has no model."""

    place: Place | None = None
    step: "Step | None" = None
    opaque: str = ""


class Address(int):
    """A pointer or a return address. Its number here is made up, so nothing but offsets may be computed from it."""


Content = int | Datum


@dataclass(eq=False, slots=True)
class Step:
    at: int
    instruction: Instruction
    operands: list[Content]
    results: tuple[Datum, ...] = ()
    byte: int | None = None  # for a byte load: the result is this byte of the operand


class Meeting(NamedTuple):
    at: int
    channel: str
    old: Datum
    new: Datum
    mirrored: bool = False


@dataclass
class Stretch:
    """What happened between two labels or jumps."""

    steps: list[Step] = field(default_factory=list)
    meetings: list[Meeting] = field(default_factory=list)


class Fault(Exception):
    """The code breaks a rule in a way that ends the analysis."""

    def __init__(self, channel: str, reason: str, at: int | None = None) -> None:
        super().__init__(reason)
        self.channel, self.at = channel, at


class Tracer:
    def __init__(self, code: Code, signature: Signature, core: Core, level: Level) -> None:
        self.at = code.labels[signature.name]
        self.executed: list[Executed] = []
        self.stack_bytes = 0
        self.complaints: list[tuple[int, str, str]] = []  # where, which channel, why
        self.memory: dict[Place, Content] = {}
        self._code, self._core, self._isa, self._level = code, core, core.isa, level
        self._signature = signature
        self._regions = [_CODE, _STACK, *signature.pointers, *code.tables]
        self._parameters = {pointer: p for p in signature.parameters for pointer in p.pointers}
        self._written: set[Place] = set()
        self._registers: list[Content] = [Datum(opaque=CALLER) for _ in self._isa.registers]
        self._latches: dict[str, list[tuple[Datum, bool]]] = {}
        self._unknown = [(Datum(opaque=CALLER), False)]
        self._flags: Content = Datum(opaque=CALLER)
        self._stretch = Stretch()
        self._set_up_call()
        self._on_entry = list(self._registers)

    def _set_up_call(self) -> None:
        isa, pointers = self._isa, [self._address(name) for name in self._signature.pointers]
        for register, pointer in zip(isa.arguments, pointers, strict=False):
            self._registers[register] = pointer
        for number, pointer in enumerate(pointers[len(isa.arguments) :]):
            self.memory[_STACK, _STACK_TOP + 4 * number] = pointer
        self._registers[isa.stack_pointer] = self._address(_STACK, _STACK_TOP)
        self._registers[isa.link] = Address(_EXIT)
        if isa.zero is not None:
            self._registers[isa.zero] = 0

    def _address(self, region: str, offset: int = 0) -> Address:
        return Address((self._regions.index(region) + 1 << _REGION_BITS) + offset)

    def run(self) -> Iterator[Stretch]:
        code = self._code
        while True:
            if len(self.executed) > MAX_EXECUTED:
                raise Fault("control", f"it runs more than {MAX_EXECUTED} instructions")
            instruction = code.instructions[self.at]
            target = self._execute(instruction)
            self.executed.append(Executed(instruction, *code.layout[self.at], target is not None))
            if target is not None and self._level >= Level.PIPELINE:
                self._shadow()
            if target is not None or self.at + 1 in code.starts or instruction.opcode.form is Form.BRANCH:
                yield self._stretch
                self._stretch = Stretch()
            if target == _EXIT:
                return
            if target is None and self.at + 1 in code.ends:
                raise Fault("control", "it runs past the end of the function")
            following = self.at + 1 if target is None else target - self._address(_CODE)
            if not 0 <= following < len(code.instructions):
                raise Fault("control", "it jumps out of the file")
            self.at = following

    def leftovers(self) -> Iterator[tuple[str, Datum]]:
        """After `run`: what remains where the caller might meet it."""
        isa = self._isa
        for register, content in enumerate(self._registers):
            if register not in (*isa.scratch, isa.link) and content != self._on_entry[register]:
                self.complaints.append((self.at, "convention", f"{isa.registers[register]} is not restored"))
        held: list[tuple[str, Content]] = list(zip(isa.registers, self._registers, strict=True))
        held += [("the stack", content) for (region, _), content in self.memory.items() if region == _STACK]
        held += [(f"the {latch} latch", datum) for latch, data in self._latches.items() for datum, _ in data]
        return ((where, content) for where, content in held if isinstance(content, Datum) and content.opaque != CALLER)

    def _execute(self, instruction: Instruction) -> int | None:
        """Returns where control goes, if not to the next instruction."""
        opcode, form = instruction.opcode, instruction.opcode.form
        sources = [self._registers[register] for register in instruction.src]
        if form is Form.LOAD:
            self._load(instruction, sources[0], instruction.imm or 0, instruction.dst[0])
        elif form is Form.STORE:
            self._store(instruction, sources[0], instruction.imm or 0, sources[1])
        elif form in (Form.PUSH, Form.POP):
            return self._transfer(instruction, sources)
        elif form in (Form.BRANCH, Form.JUMP, Form.CALL, Form.RETURN):
            return self._jump(instruction, sources)
        else:
            if form is Form.MASKED and may_be_held(instruction, [x.instruction for x in self.executed[-HELD_SLOTS:]]):
                self.complaints.append((self.at, "hazard", "the core may compute this wrongly after a load or store"))
            results = self._compute(instruction, sources)
            self._touch(instruction, sources, results)
            for register, result in zip(instruction.dst, results, strict=True):
                self._write(register, result)
            if opcode.operation == "count":
                self._flags = results[0]
        return None

    def _compute(self, instruction: Instruction, sources: list[Content]) -> tuple[Content, ...]:
        opcode = instruction.opcode
        if opcode.form is Form.NOP:
            return ()
        if instruction.label:
            table, _, offset = instruction.label.partition("+")
            if table not in self._code.tables:
                raise Fault("address", f"there is no table '{table}'")
            address = self._address(table, int(offset or 0))
            if sources and sources != [address ^ ONES]:
                raise Fault("address", "the two halves of an address do not match")
            return (address if sources else Address(address ^ ONES),)  # half an address points nowhere
        if (opcode.operation == "move" and sources) or (
            opcode.operation == "or" and instruction.src[1:] == instruction.src[:1] and not instruction.shift
        ):
            return (sources[0],)
        if opcode.form is Form.SHIFT_BY_REGISTER and isinstance(sources[1], int) and sources[1] >= 32:
            raise Fault("value", "it shifts by 32 or more")
        addresses = [isinstance(source, Address) for source in sources]
        if all(isinstance(source, int) for source in sources) and opcode.operation not in DRAWING:
            results = instruction.compute(INTEGERS, sources)
            if not any(addresses):
                return results
            is_offset = (opcode.operation == "add" and sum(addresses) == 1) or (
                opcode.operation == "sub" and not any(addresses[1:])
            )
            is_offset &= not (instruction.shift and addresses[-1])
            return tuple(Address(result if is_offset else 0) for result in results)
        if any(addresses) or any(isinstance(source, Datum) and source.opaque for source in sources):
            raise Fault("value", f"it computes with an address, or with {CALLER}")
        if opcode.operation == "count":
            self.complaints.append((self.at, "flags", "the flags depend on data"))
        return self._record(Step(self.at, instruction, sources))

    def _record(self, step: Step) -> tuple[Datum, ...]:
        step.results = tuple([Datum(step=step) for _ in step.instruction.dst])
        self._stretch.steps.append(step)
        return step.results

    def _write(self, register: int, content: Content) -> None:
        if register == self._isa.zero:
            return
        if self._level >= Level.REGISTER:
            self._meet(REGISTER, self._registers[register], content)
        self._registers[register] = content
        if register == self._isa.stack_pointer:
            self.stack_bytes = max(self.stack_bytes, _STACK_TOP - self._place(content, 0)[1])

    def _meet(self, channel: str, old: Content, new: Content) -> None:
        if old is not new and isinstance(old, Datum) and isinstance(new, Datum):
            self._stretch.meetings.append(Meeting(self.at, channel, old, new))

    def _touch(
        self, instruction: Instruction, sources: list[Content], results: tuple[Content, ...], word: Content = 0
    ) -> None:
        if self._level >= Level.PIPELINE:
            for touch in self._core.pipeline.touches(instruction.opcode):
                self._latch(touch, self._tapped(touch, instruction, sources, results, word))

    def _tapped(
        self,
        touch: Touch,
        instruction: Instruction,
        sources: list[Content],
        results: tuple[Content, ...],
        word: Content,
    ) -> Content:
        if touch.tap is Tap.SOURCE:
            return sources[touch.which]
        if touch.tap is Tap.RESULT:
            return results[touch.which]
        if touch.tap is Tap.OLD_RESULT:
            return self._registers[instruction.dst[0]]
        return word if touch.tap is Tap.MEMORY else 0

    def _latch(self, touch: Touch, content: Content) -> None:
        held = self._latches.get(touch.latch, self._unknown)
        entering = []
        if isinstance(content, Datum):
            entering.append((content, touch.mirrored))
            for old, mirrored in held:
                if old is not content or mirrored != touch.mirrored:
                    self._stretch.meetings.append(
                        Meeting(self.at, touch.latch, old, content, mirrored != touch.mirrored)
                    )
        self._latches[touch.latch] = entering if touch.sure else held + [new for new in entering if new not in held]

    def _shadow(self) -> None:
        pipeline = self._core.pipeline
        for at in range(self.at + 1, self.at + 1 + pipeline.shadow):
            if at in self._code.ends:
                self.complaints.append((self.at, SHADOW, "code outside this function follows the jump"))
                return
            instruction = self._code.instructions[at]
            sources = [self._registers[register] for register in instruction.src]
            if pipeline.shadow_executes and any(isinstance(source, Datum) for source in sources):
                self.complaints.append((self.at, SHADOW, "an instruction in the jump's shadow handles data"))
            for touch in pipeline.touches(instruction.opcode):
                if touch.latch in OPERAND_LATCHES:
                    for word in sources if touch.tap is Tap.MEMORY else [0]:
                        self._latch(touch._replace(sure=False), self._tapped(touch, instruction, sources, (), word))

    def _jump(self, instruction: Instruction, sources: list[Content]) -> int | None:
        form, tested = instruction.opcode.form, sources[0] if sources else self._flags
        if form is Form.BRANCH and isinstance(tested, Datum):  # going on checks the longest path of an early exit
            self.complaints.append((self.at, "branch", "the path depends on data, so the running time shows it"))
            return None
        if form in (Form.BRANCH, Form.RETURN):
            if isinstance(tested, Datum) or isinstance(tested, Address) != (form is Form.RETURN):
                raise Fault("branch", "the path depends on data")
            if form is Form.RETURN:
                return tested
            if (tested != 0) != (instruction.opcode.operation == "differ"):
                return None
        if instruction.label not in self._code.labels:
            raise Fault("control", f"'{instruction.label}' is not in this file")
        if form is Form.CALL:
            self._write(instruction.dst[0] if instruction.dst else self._isa.link, self._address(_CODE, self.at + 1))
        return self._address(_CODE, self._code.labels[instruction.label])

    # Memory

    def _place(self, base: Content, offset: int) -> Place:
        if isinstance(base, Datum):
            raise Fault("address", "an address depends on data")
        region, offset = divmod(base + offset & ONES, 1 << _REGION_BITS)
        if not (isinstance(base, Address) and 1 < region <= len(self._regions)):
            raise Fault("address", "it uses memory that it was not given")
        return self._regions[region - 1], offset

    def _word_at(self, place: Place) -> Content:
        if place not in self.memory:
            region, offset = place
            parameter, table = self._parameters.get(region), self._code.tables.get(region, ())
            words = self._signature.random_words if region == "random" else len(table)
            misaligned = parameter.locate(offset)[1] if parameter else offset % 4
            if misaligned or (region != _STACK and offset >= (parameter.size if parameter else 4 * words)):
                raise Fault("address", f"it uses memory outside '{region}', or misaligned")
            unknown = region == _STACK or (parameter and not parameter.is_read)
            self.memory[place] = table[offset // 4] if table else Datum(opaque=CALLER) if unknown else Datum(place)
        return self.memory[place]

    def _load(self, instruction: Instruction, base: Content, offset: int, register: int) -> None:
        region, offset = self._place(base, offset)
        is_byte = instruction.opcode.operation == "byte"
        parameter = self._parameters.get(region)
        start, byte = parameter.locate(offset) if parameter and is_byte else (offset, 0)
        place = (region, start)
        result = word = self._word_at(place)
        if place not in self._written and any(
            (other, offset & ~3) in self._written for other in self._signature.aliases(region)
        ):
            self.complaints.append((self.at, "aliasing", f"'{region}' is read after an output may have replaced it"))
        if is_byte:
            if isinstance(word, int) or "unaligned" not in getattr(self._parameters.get(region), "qualifiers", ()):
                raise Fault("address", "only unaligned inputs may be read by the byte")
            (result,) = self._record(Step(self.at, instruction, [word], byte=byte))
            word = Datum(opaque=f"the bytes around '{region}'")  # at an unknown alignment
        self._touch(instruction, [base], (result,), word)
        self._write(register, result)

    def _store(self, instruction: Instruction, base: Content, offset: int, data: Content) -> None:
        place = self._place(base, offset)
        old, parameter = self._word_at(place), self._parameters.get(place[0])
        in_frame = place[0] == _STACK and _STACK_TOP - self.stack_bytes <= place[1] < _STACK_TOP
        if not (in_frame or (parameter and parameter.is_written)):
            raise Fault("address", "it writes outside its frame and its outputs")
        if self._level >= Level.PIPELINE:
            self._meet(OVERWRITE, old, data)
        self._touch(instruction, [base, data], (), data)
        self.memory[place] = data
        self._written.add(place)

    def _transfer(self, instruction: Instruction, sources: list[Content]) -> int | None:
        sp, registers = self._isa.stack_pointer, sorted(instruction.src or instruction.dst)
        region, top = self._place(self._registers[sp], 0)
        size = 4 * len(registers)
        moved = self._address(region, top + (-size if sources else size))
        self._write(sp, moved)
        for number, register in enumerate(registers):
            if sources:
                self._store(instruction, moved, 4 * number, self._registers[register])
            else:
                self._load(instruction, moved, 4 * number - size, register)
        if sources or self._isa.registers[registers[-1]] != "pc":
            return None
        target, self._registers[registers[-1]] = self._registers[registers[-1]], self._on_entry[registers[-1]]
        if not isinstance(target, Address):
            raise Fault("branch", "the return address depends on data")
        return target
