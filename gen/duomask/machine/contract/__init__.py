"""Calls a generated function as any caller might that keeps to its signature, and holds it to its side of the contract.

Pointers are `Pointer`s, and what the caller left in the core is opaque. What has no exact model here is a complaint,
or a `Fault` if the path cannot be followed past it.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial

from duomask.machine import computations
from duomask.machine.computations import Computation
from duomask.machine.contract.interrupts import INTERRUPT, InterruptWatch
from duomask.machine.contract.loops import LoopWatch
from duomask.machine.contract.memory import STACK, ContractMemory
from duomask.machine.contract.tables import Indexed, Indexing, look_up
from duomask.machine.flags import Deferred
from duomask.machine.isa import Form, Instruction, Route
from duomask.machine.latches import Latches
from duomask.machine.leakage import FLAGS, SHADOW, STRAY_SUM, Level
from duomask.machine.listing import Code
from duomask.machine.listing.processor import ListingProcessor
from duomask.machine.processor import Fetched, Handler, is_public
from duomask.machine.signature import Signature
from duomask.machine.symbols import SECRET, UNKNOWN, Pointer, Symbol, Token
from duomask.machine.trace import CALLER, Content, Datum, Exposure, Fault, Flaw


class Contract(ListingProcessor):
    def __init__(self, code: Code, signature: Signature, level: Level | None, hides: bool = False) -> None:
        """If the function `hides` its shares from interrupts, all that one could see is noted."""
        super().__init__(code, signature.name, level)
        isa, pointers = self.isa, list(map(Pointer, signature.pointers))
        self.memory = ContractMemory(signature, code, pointers[len(isa.arguments) :])
        self.interrupts = InterruptWatch(isa, partial(self.complain, INTERRUPT))
        self._hides = self._is_exposed = hides
        self._indexing = Indexing()
        self._loops = LoopWatch(self.executed)
        self._counted: Content = 0  # the result that last set the flags
        for register in set(range(len(isa.names))) - {isa.zero, isa.link, isa.pc}:
            self.registers[register] = Datum(UNKNOWN, opaque=CALLER)
        for register in isa.platform_registers:  # addresses, by the calling convention
            self.registers[register] = Token(f"the caller's {isa.names[register]}")
        for register, pointer in zip(isa.arguments, pointers, strict=False):
            self.registers[register] = pointer
        self.registers[isa.stack_pointer] = Pointer(STACK)
        self._on_entry = list(self.registers)
        self._watched = {isa.stack_pointer, *code.reserved}
        self._forget_latches()

    def leftovers(self) -> Iterator[tuple[str, Datum]]:
        """After the call has returned: what remains where the caller might meet it."""
        isa = self.isa
        for register, content in enumerate(self.registers):
            may_change = register in (*isa.scratch, isa.link, isa.pc, *isa.flags)
            if content != self._on_entry[register] and not may_change:
                self.complain("convention", f"{isa.names[register]} is not restored")
        if self.interrupts.is_held:
            self.complain(INTERRUPT, "it returns with interrupts held off")
        return self._data_in_core([("the stack", content) for content in self.memory.stack()])

    def _data_in_core(self, also: Iterable[tuple[str, Content]] = ()) -> Iterator[tuple[str, Datum]]:
        """What the registers and latches hold of this call's data."""
        words = (word.basis if isinstance(word, Deferred) else word for word in self.registers)
        held = [*zip(self.isa.names, words, strict=True), *also]
        held += [(f"the {latch} latch", word) for latch, words in self.latches.held.items() for word, _ in words]
        held += [("a load buffer", loaded.word) for loaded in self.latches.loaded]
        return ((where, word) for where, word in held if isinstance(word, Datum) and word.opaque != CALLER)

    def _forget_latches(self) -> None:
        """Other code may have run, and have left any register on any port."""
        anything = (tuple(range(len(self.isa.registers))),) * len(self.pipeline.ports)
        ports = self.latches.ports._replace(selected=anything)
        self.latches = Latches(self.pipeline.names, Datum(UNKNOWN, opaque=CALLER), is_public)
        self.latches.ports = ports

    # Registers and memory.

    def write(self, register: int, word: Content) -> None:
        super().write(register, word)
        if self._is_exposed:
            self._expose(self.isa.names[register], word)
        if register not in self._watched:
            return
        if register in self.code.reserved:
            self.complain("convention", f"{self.isa.names[register]} is reserved")
        if register == self.isa.stack_pointer:
            offset = self.memory.move_stack(word)
            if self._hides:
                self.interrupts.move_stack(offset)

    def table(self, name: str, offset: int) -> Content:
        return Pointer(name, offset)

    def on_addresses(self, computation: Computation, operands: list[Content], taint: int) -> Sequence[Content]:
        results = computation.run(self._indexing, *operands)
        is_address = len(results) == 1 and isinstance(results[0], Indexed)
        return results if is_address else super().on_addresses(computation, operands, taint)

    def load(self, base: Content, offset: int, size: int) -> tuple[Content, Sequence[Content]]:
        if size == 4 and not isinstance(base, Pointer) and (address := self._indexing.address(base)):
            entry = look_up(address, *self.memory.table_at(address.start, offset))
            (word,) = self.compute(entry, list(address.distances))
            return word, (word,)
        word, byte, doubt = self.memory.load(base, offset, size)
        if doubt:
            self.complain("aliasing", doubt)
        if size == 4:
            return word, (word,)
        carrier = self.carrier(base, size, word)
        return self.compute(computations.field(8 * byte, 8), [word])[0], (carrier,)

    def store(self, base: Content, offset: int, size: int, word: Content) -> Sequence[tuple[Content, Content]]:
        if size == 4:
            return ((self.memory.store(base, offset, size, word), word),)
        return ((self.memory.store_byte(base, offset, word, self._join), word),)

    def _join(self, parts: list[Content]) -> Content:
        return self.compute(computations.joined_bytes(len(parts)), parts)[0]

    def carrier(self, base: Content, size: int, stored: Content) -> Content:
        if size == 4:
            return stored
        assert isinstance(base, Pointer)
        carrier = Datum(UNKNOWN | SECRET, opaque=f"the bytes around '{base.region}'")  # at an unknown alignment
        if self._is_exposed and self.has_latches:
            self._expose("the latches", carrier)
        return carrier

    def place(self, base: Content, offset: int, size: int) -> tuple[Hashable, int]:
        if not isinstance(base, Pointer):
            return super().place(base, offset, size)
        offset += base.offset
        return (base.region, offset >> 2) if size == 4 else ((base.region, offset), 0)  # a byte may lie anywhere

    def stray_sum(self, base: Content, word: Content) -> Content:
        """An address is no number here, so its sum with a share has no model."""
        if not is_public(word) and not (isinstance(word, Datum) and word.opaque):
            self.complain(STRAY_SUM, "this core adds the load's base to a register that holds data")
        return word

    # Control.

    def set_state(self, now: Fetched, result: Content, words: Sequence[Content]) -> None:
        if any(isinstance(word, Datum) for word in words):
            self.complain(FLAGS, "the flags depend on data")
        self._counted = result
        super().set_state(now, result, words)

    def condition(self, branch: Instruction, sources: list[Content]) -> Content:
        tested = sources[0] if sources else self._counted
        self._loops.tested.append(tested if isinstance(tested, int) else 0)
        if any(isinstance(word, Datum) for word in [*sources, *self.state(branch.opcode.reads)]):
            self.complain("branch", "the path depends on data, so the running time shows it")
            return 0  # going on checks the longest path of an early exit
        return super().condition(branch, sources)

    def pin(self, word: Content, flaw: Flaw) -> int:
        if isinstance(word, Symbol):
            raise Fault("branch", "the path depends on an address")
        return word

    def jumped(self, target: int) -> None:
        self._loops.jumped(self.pc)
        if self.has_latches and self.isa.veneer_registers and self.code.crosses_sections(self.pc):
            # There may be a veneer, which builds the target's address in two halves.
            building = self.pipeline.latches[Route.WIDE_CONSTANT]
            replaced = [self.registers[register] for register in self.isa.veneer_registers]
            self.shown += self.latches.run([t._replace(sure=False) for t in building], ((), (), replaced, (), ()))
        super().jumped(target)

    def shadow(self, address: int) -> list[Fetched]:
        found, slots, at = [], self.pipeline.shadow, self.pc
        while slots:
            if self.code.is_last(at):
                self.complain(SHADOW, "code outside this function follows the jump")
                break
            at = self.code.next[at]
            slots -= not self.code.is_removable(at)
            found.append(self.fetched(at))
        return list(filter(None, found))

    def may_speculate(self, now: Fetched, sources: list[Content]) -> bool:
        if self.pipeline.shadow_executes and any(isinstance(word, Datum) for word in sources):
            self.complain(SHADOW, "an instruction in the jump's shadow handles data")
            return False
        return super().may_speculate(now, sources)

    # Interrupts.

    def handler(self, instruction: Instruction) -> Handler | None:
        if instruction.opcode.form is Form.SYSTEM:
            return self._system
        is_cut = instruction.opcode.operation == "and" and instruction.imm == self.isa.interrupt_bit
        return self._cut_mask if is_cut else super().handler(instruction)

    def _cut_mask(self, now: Fetched, sources: list[Content]) -> int | None:
        if mask := self.interrupts.mask_in(sources[0]):
            self.retire(now, sources, [mask])
            return None
        return self.operate(now, sources)

    def _system(self, now: Fetched, sources: list[Content]) -> None:
        """A build may replace a hold or a restore with a no-op or with the call of a hook. This covers all three."""
        isa, operation = self.isa, now.instruction.opcode.operation
        read = self.interrupts.execute(operation, sources, len(self.executed) - 1)
        self.retire(now, sources, [read] * len(now.instruction.dst))
        if operation in ("hold", "restore_mask"):
            self._switch_interrupts(operation)
        if operation in ("hold", "restore_mask", "read_mask"):
            for register in sorted({*isa.changed_by_hooks} - {*now.instruction.dst}):
                if register in isa.flags:
                    self.registers[register] = Token("what a hook left")
                else:
                    self.write(register, Token("what a hook left"))

    def _switch_interrupts(self, operation: str) -> None:
        isa = self.isa
        stack = self.registers[isa.stack_pointer]
        if isinstance(stack, Pointer) and stack.offset % isa.stack_alignment:
            self.complain("convention", "the stack is not aligned for the call of an interrupt hook")
        self._is_exposed = not self.interrupts.is_held and self._hides
        if operation == "restore_mask" or not self._hides:  # or else each word was noted as it came
            self.stretch.exposures += (Exposure(self.pc, *held) for held in self._data_in_core())
        self._forget_latches()  # a handler or a hook puts the registers back, but not the latches

    def _expose(self, where: str, word: Content) -> None:
        if isinstance(word, Datum) and word.opaque != CALLER:
            self.stretch.exposures.append(Exposure(self.pc, where, word))
