"""Runs single instructions on the machine, reads its trace in each algebra, and runs the same on Unicorn."""

import random

import numpy as np
import unicorn
from symbols import World
from unicorn import arm_const, riscv_const

from duomask.machine.algebra import ONES
from duomask.machine.call.caller import value_of
from duomask.machine.call.memory import Memory
from duomask.machine.cores import core_for
from duomask.machine.isa.riscv.base import BASE
from duomask.machine.isa.thumb import THUMB2
from duomask.machine.isa.thumb.registers import GE, C, N, V, Z
from duomask.machine.isa.thumb.system import SYSTEM
from duomask.machine.isa.thumb.wide import WIDE
from duomask.machine.processor import Processor
from duomask.machine.symbols import SECRET
from duomask.machine.targets import TARGETS
from duomask.machine.trace import Datum
from duomask.proof.space import Space
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Words, constant
from duomask.sim.program import Replayer, Stimulus
from duomask.sim.tape import Tape

_PIPELINE = core_for(TARGETS["rv32i"], None).pipeline  # any will do, since no samples are taken
LANES = 4
EDGES = (0, 1, 31, 32, 33, 0x7F, 0x80, 255, 256, 0x7FFF, 0x8000, 0x7FFF_FFFF, 0x8000_0000, ONES)
# Parts of patterns that have many rows, which chance alone would miss.
RARE = {
    WIDE: [
        *(f"1110101 {code:04b} s nnnn 0000 dddd i0 tt mmmm" for code in (0, 1, 2, 3, 4, 8, 10, 11, 13, 14)),
        "1110101 001k s 1111 0000 dddd i0 tt mmmm",
        "1110101 kkkk 1 nnnn 0000 1111 i0 tt mmmm",
        "11110 i 0 001k s 1111 0 iii dddd iiiiiiii",
        "11110 i 0 kkkk 1 nnnn 0 iii 1111 iiiiiiii",
        "11111000 010k 1101 tttt 1puw 00000100",
        "1110100 pu0wk 1101 rr0rrrrrrrrrrrrr",
        "1110110 puxwk nnnn vvvv 101 z 00000iii",
    ],
    BASE: [
        *(f"{funct7:07b} bbbbb aaaaa fff ddddd 0110011" for funct7 in (0x00, 0x01, 0x05, 0x20, 0x30)),
        *(f"{funct7:07b} bbbbb aaaaa fff ddddd 0110011" for funct7 in (0x04, 0x10, 0x14, 0x24, 0x34)),
        "0gh0100 iiiii aaaaa r01 ddddd 0010011",
        "000010001111 aaaaa r01 ddddd 0010011",
        "011010000111 aaaaa 101 ddddd 0010011",
        "0gh0000 iiiii aaaaa r01 ddddd 0010011",
        "011000000iii aaaaa 001 ddddd 0010011",
        "001010000111 aaaaa 101 ddddd 0010011",
        "011010011000 aaaaa 101 ddddd 0010011",
    ],
    SYSTEM: ["11110011 11101111 1000 dddd 000sssss", "11110011 1000 nnnn 10001000 000sssss"],
}


def words(pattern, generator, count):
    """Each field is often all zeros, all ones or sp: that is where encodings are reused."""
    marks = sorted(set(pattern) - {"0", "1"})
    for _ in range(count):
        bits = pattern
        for mark in marks:
            size = pattern.count(mark)
            value = generator.choice([0, -1, 13, *[generator.getrandbits(size)] * 5]) % (1 << size)
            for bit in f"{value:0{size}b}":
                bits = bits.replace(mark, bit, 1)
        yield int(bits, 2)


def patterns(table):
    return [pattern for pattern, *_ in table.rules]


def encodings(isa, table, count):
    """Of `count` words of each pattern, those that decode: the pattern that decides, the bytes and the instruction."""
    generator = random.Random(7)
    for pattern in (*patterns(table), *(rare.replace(" ", "") for rare in RARE.get(table, ()))):
        for word in dict.fromkeys(words(pattern, generator, count)):
            halves = (word,) if len(pattern) == 16 else divmod(word, 1 << 16)[:: 1 if isa is THUMB2 else -1]
            instruction, size = isa.fetch(dict(zip((0, 2), halves, strict=False)).get, 0)
            if instruction:
                assert size == 2 * len(halves)
                deciding = next(pattern for pattern, mask, match, _ in table.rules if word & mask == match)
                yield deciding, b"".join(half.to_bytes(2, "little") for half in halves), instruction


