"""The one executor. It follows a call along its one path, and writes down a trace.

It knows no instruction set: the rows of `isa` say what each instruction does. A subclass stands for the caller, and
so says where the code is, what memory holds, and what to make of a branch that depends on data.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from duomask.machine import computations, flags
from duomask.machine.algebra import INTEGERS, ONES, Algebra
from duomask.machine.buffers import Loaded
from duomask.machine.computations import Computation, Folding, Pending
from duomask.machine.cores.timing import Executed
from duomask.machine.isa import ACCESSES, JUMPS, Form, Instruction, InstructionSet, Opcode
from duomask.machine.latches import Latches
from duomask.machine.leakage import FLAGS, OVERWRITE, REGISTER, VALUE, Level, Pipeline, Tap, Touch
from duomask.machine.ports import Reading, Transition, reading_of
from duomask.machine.symbols import PLACE, PUBLIC, RANDOM, SECRET, UNKNOWN, Symbol
from duomask.machine.trace import CALLER, Content, Datum, Fault, Flaw, Step, Stretch, taint_of

EXIT = -1  # where a call goes when it returns
_NOT_PUBLIC = RANDOM | SECRET | UNKNOWN
_LOGIC_FLAGS = 3  # N and Z, and C after a shift
_INVERTIBLE = ("xor", "add", "sub")
_FOLDING = Folding()
_ANY_PUBLIC_WORD = (0,)
Handler = Callable[["Fetched", list[Content]], int | None]  # takes the sources; returns the target, if it jumps


@dataclass(slots=True)
class Fetched:
    """What is the same each time that an instruction runs."""

    instruction: Instruction
    untaken: Executed
    execute: Handler
    computation: Computation | None
    touches: tuple[Touch, ...]
    reading: Reading | None
    reveals: bool
    ends_stretch: bool
    quiet: Computation | None = None  # the same without its flags, if those may be deferred
    dead_end: Fault | None = None  # if nothing may follow it
    next_step: "Fetched | None" = None  # of the same instruction


def is_public(word: Content) -> bool:
    return not (isinstance(word, Symbol) and word.taint & _NOT_PUBLIC)


class Processor(ABC):
    on: Algebra = INTEGERS  # computes with words that are numbers
    draws_numbers = False  # whether masks from the core's generator are numbers too

    def __init__(self, isa: InstructionSet, pipeline: Pipeline, level: Level | None, entry: int) -> None:
        """Without a `level` it takes no samples."""
        self.isa, self.pipeline, self.level, self.pc = isa, pipeline, level, entry
        self.registers: list[Content] = [isa.at_reset.get(register, 0) for register in range(len(isa.names))]
        self.latches: Latches[Content] = Latches(pipeline.names, 0, is_public)
        self.conditions: list[Instruction] = []  # of the instructions that remain of an IT block, as branches
        self.executed: list[Executed] = []
        self.complaints: dict[tuple[int, str], str] = {}  # the reasons, by address and channel
        self.stretch = Stretch()
        self.shown: list[Transition[Content]] = []  # by the current instruction
        self.has_transitions, self.has_latches = ((level or 0) >= least for least in (Level.REGISTER, Level.PIPELINE))
        self.fetched: Callable[[int], Fetched | None] = cache(self.fetch_afresh)
        self._prepared, self._shadows = cache(self._prepare_steps), cache(self.shadow)
        self._next_step: Fetched | None = None

    # What the caller decides.

    @abstractmethod
    def fetch(self, address: int) -> tuple[Instruction | None, int]:
        """The instruction at `address`, if it is known, and its size."""

    @abstractmethod
    def load(self, base: Content, offset: int, size: int) -> tuple[Content, Sequence[Content]]:
        """The bytes, and the aligned words that carry them over the bus."""

    @abstractmethod
    def store(self, base: Content, offset: int, size: int, word: Content) -> Sequence[tuple[Content, Content]]:
        """Each aligned word that it changes, before and after."""

    @abstractmethod
    def pin(self, word: Content, flaw: Flaw) -> int:
        """The number of a word that has to be the same for all inputs."""

    def place(self, base: Content, offset: int, size: int) -> tuple[Hashable, int]:
        """Of an access: a region of memory, and which of its words is the first that is moved."""
        return ("", base + offset >> 2) if isinstance(base, int) else (base, offset >> 2)

    def carrier(self, base: Content, size: int, stored: Content) -> Content:
        """What a store puts on the bus, given what `store` says of the word after it."""
        return stored

    def stray_sum(self, base: Content, word: Content) -> Content:
        return self.compute(computations.ADD, [base, word])[0]

    def return_address(self, address: int) -> Content:
        return address | self.isa.code_bit

    def destination(self, word: Content, exchanges: bool) -> int:
        """Where a jump to the contents of a register goes. If it `exchanges`, bit 0 chooses the instruction set."""
        address = self.pin(word, Flaw.PATH)
        if exchanges and self.isa.code_bit & ~address:
            raise Fault(Flaw.UNSUPPORTED, "it jumps to an even address, which leaves Thumb state")
        return address & ~1

    def target(self, now: Fetched) -> int:
        """Where a jump with a fixed target goes."""
        return self.pc + (now.instruction.imm or 0) & ONES

    def unknown_instruction(self) -> Exception:
        return Fault(Flaw.UNSUPPORTED, "the machine does not support this instruction")

    def prepare(self, address: int, instruction: Instruction, size: int) -> Fetched:
        form = instruction.opcode.form
        execute = self._access if form in ACCESSES else self._jump if form in JUMPS else self.operate
        touches = self.pipeline.latches.get(self.isa.route(instruction, size), ()) if self.has_latches else ()
        ports = self.pipeline.ports if self.has_latches else ()
        reading = reading_of(instruction, self.isa, ports) if ports else None
        computation = (instruction.as_built if self.level and self.pipeline.masks_overlap else instruction).computation
        untaken = Executed(instruction, address, size, taken=False)
        ends_stretch = form is Form.BRANCH
        now = Fetched(instruction, untaken, execute, computation, touches, reading, instruction.reveals, ends_stretch)
        is_logic = instruction.opcode.in_it_block and len(instruction.opcode.writes) <= _LOGIC_FLAGS
        if is_logic and self.pipeline.has_flags and not self.pipeline.is_one_core:
            now.quiet = instruction.quiet.computation
        return now

    def _prepare_steps(self, address: int, instruction: Instruction, size: int) -> Fetched:
        """The first of its steps, if it has several. Only the last moves on, also where one before it returns."""
        *early, last = instruction.steps or (instruction,)
        now = final = self.prepare(address, last, size)
        for step in reversed(early):
            now = replace(self.prepare(address, step, 0), next_step=now)
            if step.opcode.form is Form.RETURN:
                now.execute, final.execute = self._pass, self._operate_and_return
        if early and self.has_latches and not self.pipeline.knows_steps:
            now.dead_end = Fault(Flaw.UNSUPPORTED, "the profile does not say how this core runs Zcmp's instructions")
        return now

    def _pass(self, now: Fetched, sources: list[Content]) -> None:
        self.retire(now, sources, ())

    def _operate_and_return(self, now: Fetched, sources: list[Content]) -> int:
        self.operate(now, sources)
        return self.destination(self.registers[self.isa.link], exchanges=True)

    # Following the path.

    def run(self) -> Iterator[Stretch]:
        """Until the call returns, or a fault is added to `complaints`."""
        try:
            while self.pc != EXIT:
                if self.step():
                    yield self.stretch
                    self.stretch = Stretch()
        except Fault as fault:
            self.complain(fault.channel, str(fault), fault.address)
            yield self.stretch

    def step(self) -> bool:
        """Run one instruction. True if that ends a stretch."""
        now = self._next_step or self.fetched(self.pc)
        if now is None:
            raise self.unknown_instruction()
        self._next_step = now.next_step
        self.shown = self.latches.read(now.reading, self.registers) if now.reading else []
        if self.level:
            self.stretch.samples.append((len(self.executed), self.shown))
        self.executed.append(now.untaken)
        target = self._conditionally(now) if self.conditions else now.execute(now, self.sources(now))
        if target is None:
            if now.dead_end:
                raise now.dead_end
            self.pc += now.untaken.size
            return now.ends_stretch
        self.executed[-1] = now.untaken._replace(taken=True)
        self.jumped(target)
        return True

    def jumped(self, target: int) -> None:
        if self.has_latches:
            self._cast_shadow(self.pc + self.executed[-1].size)
        self.pc = target

    def complain(self, channel: str, reason: str, address: int | None = None) -> None:
        """By default about the current instruction, or the one that returned."""
        here = self.executed[-1].address if self.pc == EXIT else self.pc
        self.complaints.setdefault((here if address is None else address, channel), reason)

    def fetch_afresh(self, address: int) -> Fetched | None:
        instruction, size = self.fetch(address)
        return self._prepared(address, instruction, size) if instruction else None

    def sources(self, now: Fetched) -> list[Content]:
        registers = self.registers
        registers[self.isa.pc] = now.untaken.address + self.isa.pc_ahead
        return [registers[register] for register in now.instruction.src]

    # Words.

    def compute(self, computation: Computation, operands: list[Content]) -> Sequence[Content]:
        """Numbers where the results are the same for all inputs, and else the results of a new step."""
        taint, may_fold = 0, computation.may_fold or (len(operands) == 2 and operands[0] is operands[1])
        for word in operands:
            if isinstance(word, Symbol):
                taint |= word.taint
            else:
                may_fold = True
        if computation.draws and not self.draws_numbers:
            return self.record(computation, operands, taint | RANDOM)
        if not taint:
            return computation.run(self.on, *operands)
        if not (may_fold or taint & PLACE):
            return self.record(computation, operands, taint)
        folded = computation.run(_FOLDING, *operands)
        if not any(isinstance(word, Pending) for word in folded):
            return folded
        recorded = (self.on_addresses if taint & PLACE else self.record)(computation, operands, taint)
        return [datum if isinstance(word, Pending) else word for word, datum in zip(folded, recorded, strict=True)]

    def on_addresses(self, computation: Computation, operands: list[Content], taint: int) -> Sequence[Content]:
        """For what is more than moving a pointer by a number."""
        return self.record(computation, operands, taint)

    def record(self, computation: Computation, operands: list[Content], taint: int) -> tuple[Datum, ...]:
        if taint & (PLACE | UNKNOWN):
            raise Fault(VALUE, f"it computes with an address, or with {CALLER}")
        step = Step(len(self.executed) - 1, self.pc, computation, operands)  # type: ignore[arg-type]
        step.results = tuple([Datum(taint, step) for _ in range(computation.results)])
        self.stretch.steps.append(step)
        return step.results

    def reveal(self, word: Content) -> Content:
        if is_public(word):
            return word
        return self.record(computations.REVEAL, [word], PUBLIC | taint_of(word) & (PLACE | UNKNOWN))[0]

    def show(self, channel: str, word: Content) -> None:
        if isinstance(word, Datum):
            self.shown.append((channel, 0, word, False))

    def write(self, register: int, word: Content) -> None:
        if register != self.isa.zero:
            if self.has_transitions:
                self.shown.append((REGISTER, self.registers[register], word, False))
            self.registers[register] = word

    def retire(
        self,
        now: Fetched,
        sources: Sequence[Content],
        results: Sequence[Content],
        moved: Sequence[Content] = (),
        carry: Sequence[Content] = (),
    ) -> Sequence[Content]:
        """Show what the instruction handled, and write and return its results. `carry` is what C comes from."""
        dst = now.instruction.dst
        if now.reveals:
            results = list(map(self.reveal, results))
        for word in results:
            self.show(VALUE, word)
        if now.touches:
            replaced = [self.registers[register] for register in dst]
            sums = self._sums(now, sources) if moved and dst else ()
            flagged = (*results, *carry) if now.instruction.opcode.writes else ()
            met = self.latches.run(now.touches, (sources, results, replaced, moved, _ANY_PUBLIC_WORD, sums, flagged))
            if now.reveals and now.instruction.opcode.operation in _INVERTIBLE and not now.instruction.shift:
                # Either operand follows from the other now.
                met = [pair for pair in met if [*pair[1:3]] != sources]
            self.shown += met
        for register, word in zip(dst, results, strict=False):  # a comparison has a result and no destination
            self.write(register, word)
        return results

    def _sums(self, now: Fetched, sources: Sequence[Content]) -> list[Content]:
        """By port, where a latch takes one."""
        sums: list[Content] = [0] * len(self.pipeline.ports)
        for port in (touch.which for touch in now.touches if touch.tap is Tap.SUM):
            for register in self.latches.ports.selected[port]:
                sums[port] = self.stray_sum(sources[0], self.registers[register])
        return sums

    def set_state(self, now: Fetched, result: Content, words: Sequence[Content]) -> None:
        """Write the flags or special registers that the instruction's row lists."""
        registers = now.instruction.opcode.writes
        if now.reveals:
            pairs = zip(registers, words, strict=True)
            words = [self.reveal(word) if register in self.isa.result_flags else word for register, word in pairs]
        self._show_flags([self.registers[register] for register in registers], words)
        for register, word in zip(registers, words, strict=True):
            self.registers[register] = word if register in self.isa.flags else self.pin(word, Flaw.PATH)

    def _show_flags(self, old: Sequence[Content], new: Sequence[Content]) -> None:
        if self.pipeline.has_flags:
            if self.has_latches and self.pipeline.is_one_core:  # a proof has the latches for them
                self.shown += [(FLAGS, before, after, False) for before, after in zip(old, new, strict=True)]
            return
        taints = set(map(taint_of, (*old, *new)))
        if self.has_transitions and any(t & SECRET for t in taints) and not any(t & (PLACE | UNKNOWN) for t in taints):
            self.show(FLAGS, *self.compute(computations.changed_flags(len(new)), [*old, *new]))

    def state(self, registers: Iterable[int]) -> list[Content]:
        """For an instruction that reads flags."""
        return [self._worked_out(self.registers[register]) for register in registers]

    def _worked_out(self, word: Content) -> Content:
        if not isinstance(word, flags.Deferred):
            return word
        return self.compute(word.computation, list(map(self._worked_out, word.operands)))[word.index]

    @staticmethod
    def _may_defer(opcode: Opcode, sources: list[Content]) -> bool:
        """Not for numbers, nor for a shift by anything else."""
        are_numbers = [isinstance(word, int) for word in sources]
        return not all(are_numbers) and (are_numbers[-1] or not opcode.reads)

    def _defer_flags(self, now: Fetched, sources: list[Content]) -> None:
        assert now.quiet and now.computation
        opcode = now.instruction.opcode
        sign, zero, *carry = opcode.writes
        if opcode.reads and not self.pin(sources[-1], Flaw.PATH) & 0xFF:  # a shift by no place keeps C
            carry = []
        (result,) = self.retire(now, sources, self.compute(now.quiet, sources), carry=sources[: len(carry)])
        for index, register in enumerate((sign, zero)):
            self.registers[register] = flags.Deferred(flags.SIGN_AND_ZERO, [result], index, result)
        for register in carry:
            operands = [*[0] * len(opcode.reads), *sources]
            self.registers[register] = flags.Deferred(now.computation, operands, _LOGIC_FLAGS, sources[0])

    # The three kinds of instruction.

    def results(self, now: Fetched, sources: list[Content]) -> Sequence[Content]:
        if now.computation is None:
            return ()
        reads = now.instruction.opcode.reads
        return self.compute(now.computation, [*self.state(reads), *sources] if reads else sources)

    def operate(self, now: Fetched, sources: list[Content], condition: Content = 1) -> int | None:
        """Unless the `condition` holds, all that it writes keeps its value."""
        instruction, opcode = now.instruction, now.instruction.opcode
        if now.quiet and condition == 1 and self._may_defer(opcode, sources):
            self._defer_flags(now, sources)
            return None
        results = self.results(now, sources)
        if opcode.is_plain and condition == 1:
            self.retire(now, sources, results)
            return self._written_target(now)
        if opcode.duration and any(taint_of(word) & SECRET for word in sources):
            self.complain(Flaw.TIMING, f"a secret or a share enters {opcode.duration}")
        if condition != 1:
            kept = self.state(instruction.dst + opcode.writes)
            pairs = zip(results, [0] * (len(results) - len(kept)) + kept, strict=True)  # a comparison keeps nothing
            results = [self.compute(computations.SELECT, [condition, *pair])[0] for pair in pairs]
        count = len(results) - len(opcode.writes)
        carry = results[count + 2 :] if self.pipeline.has_flags and self.has_latches else ()
        if len(carry) > 1:
            carry = self.compute(flags.CARRY_AND_OVERFLOW, [*carry])
        self.retire(now, sources, results[:count], carry=carry)
        if opcode.writes:
            self.set_state(now, results[0], results[count:])
        self.conditions += opcode.conditions
        return self._written_target(now)

    def _written_target(self, now: Fetched, exchanges: bool = False) -> int | None:
        pc = self.isa.pc
        return self.destination(self.registers[pc], exchanges) if pc in now.instruction.dst else None

    def _access(self, now: Fetched, sources: list[Content]) -> int | None:
        instruction, access = now.instruction, now.instruction.opcode.access
        base_register = instruction.src[0] if access.base is None else access.base
        base = self.registers[base_register]
        if base_register == self.isa.pc and access.index_shift is None:
            base = self.pc + self.isa.pc_ahead & ~3
        distance = (instruction.imm or 0) + access.step * len(instruction.dst or instruction.src)
        start, offset = base, distance if access.before else 0
        if access.index_shift is not None:
            (index,) = self.compute(computations.SHIFT_LEFT, [sources[-1], access.index_shift])
            (start,) = self.compute(computations.ADD, [base, index])
        updated = self.compute(computations.ADD, [base, distance & ONES]) if access.writeback else ()
        if instruction.opcode.form in (Form.STORE, Form.PUSH):
            for word in updated:  # first, so that a push never writes below the stack pointer
                self.write(base_register, word)
            self._store(now, sources, start, offset)
            return None
        words = self._load(now, sources, start, offset)
        for word in updated:
            self.write(base_register, word)
        if not instruction.dst:  # a table of distances
            return self.pc + self.isa.pc_ahead + 2 * self.pin(words[0], Flaw.PATH)
        return self._written_target(now, exchanges=True)

    def _load(self, now: Fetched, sources: list[Content], start: Content, offset: int) -> list[Content]:
        access, words, moved = now.instruction.opcode.access, [], list[Content]()
        for number in range(len(now.instruction.dst) or 1):
            word, carriers = self.load(start, offset + 4 * number, access.size)
            if access.signed:
                (word,) = self.compute(computations.field(0, 8 * access.size, True), [word])
            words.append(word)
            moved += carriers
            if (buffers := self.pipeline.buffers) and self.has_latches:
                region, first = self.place(start, offset + 4 * number, access.size)
                for index, carrier in enumerate(carriers, first):
                    self.shown += self.latches.load(buffers, Loaded(region, index % buffers, carrier))
        self.retire(now, sources, words, moved)
        return words

    def _store(self, now: Fetched, sources: list[Content], start: Content, offset: int) -> None:
        opcode, moved = now.instruction.opcode, []
        for number, word in enumerate(sources if opcode.form is Form.PUSH else sources[1:2]):
            if opcode.access.size < 4:
                (word,) = self.compute(computations.field(0, 8 * opcode.access.size), [word])
            self.show(VALUE, word)
            for old, new in self.store(start, offset + 4 * number, opcode.access.size, word):
                moved.append(self.carrier(start, opcode.access.size, new))
                if self.has_latches:
                    self.shown.append((OVERWRITE, old, new, False))
        self.retire(now, sources, (), moved)

    def condition(self, branch: Instruction, sources: list[Content]) -> Content:
        assert branch.computation
        return self.compute(branch.computation, [*self.state(branch.opcode.reads), *sources])[0]

    def _jump(self, now: Fetched, sources: list[Content]) -> int | None:
        instruction, form = now.instruction, now.instruction.opcode.form
        self.retire(now, sources, ())
        if form is Form.BRANCH:
            target = self.target(now)
            return target if self.pin(self.condition(instruction, sources), Flaw.PATH) else None
        if sources:
            (word,) = self.compute(computations.ADD, [sources[0], (instruction.imm or 0) & ONES])
            target = self.destination(word, exchanges=True)
        else:
            target = self.target(now)
        if form is Form.CALL:
            self.write(self.isa.link_of(instruction), self.return_address(self.pc + now.untaken.size))
        return target

    # Instructions that may not take effect.

    def _conditionally(self, now: Fetched) -> int | None:
        holds = self.condition(self.conditions.pop(0), [])
        instruction, opcode = now.instruction, now.instruction.opcode
        leaves = (
            opcode.form in JUMPS or self.isa.pc in instruction.dst or (opcode.form is Form.LOAD and not instruction.dst)
        )
        if opcode.unconditional or opcode.form is Form.BRANCH or (leaves and self.conditions):
            raise Fault(Flaw.UNSUPPORTED, "it is unpredictable at this place in an IT block")
        if opcode.in_it_block:
            now = replace(now, instruction=instruction.quiet, computation=instruction.quiet.computation, quiet=None)
        # A data instruction takes its cycle either way, so its condition may differ between inputs.
        if isinstance(holds, Symbol) and instruction.computes and not leaves:
            return self.operate(replace(now, touches=self._doubted(now.touches)), self.sources(now), holds)
        if self.pin(holds, Flaw.PATH):
            return now.execute(now, self.sources(now))
        # As above, what its destinations keep may pass for its results. A proof has to cover that too.
        kept = instruction.dst if instruction.computes and not self.pipeline.is_one_core else ()
        self._discard(now, self.sources(now), [self.registers[register] for register in kept])
        return None

    def _doubted(self, touches: Iterable[Touch]) -> tuple[Touch, ...]:
        return tuple(touch if self.pipeline.is_one_core else touch._replace(sure=False) for touch in touches)

    def shadow(self, address: int) -> list[Fetched]:
        """The instructions from `address` on that enter the pipeline, although a jump before them is taken."""
        found = []
        for _ in range(self.pipeline.shadow):
            instruction, size = self.fetch(address)
            found += [self._prepared(address, instruction, size)] if instruction else []
            address += size
        return found

    def may_speculate(self, now: Fetched, sources: list[Content]) -> bool:
        return self.pipeline.shadow_executes and now.instruction.computes

    def _cast_shadow(self, start: int) -> None:
        self.shown, registers, latches = [], self.registers[:], self.latches.copy()
        self.stretch.shadow.append((len(self.executed) - 1, self.shown))
        for now in self._shadows(start):
            if now.reading:
                self.shown += self.latches.read(now.reading, self.registers, sure=self.pipeline.is_one_core)
            sources = self.sources(now)
            results = self.results(now, sources) if self.may_speculate(now, sources) else ()
            self._discard(now, sources, results)
            for register, word in zip(now.instruction.dst, results, strict=False):
                self.show(VALUE, word)
                self.registers[register] = 0 if register == self.isa.zero else word  # forwarded to the next
        self.registers[:] = registers
        self.latches.allow(latches)

    def _discard(self, now: Fetched, sources: list[Content], results: Sequence[Content]) -> None:
        """It may get as far as the early latches, or as all of them if it has run as far as its `results`."""
        has_run = results or (self.pipeline.shadow_executes and now.instruction.opcode.form is Form.NOP)
        touches = self._doubted(touch for touch in now.touches if has_run or touch.latch in self.pipeline.early)
        replaced = [self.registers[register] for register in now.instruction.dst]
        moved = sources if now.instruction.opcode.form is Form.PUSH else ()
        self.shown += self.latches.run(touches, (sources, results, replaced, moved, _ANY_PUBLIC_WORD, (), ()))
