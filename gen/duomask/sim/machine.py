"""What Thumb and RISC-V machines share: registers, memory, control, and a note of what each instruction handled."""

from duomask.errors import DuomaskError
from duomask.machine.operations import ONES
from duomask.sim.decoding import Decoded
from duomask.sim.findings import Check, Finding, Flaw
from duomask.sim.memory import Memory
from duomask.sim.tape import PUBLIC, RANDOM, SECRET, Node, Tape, Word

_SUBJECTS = {Flaw.PATH: "the path", Flaw.ADDRESS: "an address"}


class Machine:
    REGISTERS: int
    flags: tuple[Word, ...] = ()

    def __init__(self, on: Tape, memory: Memory, pc: int, reveals: frozenset[int] = frozenset()) -> None:
        self.on = on
        self.memory = memory
        self.registers: list[Word] = [0] * self.REGISTERS
        self.pc = pc
        self.findings: dict[tuple[Flaw, int], Finding] = {}
        self.checks: dict[Check, int] = {}  # each with its number
        self._reveals = reveals
        self._text = ""
        # Of the current instruction:
        self.next_pc = pc
        self.taken = False
        self.results: list[Word] = []
        self.values: list[Word] = []  # the other words that it handled
        self.replaced: list[tuple[Word, Word]] = []  # old and new, for each register written
        self.moved: list[tuple[Word, Word]] = []  # old and new, for each aligned word accessed

    @property
    def holds_interrupts(self) -> bool:
        """Whether any of them is masked. A call starts with none."""
        raise NotImplementedError

    def fetch(self, address: int) -> tuple[Decoded | None, int]:
        """The instruction at `address`, if it is supported, and its size."""
        raise NotImplementedError

    def execute(self, now: Decoded) -> bool:
        """Carry out `now`. False if its condition failed."""
        now.run(self)
        return True

    def step(self, now: Decoded, size: int) -> bool:
        self._begin(now, size)
        ran = self.execute(now)
        self.pc = self.next_pc
        return ran

    def speculate(self, now: Decoded) -> None:
        """Compute an instruction that will be discarded. It reveals nothing; the caller restores the registers."""
        control = self.next_pc, self.taken, self._reveals
        self._reveals = frozenset()
        self._begin(now, 0)
        now.run(self)
        self.next_pc, self.taken, self._reveals = control

    def _begin(self, now: Decoded, size: int) -> None:
        self._text = now.text
        self.next_pc, self.taken = self.pc + size, False
        self.results, self.values, self.replaced, self.moved = [], [], [], []
        self.on.products = []

    def halfword(self, address: int) -> int | None:
        """Of code. None if there is none at `address`."""
        region = self.memory.region(address, 2)
        word = self.memory.read(address, 2) if region else None
        is_blank = region is not None and word == 0 and address >= region.start + len(region.data)
        return word if isinstance(word, int) and not is_blank else None

    # What instructions do.

    def result(self, word: Word) -> Word:
        if self.pc in self._reveals and isinstance(word, Node) and word.taint != PUBLIC:
            message = "its result is marked as revealed, but depends on the masks, so it is a share"
            word = self.on.reveal(word, self._check(Flaw.REVEAL, message))
        self.results.append(word)
        return word

    def write(self, register: int, word: Word) -> Word:
        word = self.result(word)
        self.replaced.append((self.registers[register], word))
        self.registers[register] = word
        return word

    def jump(self, target: Word) -> None:
        self.next_pc, self.taken = self.pin(target, Flaw.PATH) & ONES & ~1, True

    def branch(self, condition: Word, target: int) -> None:
        if self.pin(condition, Flaw.PATH):
            self.jump(target)

    def load(self, address: Word, size: int) -> Word:
        if isinstance(address, Node):
            region = self.memory.region(address.value, size)
            if region and not region.writable:
                return self._look_up(address, size, self.memory.regions.index(region))
        at = self._locate(address, size, writing=False)
        for aligned in range(at & ~3, at + size, 4):
            if aligned in self.memory.ports:
                self.memory.write(aligned, 4, self.memory.ports[aligned]())
            word = self.memory.word(aligned)
            self.moved.append((word, word))
        return self.memory.read(at, size)

    def store(self, address: Word, size: int, word: Word) -> None:
        at = self._locate(address, size, writing=True)
        before = {aligned: self.memory.word(aligned) for aligned in range(at & ~3, at + size, 4)}
        self.memory.write(at, size, word)
        self.moved += [(old, self.memory.word(aligned)) for aligned, old in before.items()]
        self.values.append(self.on.field(word, 0, 8 * size))

    # One path for all traces.

    def pin(self, word: Word, flaw: Flaw) -> int:
        """The value of a word that has to be the same in every trace.

        A secret one is a finding even if no trace happens to differ. Others are checked as the traces run, since a test
        of the random source, say, goes the same way in nearly all.
        """
        if isinstance(word, int):
            return word
        if word.taint & SECRET:
            self.report(flaw, f"{_SUBJECTS[flaw]} depends on a secret or a share")
        else:
            by_chance = word.taint == RANDOM
            cause = "randomness" if by_chance else "public data; give that input a value and do not vary it"
            self.on.guard(word, self._check(flaw, f"{_SUBJECTS[flaw]} depends on {cause}", by_chance))
        return word.value

    def report(self, flaw: Flaw, message: str) -> None:
        self.findings.setdefault((flaw, self.pc), Finding(flaw, self.pc, self._text, message))

    def _check(self, flaw: Flaw, message: str, by_chance: bool = False) -> int:
        return self.checks.setdefault(Check(Finding(flaw, self.pc, self._text, message), by_chance), len(self.checks))

    def _look_up(self, address: Node, size: int, region: int) -> Word:
        """Read a constant table at an index that differs between traces. The address is sampled like any other word."""
        on = self.on
        check = self._check(Flaw.ADDRESS, "a table index that depends on the data leaves its section")

        def read(start: Word, count: int) -> Word:
            places = [on.add(start, offset) for offset in range(count)]
            return on.join([self._table_byte(place, region, check) for place in places], 8)

        word = read(address, size)
        whole = word if size == 4 else read(on.and_(address, ONES - 3), 4)
        self.values.append(address)
        self.moved.append((whole, whole))
        return word

    def _table_byte(self, address: Word, region: int, check: int) -> Word:
        assert isinstance(address, Node)
        value = self.memory.read(address.value, 1)
        return self.on.lookup(address, region, value if isinstance(value, int) else value.value, check)

    def _locate(self, address: Word, size: int, writing: bool) -> int:
        at = self.pin(address, Flaw.ADDRESS)
        region = self.memory.region(at, size)
        if region and (region.writable or not writing):
            return at
        access = f"'{self._text}' {'writes' if writing else 'reads'} {at:#x}"
        if region:
            raise DuomaskError(f"{access}, in read-only {region.name}")
        if (nearest := self.memory.preceding(at)) and at < nearest.end + 1024:
            hint = f"it would need at least {at + size - nearest.start} bytes"
            raise DuomaskError(f"{access}, past the {nearest.size} bytes of {nearest.name}", hint=hint)
        raise DuomaskError(
            f"{access}, where there is no memory", hint="check the arguments, or stand in for a device with --port"
        )
