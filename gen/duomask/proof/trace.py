"""Runs a function's instructions along their one path, and notes which words meet where.

Counters are numbers, and pointers are an `Address`. Everything else is a `Datum` that only records how it was computed.
What has no exact model here is a `Fault` or a complaint.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from operator import attrgetter
from typing import NamedTuple

from duomask.machine.algebra import INTEGERS, SHIFTS, signed
from duomask.machine.cores import Core
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import Form, Instruction
from duomask.machine.isa.ise import DRAWING
from duomask.machine.leakage import OVERWRITE, REGISTER, SHADOW, Level, Tap, Touch
from duomask.machine.listing import Code
from duomask.machine.signature import Signature
from duomask.proof.interrupts import INTERRUPT, InterruptWatch, isolates_mask
from duomask.proof.loops import LoopWatch
from duomask.proof.memory import STACK, Memory
from duomask.proof.records import CALLER, Address, Content, Datum, Exposure, Fault, Step, Stretch

_CODE = "<code>"  # its offsets number the instructions
_EXIT = -1  # where the caller goes on
_NOWHERE = Address("<nowhere>")  # anything computed from an address, but for an offset
_MAYBE_OPERAND_B = Touch("operand B", Tap.SOURCE, sure=False)
_LOGIC = frozenset({"xor", "and", "or", "xnor", "andn", "orn"})
_OPAQUE = attrgetter("opaque")
_SOURCE, _RESULT, _OLD_RESULT, _MEMORY = Tap.SOURCE, Tap.RESULT, Tap.OLD_RESULT, Tap.MEMORY  # quicker to look up
# Given the contents of its sources, runs an instruction. Returns where control goes, if not to the next one.
_Executor = Callable[[Instruction, list[Content]], int | None]


class _Decoded(NamedTuple):
    """What is the same each time that an instruction runs."""

    instruction: Instruction
    execute: _Executor
    untaken: Executed
    ends_stretch: bool


class Tracer:
    def __init__(self, code: Code, signature: Signature, core: Core, level: Level, hides: bool) -> None:
        """If the function `hides` its shares from interrupts, all that one could see is noted."""
        isa, pointers = core.isa, list(map(Address, signature.pointers))
        self.at = code.labels[signature.name]
        self.executed: list[Executed] = []
        self.complaints: list[tuple[int, str, str]] = []  # where, which channel, why
        self.memory = Memory(signature, code.tables, pointers[len(isa.arguments) :])
        self.interrupts = InterruptWatch(isa, partial(self._complain, INTERRUPT))
        self._hides = self._is_exposed = hides
        self._code, self._core, self._isa = code, core, isa
        self._has_transitions, self._has_latches = level >= Level.REGISTER, level >= Level.PIPELINE
        self._decoded = cache(self._decode)
        self._touches = cache(lambda opcode: core.pipeline.touches(opcode) if self._has_latches else ())
        self._registers: list[Content] = [Datum(opaque=CALLER) for _ in isa.registers]
        for register, pointer in zip(isa.arguments, pointers, strict=False):
            self._registers[register] = pointer
        self._registers[isa.stack_pointer] = Address(STACK)
        self._registers[isa.link] = Address(_CODE, _EXIT)
        if isa.zero is not None:
            self._registers[isa.zero] = 0
        self._on_entry = list(self._registers)
        self._doubtful: set[int] = set()  # registers that hold what is noted above, or what a veneer left
        self._latches: dict[str, list[tuple[Datum, bool]]] = {}
        self._unknown = [(Datum(opaque=CALLER), False)]
        self._flags: Content = Datum(opaque=CALLER)
        self._stretch = Stretch()
        self._loops = LoopWatch(self.executed)
        self._executors: dict[Form, _Executor] = {
            Form.LOAD: self._execute_load,
            Form.STORE: self._execute_store,
            **dict.fromkeys([Form.PUSH, Form.POP], self._transfer),
            **dict.fromkeys([Form.BRANCH, Form.JUMP, Form.CALL], self._jump),
            Form.RETURN: lambda _, sources: self._return_to(sources[0]),
            Form.SYSTEM: self._system,
            Form.MASKED: self._execute_masked,
            Form.NOP: lambda instruction, sources: self._touch(instruction, sources, ()),
        }

    @property
    def stack_bytes(self) -> int:
        return self.memory.stack_bytes

    def run(self) -> Iterator[Stretch]:
        code = self._code
        while True:
            instruction, execute, untaken, ends_stretch = self._decoded(self.at)
            if self._doubtful:
                self._check_doubts(instruction)
            target = execute(instruction, [self._registers[register] for register in instruction.src])
            self.executed.append(untaken if target is None else untaken._replace(taken=True))
            if target is not None:
                self._loops.jumped(self.at)
                if self._has_latches:
                    self._shadow()
            if target is not None or ends_stretch:
                yield self._stretch
                self._stretch = Stretch()
            if target == _EXIT:
                return
            if target is None and self.at + 1 in code.ends:
                raise Fault("control", "it runs past the end of the function")
            self.at = self.at + 1 if target is None else target

    def leftovers(self) -> Iterator[tuple[str, Datum]]:
        """After `run`: what remains where the caller might meet it."""
        isa = self._isa
        for register, content in enumerate(self._registers):
            if register not in (*isa.scratch, isa.link) and content != self._on_entry[register]:
                self._complain("convention", f"{isa.registers[register]} is not restored")
        if self.interrupts.is_held:
            self._complain(INTERRUPT, "it returns with interrupts held off")
        return self._data_in_core([("the stack", content) for content in self.memory.stack()])

    def _data_in_core(self, also: Iterable[tuple[str, Content]] = ()) -> Iterator[tuple[str, Datum]]:
        """What the registers and latches hold of this call's data."""
        held = [*zip(self._isa.registers, self._registers, strict=True), *also]
        held += [(f"the {latch} latch", datum) for latch, data in self._latches.items() for datum, _ in data]
        return ((where, content) for where, content in held if isinstance(content, Datum) and content.opaque != CALLER)

    def _complain(self, channel: str, reason: str) -> None:
        self.complaints.append((self.at, channel, reason))

    def _decode(self, at: int) -> _Decoded:
        code, instruction = self._code, self._code.instructions[at]
        form = instruction.opcode.form
        untaken = Executed(instruction, *code.layout[at], taken=False)
        ends_stretch = at + 1 in code.starts or form is Form.BRANCH
        is_logic = instruction.opcode.operation in _LOGIC and len(set(instruction.src)) == 2
        execute = self._executors.get(form, self._execute_logic if is_logic else self._execute_data)
        return _Decoded(instruction, execute, untaken, ends_stretch)

    def _check_doubts(self, instruction: Instruction) -> None:
        for register in self._doubtful.intersection(instruction.src):
            name = self._isa.registers[register]
            self._complain("linker", f"a veneer for a jump between sections may have changed {name}")

    def _execute_load(self, instruction: Instruction, sources: list[Content]) -> None:
        self._write(instruction.dst[0], self._load(instruction, sources[0], instruction.imm or 0))

    def _execute_store(self, instruction: Instruction, sources: list[Content]) -> None:
        self._store(instruction, sources[0], instruction.imm or 0, sources[1])

    def _execute_logic(self, instruction: Instruction, sources: list[Content]) -> None:
        """Most of any trace is logic on two words of data, which needs none of the checks of `_compute`."""
        first, second = sources
        if not (isinstance(first, Datum) and isinstance(second, Datum)) or first.opaque or second.opaque:
            self._execute_data(instruction, sources)
            return
        step = Step(self.at, instruction, [first, second])
        step.results = (Datum(None, step),)
        self._stretch.steps.append(step)
        self._touch(instruction, sources, step.results)
        self._write(instruction.dst[0], step.results[0])

    def _execute_data(self, instruction: Instruction, sources: list[Content]) -> None:
        results = self._compute(instruction, sources)
        self._touch(instruction, sources, results)
        for register, result in zip(instruction.dst, results, strict=True):
            self._write(register, result)
        if instruction.opcode.operation == "count":
            self._flags = results[0]

    def _execute_masked(self, instruction: Instruction, sources: list[Content]) -> None:
        hazard = self._core.hazard
        recent = [step.instruction for step in self.executed[-1 - 2 * hazard.slots :]]
        if hazard.may_spoil(instruction, [other for other in recent if other not in self._code.removable]):
            self._complain("hazard", "the core may compute this wrongly within two slots of a load or store")
        self._execute_data(instruction, sources)

    # Interrupts

    def _system(self, instruction: Instruction, sources: list[Content]) -> None:
        """A build may replace a hold or a restore with a no-op or with the call of a hook. This covers all three."""
        isa, operation = self._isa, instruction.opcode.operation
        read = self.interrupts.execute(operation, sources, len(self.executed))
        for register in instruction.dst:
            self._write(register, read)
        if operation not in ("hold", "restore_mask"):
            return
        stack = self._registers[isa.stack_pointer]
        if isinstance(stack, Address) and stack.offset % isa.stack_alignment:
            self._complain("convention", "the stack is not aligned for the call of an interrupt hook")
        if operation == "restore_mask" and isa.hooks_change_link:
            self._write(isa.link, _NOWHERE)
        self._is_exposed = not self.interrupts.is_held and self._hides
        if operation == "restore_mask" or not self._hides:  # or else each word was noted as it came
            self._stretch.exposures += (Exposure(self.at, *held) for held in self._data_in_core())
        # A handler or a hook puts the registers back, but not the latches.
        self._latches = {}

    def _expose(self, where: str, content: Content) -> None:
        if isinstance(content, Datum) and content.opaque != CALLER:
            self._stretch.exposures.append(Exposure(self.at, where, content))

    # Values

    def _compute(self, instruction: Instruction, sources: list[Content]) -> tuple[Content, ...]:
        opcode = instruction.opcode
        if instruction.label:
            return (self._table_address(instruction, sources),)
        if (opcode.operation == "move" and sources) or (
            opcode.operation == "or" and instruction.src[1:] == instruction.src[:1] and not instruction.shift
        ):
            return (sources[0],)
        if opcode.operation in SHIFTS and len(sources) == 2:
            self._check_amount(instruction, sources[1])
        operands = [source for source in sources if not isinstance(source, Address)]
        data = [operand for operand in operands if isinstance(operand, Datum)]
        has_address = len(operands) < len(sources)
        if has_address and (mask := isolates_mask(instruction, sources)):
            return (mask,)
        if not data and opcode.operation not in DRAWING:
            return self._move_pointer(instruction, sources) if has_address else instruction.compute(INTEGERS, operands)
        if has_address or any(map(_OPAQUE, data)):
            raise Fault("value", f"it computes with an address, or with {CALLER}")
        if opcode.operation == "count":
            self._complain("flags", "the flags depend on data")
        return self._record(Step(self.at, instruction, operands))

    @staticmethod
    def _check_amount(instruction: Instruction, amount: Content) -> None:
        if isinstance(amount, Datum):
            raise Fault("value", "a shift amount depends on the inputs")
        if isinstance(amount, int) and not instruction.opcode.takes_amount(amount):
            raise Fault("value", "it shifts by 32 or more")

    def _move_pointer(self, instruction: Instruction, sources: list[Content]) -> tuple[Content, ...]:
        (index, pointer), *others = [(n, source) for n, source in enumerate(sources) if isinstance(source, Address)]
        operation = instruction.opcode.operation
        is_offset = operation == "add" or (operation == "sub" and index == 0)
        if not is_offset or others or (index and instruction.shift) or pointer.region not in self.memory:
            return (_NOWHERE,) * len(instruction.dst)
        (offset,) = instruction.compute(INTEGERS, [pointer.offset if x is pointer else x for x in sources])
        return (Address(pointer.region, signed(offset)),)

    def _table_address(self, instruction: Instruction, sources: list[Content]) -> Address:
        table, _, offset = instruction.label.partition("+")
        if table not in self._code.tables:
            raise Fault("address", f"there is no table '{table}'")
        half = Address(f"<half of {instruction.label}>")
        if sources and sources != [half]:
            raise Fault("address", "the two halves of an address do not match")
        if instruction in self._code.removable:
            # Then the register keeps its word. That shows nowhere if the other half replaces it at once.
            following = instruction if self.at + 1 in self._code.ends else self._code.instructions[self.at + 1]
            if not (following.opcode.operation == "address_end" and following.dst == following.src == instruction.dst):
                self._complain("linker", "relaxation may remove this instruction")
        return Address(table, int(offset or 0)) if sources else half

    def _record(self, step: Step) -> tuple[Datum, ...]:
        step.results = tuple([Datum(None, step) for _ in step.instruction.dst])
        self._stretch.steps.append(step)
        return step.results

    def _write(self, register: int, content: Content) -> None:
        if self._is_exposed:
            self._expose(self._isa.registers[register], content)
        if register == self._isa.zero:
            return
        if register in self._code.reserved:
            self._complain("convention", f"{self._isa.registers[register]} is reserved")
        if self._has_transitions:
            self._meet(REGISTER, self._registers[register], content)
        self._registers[register] = content
        self._doubtful.discard(register)
        if register == self._isa.stack_pointer:
            self.memory.move_stack(content)
            if self._hides and isinstance(content, Address):
                self.interrupts.move_stack(content.offset)

    # Latches

    def _meet(self, channel: str, old: Content, new: Content) -> None:
        if old is not new and isinstance(old, Datum) and isinstance(new, Datum):
            self._stretch.meetings.append((self.at, channel, old, new, False))

    def _touch(
        self, instruction: Instruction, sources: list[Content], results: tuple[Content, ...], word: Content = 0
    ) -> None:
        for touch in self._touches(instruction.opcode):
            self._latch(touch, self._tapped(touch, instruction, sources, results, word))

    def _tapped(
        self,
        touch: Touch,
        instruction: Instruction,
        sources: list[Content],
        results: tuple[Content, ...],
        word: Content,
    ) -> Content:
        if (tap := touch.tap) is _SOURCE:
            return sources[touch.which]
        if tap is _RESULT:
            return results[touch.which]
        if tap is _OLD_RESULT:
            return self._registers[instruction.dst[0]]
        return word if tap is _MEMORY else 0

    def _latch(self, touch: Touch, content: Content) -> None:
        latch, _, _, sure, mirrored, _ = touch
        if not isinstance(content, Datum):
            if sure:
                self._latches[latch] = []
            return
        if self._is_exposed:
            self._expose(f"the {latch} latch", content)
        held, entering = self._latches.get(latch, self._unknown), (content, mirrored)
        for old, was_mirrored in held:
            if old is not content or was_mirrored != mirrored:
                self._stretch.meetings.append((self.at, latch, old, content, was_mirrored != mirrored))
        self._latches[latch] = [entering] if sure else held if entering in held else [*held, entering]

    def _shadow(self) -> None:
        code, pipeline = self._code, self._core.pipeline
        at, slots = self.at, pipeline.shadow
        while slots:
            at += 1
            if at in code.ends:
                self._complain(SHADOW, "code outside this function follows the jump")
                return
            instruction = code.instructions[at]
            slots -= instruction not in code.removable
            sources = [self._registers[register] for register in instruction.src]
            if pipeline.shadow_executes and any(isinstance(source, Datum) for source in sources):
                self._complain(SHADOW, "an instruction in the jump's shadow handles data")
            for touch in pipeline.touches(instruction.opcode):
                if touch.latch in pipeline.early:
                    for word in sources if touch.tap is Tap.MEMORY else [0]:
                        self._latch(touch._replace(sure=False), self._tapped(touch, instruction, sources, (), word))
            self._touch_as_single_access(instruction)

    # Control

    def _jump(self, instruction: Instruction, sources: list[Content]) -> int | None:
        code, form, tested = self._code, instruction.opcode.form, sources[0] if sources else self._flags
        target = code.labels.get(instruction.label)
        if target is None:
            raise Fault("control", f"this file has no code at '{instruction.label}'")
        if not code.reaches(self.at, target):
            raise Fault("control", "its target may be out of reach, and an assembler would rewrite or refuse it")
        if form is Form.BRANCH:
            self._loops.tested.append(tested if isinstance(tested, int) else 0)
            if isinstance(tested, Datum):  # going on checks the longest path of an early exit
                self._complain("branch", "the path depends on data, so the running time shows it")
                return None
            if isinstance(tested, Address):
                raise Fault("branch", "the path depends on an address")
            if (tested != 0) != (instruction.opcode.operation == "differ"):
                return None
        if form is Form.CALL:
            link = instruction.dst[0] if instruction.dst else self._isa.link
            self._write(link, _NOWHERE if self.at + 1 in code.ends else Address(_CODE, self.at + 1))
        if code.function_at[self.at].section != code.function_at[target].section:
            self._pass_veneer()
        return target

    def _pass_veneer(self) -> None:
        """It may be there or not. If it is, it builds the target's address with movw and movt."""
        for register in self._isa.veneer_registers:
            if register in self._code.reserved:
                self._complain("linker", f"a veneer may change {self._isa.registers[register]}, which is reserved")
            if self._has_latches:
                self._latch(_MAYBE_OPERAND_B, self._registers[register])
            self._doubtful.add(register)

    @staticmethod
    def _return_to(target: Content) -> int:
        if isinstance(target, Datum):
            raise Fault("branch", "the return address depends on data")
        if not (isinstance(target, Address) and target.region == _CODE):
            raise Fault("control", "it jumps to something other than the instruction after a call")
        return target.offset

    # Memory

    def _load(self, instruction: Instruction, base: Content, offset: int) -> Content:
        is_byte = instruction.opcode.operation == "byte"
        word, byte, doubt = self.memory.load(base, offset, 1 if is_byte else 4)
        if doubt:
            self._complain("aliasing", doubt)
        result = word
        if is_byte:
            assert isinstance(word, Datum) and isinstance(base, Address)
            (result,) = self._record(Step(self.at, instruction, [word], byte=byte))
            word = Datum(opaque=f"the bytes around '{base.region}'")  # at an unknown alignment
        self._touch(instruction, [base], (result,), word)
        return result

    def _store(self, instruction: Instruction, base: Content, offset: int, data: Content) -> None:
        old = self.memory.store(base, offset, data)
        if self._has_latches:
            self._meet(OVERWRITE, old, data)
        self._touch(instruction, [base, data], (), data)

    def _transfer(self, instruction: Instruction, sources: list[Content]) -> int | None:
        sp, target = self._isa.stack_pointer, None
        top = self._registers[sp]
        assert isinstance(top, Address)
        if self._has_latches:
            self._touch_as_single_access(instruction)
        if sources:
            self._write(sp, bottom := Address(STACK, top.offset - 4 * len(sources)))
            for number, source in enumerate(sources):
                self._store(instruction, bottom, 4 * number, source)
            return None
        for number, register in enumerate(instruction.dst):
            content = self._load(instruction, top, 4 * number)
            if self._isa.registers[register] == "pc":
                target = self._return_to(content)
            else:
                self._write(register, content)
        if instruction.moves_stack:
            self._write(sp, Address(STACK, top.offset + 4 * len(instruction.dst)))
        return target

    def _touch_as_single_access(self, instruction: Instruction) -> None:
        """A wide push or pop of one register is assembled as a str or ldr, which show that register."""
        registers = instruction.src or instruction.dst
        if (
            instruction.opcode.form in (Form.PUSH, Form.POP)
            and len(registers) == 1
            and self._isa.size(instruction) == 4
        ):
            self._latch(_MAYBE_OPERAND_B, self._registers[registers[0]])