class Machine(Processor):
    """The executor without a caller. Each word of data has a value, which picks the path."""

    def __init__(self, isa, regions, entry):
        super().__init__(isa, _PIPELINE, None, entry)
        self.memory = Memory(self.compute, regions, {})
        self.inputs = {}  # each with the bits that may vary on a tape

    def input(self, value, varied=0):
        datum = Datum(SECRET)
        datum.value, self.inputs[datum] = value, varied
        return datum

    def fetch(self, address):
        return self.isa.fetch(self.memory.halfword, address)

    def load(self, base, offset, size):
        return self.memory.read(self.pin(base) + offset & ONES, size), ()

    def store(self, base, offset, size, word):
        self.memory.write(self.pin(base) + offset & ONES, size, word)
        return ()

    def pin(self, word, flaw=None):
        return value_of(word)

    def record(self, computation, operands, taint):
        results = super().record(computation, operands, taint)
        for datum, value in zip(results, computation.run(self.on, *map(value_of, operands)), strict=True):
            datum.value = value
        return results

    def read(self, inputs, run):
        """What each word of the trace is in another algebra, given its `inputs`."""
        known = dict(inputs)
        for step in self.stretch.steps:
            results = run(step.computation.run, [known.get(word, word) for word in step.operands])
            known.update(zip(step.results, results, strict=True))
        return known


def replay(tape, taped, stimulus, regions=(), checks=0):
    """For each lane, the numbers of the words in `taped`. Lane 0 is of the fixed class."""
    done = Replayer.from_tape(tape, regions, checks, list(taped.values())).replay(stimulus, range(LANES))
    assert not done.failed.any()
    lanes = [done.recorded[:, 0, 0], *done.recorded[:, 1, 1:].T]
    return [dict(zip(taped, lane.tolist(), strict=True)) for lane in lanes]


def on_tape(machines):
    """For each lane, the number of every word of data. In lane 0 the inputs have their values."""
    tape, taped, values, varied = Tape(), {}, [], []
    for machine in machines:
        inputs = {datum: tape.input(index) for index, datum in enumerate(machine.inputs, len(values))}
        taped |= machine.read(inputs, lambda meaning, operands: meaning(tape, *operands))
        values += map(value_of, machine.inputs)
        varied += machine.inputs.values()
    masks = np.array([[0] * len(varied), varied], dtype=np.uint32)
    return replay(tape, taped, Stimulus(np.array([values] * 2, dtype=np.uint32), masks, key=5))


def in_symbols(machine, masked=True):
    """The number of every word of data, as the prover sees it if each input is a share, or else a bare secret."""
    on = Words(Space())
    world, inputs = World(on.space, 0), {}
    for datum in machine.inputs:
        secret, mask = on.data(secret=True), on.fresh() if masked else constant(0)
        (variable,) = on.space.nodes[secret[0] >> 1].data
        world.data[variable >> 5] = datum.value ^ world.value(mask)
        inputs[datum] = on.xor(secret, mask)
    known = machine.read(inputs, lambda meaning, operands: run_meaning(meaning, on, operands))
    return {datum: world.value(word) for datum, word in known.items()}


def state(isa, registers, numbers=None):
    """As `Unicorn` has it. Words of data have their own values unless there are other `numbers`."""
    values = list(map(value_of, registers)) if numbers is None else [numbers.get(word, word) for word in registers]
    if isa is not THUMB2:
        return values[:32]
    assert {values[flag] for flag in (N, Z, C, V)} <= {0, 1} and values[GE] == (values[GE] & 0x0101_0101) * 0xFF
    status = values[N] << 31 | values[Z] << 30 | values[C] << 29 | values[V] << 28
    return [*values[:15], *values[16:48], status | sum((values[GE] >> 8 * at & 1) << 16 + at for at in range(4))]


class Unicorn:
    """Its state is a list: the registers but pc, then on Thumb the flags."""

    def __init__(self, isa, regions):
        self.is_thumb = isa is THUMB2
        if self.is_thumb:
            self.uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.uc.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
            names = [*(f"R{n}" for n in range(15)), *(f"S{n}" for n in range(32)), "XPSR"]
            self.ids, self.pc = [getattr(arm_const, f"UC_ARM_REG_{name}") for name in names], arm_const.UC_ARM_REG_PC
        else:
            self.uc = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.ids = [getattr(riscv_const, f"UC_RISCV_REG_X{n}") for n in range(32)]
            self.pc = riscv_const.UC_RISCV_REG_PC
        self.uc.ctl_set_tcg_buffer_size(1 << 24)  # or else each takes a gigabyte of addresses
        for page in {page for r in regions for page in range(r.start >> 20, (r.end >> 20) + 1)}:
            self.uc.mem_map(page << 20, 1 << 20)
        for region in regions:
            self.uc.mem_write(region.start, region.data)

    def write(self, state):
        ids = [*self.ids[:-1], arm_const.UC_ARM_REG_XPSR_NZCVQG] if self.is_thumb else self.ids
        self.uc.reg_write_batch(list(zip(ids, state, strict=True)))

    def run(self, start, end=0, count=0):
        self.uc.emu_start(start | self.is_thumb, end, count=count)

    def read(self):
        state = list(self.uc.reg_read_batch(self.ids))
        if self.is_thumb:
            state[-1] &= 0xF00F_0000
        return state
