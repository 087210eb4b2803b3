"""A Thumb core's flags and conditional execution."""

from duomask.machine.isa import Form
from duomask.machine.isa.thumb import PC, SP, THUMB2
from duomask.sim.decoding import Decoded
from duomask.sim.findings import Flaw
from duomask.sim.machine import Machine
from duomask.sim.tape import Word, witness

FIRST_FLOAT = 16  # s0, which compilers and hand-written code use as storage
NAMES = (*THUMB2.registers, *(f"s{n}" for n in range(32)))
CONDITIONS = ("eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al")
_SELECTABLE = frozenset(
    {Form.TWO_REGISTER, Form.IMMEDIATE, Form.MOVE, Form.SHIFT_BY_REGISTER, Form.CONSTANT, Form.WIDE_CONSTANT}
)
_JUMPS = frozenset({Form.JUMP, Form.CALL, Form.RETURN})


def is_special(*registers: int) -> bool:
    """Most 32-bit encodings are unpredictable with sp or pc, and Armv8.1-M gives some of those another meaning."""
    return SP in registers or PC in registers


class State(Machine):
    """`flags` holds N, Z, C and V as 0 or 1, then the four GE bits as a mask of bytes."""

    REGISTERS = len(NAMES)
    flags: tuple[Word, ...] = (0, 0, 0, 0, 0)
    it_state = 0  # as in the architecture: the next condition above, and what remains of the mask below
    in_it_block = False
    primask = basepri = faultmask = 0
    _predicate: Word = 1

    @property
    def holds_interrupts(self) -> bool:
        return bool(self.primask or self.basepri or self.faultmask)

    @property
    def carry(self) -> Word:
        return self.flags[2]

    def condition(self, code: int) -> Word:
        on, (n, z, c, v, _) = self.on, self.flags
        match code >> 1:
            case 0 | 1 | 2 | 3 as simple:
                holds = (z, c, n, v)[simple]
            case 4:
                holds = on.and_(c, on.xor(z, 1))
            case 5:
                holds = on.xor(on.xor(n, v), 1)
            case 6:
                holds = on.xor(on.or_(on.xor(n, v), z), 1)
            case _:
                return 1
        return on.xor(holds, code & 1)

    def set_flags(self, result: Word, carry: Word | None = None, overflow: Word | None = None) -> None:
        _, _, c, v, ge = self.flags
        n, z = self.on.shr(result, 31), self.on.is_zero(result)
        self.replace_flags((n, z, c if carry is None else carry, v if overflow is None else overflow, ge))

    def replace_flags(self, flags: tuple[Word, ...]) -> None:
        self.flags = tuple(self.on.select(self._predicate, *pair) for pair in zip(flags, self.flags, strict=True))

    def exchange(self, target: Word) -> None:
        """A jump whose lowest bit chooses the instruction set."""
        self.jump(target)
        if not witness(target) & 1:
            self.report(Flaw.UNSUPPORTED, "it jumps to an even address, which leaves Thumb state")

    def write(self, register: int, word: Word) -> Word:
        if register == PC:
            self.jump(self.result(word))
            return word
        if self._predicate != 1:
            word = self.on.select(self._predicate, word, self.registers[register])
        return super().write(register, word)

    def execute(self, now: Decoded) -> bool:
        self.registers[PC] = self.pc + 4
        self.in_it_block = bool(self.it_state & 15)
        if not self.in_it_block:
            now.run(self)
            return True
        holds = self.condition(self.it_state >> 4)
        self.it_state = self.it_state & 0xE0 | self.it_state << 1 & 0x1F if self.it_state & 7 else 0
        leaves = now.instruction.opcode.form in _JUMPS or PC in now.instruction.dst or now.text.startswith("tb")
        if now.unconditional or now.instruction.opcode.form is Form.BRANCH or (leaves and self.it_state):
            self.report(Flaw.UNSUPPORTED, "it is unpredictable at this place in an IT block")
        # A data instruction takes its cycle either way, so its condition may differ between traces.
        if now.instruction.opcode.form not in _SELECTABLE or PC in now.instruction.dst:
            holds = self.pin(holds, Flaw.PATH)
        if holds == 0:
            return False
        self._predicate = holds
        now.run(self)
        self._predicate = 1
        return True
