"""Single instructions against Unicorn, or QEMU where Unicorn lacks them, in every algebra that reads their meanings."""

import random
import re
import struct
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import pytest
import unicorn
from simulation import run
from stepping import EDGES, Machine, Unicorn, encodings, in_symbols, on_tape, patterns, state

from duomask.machine import operations
from duomask.machine.algebra import INTEGERS, ONES, Algebra
from duomask.machine.call.caller import value_of
from duomask.machine.computations import Folding
from duomask.machine.elf import Region
from duomask.machine.isa import ACCESSES, JUMPS, Form
from duomask.machine.isa.riscv import RV32I_ZBB
from duomask.machine.isa.riscv.base import BASE
from duomask.machine.isa.riscv.compressed import COMPRESSED
from duomask.machine.isa.riscv.rows import ROWS
from duomask.machine.isa.thumb import THUMB2
from duomask.machine.isa.thumb.dsp import DSP
from duomask.machine.isa.thumb.narrow import NARROW
from duomask.machine.isa.thumb.registers import GE, SP
from duomask.machine.isa.thumb.wide import WIDE
from duomask.machine.symbols import Pointer, Token
from duomask.machine.trace import Fault
from duomask.proof.words import Undecidable, Words
from duomask.sim.tape import Tape

RAM, CODE, SIZE = 0, 0x10_0000, 0x8_0000
TABLES = {"narrow": NARROW, "wide": WIDE, "dsp": DSP, "base": BASE, "compressed": COMPRESSED}
ZBB = "andn orn xnor min minu max maxu rol ror rori clz ctz cpop sext.b sext.h zext.h orc.b rev8"
ZBB += " sh1add sh2add sh3add bset bseti bclr bclri binv binvi bext bexti pack packh brev8 zip unzip"  # and its kin
# The prover has no exact model of products, quotients and counts of data, nor of shifts by data.
INEXACT = re.compile(r".*(mul|ml[as]|mu[as]d|maal|div|rem).*|c[lt]z|cpop")
BY_REGISTER = re.compile(r"(ls[lr]|asr|ro[rl]|s[lr]l|sra|bset|bclr|binv|bext)s?(\.w)?")


def isa_of(table):
    return RV32I_ZBB if table in ("base", "compressed") else THUMB2


def needs_qemu(isa, instruction):
    return isa is not THUMB2 and instruction.opcode.name in ZBB.split()


def is_comparable(isa, code, instruction, conditional):
    """`it` and the masks of interrupts are in test_machine_programs.py, and custom opcodes have no emulator."""
    opcode, dst, src = instruction.opcode, instruction.dst, instruction.src
    if isa is not THUMB2:
        return not (opcode.is_custom or opcode.form is Form.SYSTEM or (opcode.form in ACCESSES and src[0] == 0))
    if opcode.conditions or (conditional and (opcode.unconditional or opcode.form is Form.BRANCH)):
        return False
    return not (opcode.form in ACCESSES and SP in dst)  # Unicorn clears the low bits of sp


def shape(instruction):
    """Equal for rows that differ only in registers and numbers that their syntax spells out."""
    opcode = instruction.opcode
    operands = re.sub(r"\b(r\d+|lr)\b|(?!32)\b\d+|(?<= d)\d+", "", opcode.syntax.partition(" ")[2])
    return opcode.name, operands, opcode.writes, instruction.shift and instruction.shift[0]


@cache
def decoded(table):
    return list(encodings(isa_of(table), TABLES[table], 400))


@cache
def examples(table, conditional):
    """By pattern and shape, so that a rare row gets its turn."""
    isa, found = isa_of(table), defaultdict(list)
    for pattern, code, instruction in decoded(table):
        if is_comparable(isa, code, instruction, conditional):
            found[pattern, shape(instruction)].append((code, instruction))
    return found


def chosen(table, count, conditional=False):
    """At least `count` of each shape, and ten times as many of each pattern."""
    generator, found = random.Random(2), examples(table, conditional)
    shapes = Counter(pattern for pattern, _ in found)
    return [
        example
        for (pattern, _), some in found.items()
        for example in generator.choices(some, k=max(count, 10 * count // shapes[pattern]))
    ]


def randomise(machine, instruction, generator):
    """Each operand is a constant, a word of data, or the same word as another. Those that pick the path do not vary."""
    isa, opcode, registers = machine.isa, instruction.opcode, machine.registers
    is_access, leaves = opcode.form in ACCESSES, opcode.form in JUMPS or isa.pc in instruction.dst
    may_vary = instruction.computes and not leaves
    share_of_data = generator.choice((0, 0.6, 0.6, 1, 1))

    def word(value, *varied):
        if generator.random() >= share_of_data:
            return value
        return machine.input(value, generator.choice(varied) if may_vary else 0)

    def number():
        if is_access:
            is_aligned = opcode.form in (Form.PUSH, Form.POP) or opcode.name[0] == "v"
            return generator.randrange(0x8000, 0xA000, 4 if is_aligned else 1)
        return generator.choice(EDGES) if generator.random() < 0.4 else generator.getrandbits(32)

    count = 48 if isa is THUMB2 else 32
    registers[:count] = struct.unpack(f"<{count}I", generator.randbytes(4 * count))
    operands = sorted({*instruction.src, *instruction.dst, *opcode.reads, opcode.access.base} & {*range(count)})
    for at, register in enumerate(operands):
        is_repeated = at and generator.random() < 0.15
        registers[register] = registers[operands[at - 1]] if is_repeated else word(number(), ONES, ONES, 0xFFFF, 0x3F)
    if isa is THUMB2:
        for flag in isa.flags:
            registers[flag] = word(generator.getrandbits(1), 1)
        registers[GE] = word((generator.getrandbits(32) & 0x0101_0101) * 0xFF, 0)
        registers[SP] = generator.randrange(0x8000, 0xA000, 4)
    else:
        registers[0] = 0


class Case(NamedTuple):
    name: str
    code: bytes
    start: int
    before: list
    machine: Machine  # afterwards
    stored: dict  # the bytes, by address
    is_refused: bool


def execute(isa, examples, conditional=False, wrong=None):
    """The memory, and a case for each example. `wrong` makes another instruction of each that is fetched."""
    generator = random.Random(1)
    text, cases, placed = bytearray(generator.randbytes(SIZE)), [], []
    for index, (code, _) in enumerate(examples):
        start = 0x2000 + 16 * index + 2 * generator.randrange(2)
        code = bytes([generator.randrange(14) << 4 | 8, 0xBF]) + code if conditional else code
        text[start : start + len(code) + 4] = code + (b"\x00\xbf" if isa is THUMB2 else b"\x01\x00") * 2
        placed.append((code, CODE + start))
    regions = [
        Region("ram", RAM, SIZE, True, generator.randbytes(SIZE)),
        Region("code", CODE, SIZE, False, bytes(text)),
    ]
    for (_, instruction), (code, start) in zip(examples, placed, strict=True):
        machine, is_refused = Machine(isa, regions, start), False
        if wrong:
            machine.fetch = {start: (wrong(instruction), len(code))}.get
        randomise(machine, instruction, generator)
        before = machine.registers[:]
        try:
            for _ in range(1 + conditional):
                machine.step()
        except Fault as fault:
            assert "leaves Thumb state" in str(fault)
            is_refused = True
        stored = {at: machine.memory.read(at, 1) for at in machine.memory.written_bytes()}
        name = f"{isa.describe(instruction)} ({code.hex()})"
        cases.append(Case(name, code, start, before, machine, stored, is_refused))
    return regions, cases


def runs(cases):
    """Each case with the numbers of its words: their own values, and then those of each lane of a tape."""
    lanes = on_tape([case.machine for case in cases])
    for case in cases:
        data = [*case.machine.inputs, *(word for step in case.machine.stretch.steps for word in step.results)]
        yield case, "integers", {word: word.value for word in data}
        if any(lanes[0][word] != word.value for word in data):
            yield case, "tape", lanes[0]
        if any(case.machine.inputs.values()):
            yield from ((case, "tape", lane) for lane in lanes[1:])


def against_unicorn(isa, regions, cases):
    """The disagreements, each with the algebra at fault."""
    oracle, stores, wrong = Unicorn(isa, regions), [], []
    oracle.uc.hook_add(unicorn.UC_HOOK_MEM_WRITE, lambda uc, kind, at, size, *_: stores.extend(range(at, at + size)))
    for case, algebra, numbers in runs(cases):
        machine, before = case.machine, state(isa, case.before, numbers)
        oracle.write(before)
        try:
            # It does not count an instruction whose condition fails.
            is_skipped = len(machine.executed) > 1 and not (machine.executed[-1].taken or case.is_refused)
            oracle.run(case.start, case.start + len(case.code), 0 if is_skipped else len(machine.executed))
        except unicorn.UcError as error:  # a jump may land anywhere
            assert machine.executed[-1].taken or case.is_refused, f"{case.name}: {error}"
        written = {at: oracle.uc.mem_read(at, 1)[0] for at in stores}
        theirs = oracle.read(), oracle.uc.reg_read(oracle.pc) & ~1, written
        stored = {at: numbers.get(byte, byte) for at, byte in case.stored.items()}
        if case.is_refused:
            agrees = not oracle.uc.reg_read(unicorn.arm_const.UC_ARM_REG_XPSR) >> 24 & 1  # the bit of Thumb state
        else:
            agrees = theirs == (state(isa, machine.registers, numbers), machine.pc, stored)
        wrong += [] if agrees else [(algebra, case.name)]
        while stores:
            oracle.uc.mem_write(at := stores.pop(), regions[0].data[at : at + 1])
    return wrong


_START = ".global _start; _start:"
_FINISH = """
    li t0, 0x100000; li t1, 0x5555; sw t1, 0(t0)  # the board's power switch
    1: j 1b
    send: csrr t1, mscratch; li t0, 0x10000000  # and its serial port
    .rept 4; sb t1, 0(t0); srli t1, t1, 8; .endr
    ret
"""


def against_qemu(folder, cases):
    """For instructions that write only rd, and read only rs1 and rs2."""
    isa, lines, expected = RV32I_ZBB, [_START], []
    for case, algebra, numbers in runs(cases):
        word, before = int.from_bytes(case.code, "little"), state(isa, case.before, numbers)
        d, a, b = (word >> at & 31 for at in (7, 15, 20))
        lines += [f"li x{a}, {before[a]}; li x{b}, {before[b]}; .word {word}; csrw mscratch, x{d}; jal send"]
        expected.append((algebra, case.name, before, d, state(isa, case.machine.registers, numbers)))
    source, elf, output = (folder / name for name in ("zbb.s", "zbb.elf", "serial"))
    source.write_text("\n".join([*lines, _FINISH]))
    flags = "-march=rv32i_zicsr -mabi=ilp32 -mno-relax -nostdlib -Wl,-Ttext=0x80000000,-n"
    run("riscv64-unknown-elf-gcc", *flags.split(), source, "-o", elf)
    board = "-M virt -cpu rv32,zba=true,zbb=true,zbs=true,zbkb=true -bios none -display none -monitor none -nic none"
    run("timeout", 60, "qemu-system-riscv32", *board.split(), "-serial", f"file:{output}", "-kernel", elf)
    results = struct.iter_unpack("<I", output.read_bytes())
    return [
        (algebra, name)
        for (algebra, name, before, d, after), (result,) in zip(expected, results, strict=True)
        if after != [*before[:d], result, *before[d + 1 :]]
    ]


def against_integers(isa, instructions):
    """Where the prover's words differ from integers, which an emulator has checked; and the rows that it refuses.

    The operands are shares, then bare secrets, and then all but the last are shares.
    """
    generator, wrong, refused = random.Random(6), [], set()
    for instruction, (masked, ends_in_constant) in product(instructions, [(True, False), (False, False), (True, True)]):
        machine, operands = Machine(isa, [], 0), []
        for register in instruction.opcode.reads + instruction.src:
            value = generator.choice([generator.getrandbits(32), generator.choice(EDGES)])
            operands.append(machine.input(value & 1 if register in isa.flags else value))
        if ends_in_constant and len(instruction.src) < 2:
            continue
        if ends_in_constant:
            operands[-1] = generator.choice([1, 5, 31, 32, 0x8000_0108])  # few bits, since it may be a factor
        if not masked and INEXACT.fullmatch(instruction.opcode.name):
            continue  # the result is just another secret
        machine.compute(instruction.computation, operands)
        try:
            if any(word.value != number for word, number in in_symbols(machine, masked).items()):
                wrong.append((isa.describe(instruction), list(map(value_of, operands))))
        except Undecidable:
            is_shifted_by_data = BY_REGISTER.fullmatch(instruction.opcode.name) and len(instruction.src) == 2
            refused |= set() if is_shifted_by_data and not ends_in_constant else {instruction.opcode.name}
    return wrong, refused


@cache
def executed(table, conditional=False):
    isa, examples = isa_of(table), chosen(table, 1 if conditional else 4, conditional)
    return execute(isa, [example for example in examples if not needs_qemu(isa, example[1])], conditional)


@cache
def executed_zbb():
    return execute(RV32I_ZBB, [example for example in chosen("base", 30) if needs_qemu(RV32I_ZBB, example[1])])[1]


def rows_of(cases):
    return {step.instruction.opcode for case in cases for step in case.machine.executed}


@pytest.mark.parametrize("table", TABLES)
def test_against_unicorn(table):
    assert against_unicorn(isa_of(table), *executed(table)) == []


@pytest.mark.parametrize("table", ["narrow", "wide", "dsp"])
def test_against_unicorn_in_it_blocks(table):
    regions, cases = executed(table, conditional=True)
    assert len(cases) > 100
    assert against_unicorn(THUMB2, regions, cases) == []


def test_zbb_against_qemu(tmp_path):
    assert {row.name for row in rows_of(executed_zbb())} == set(ZBB.split())
    assert against_qemu(tmp_path, executed_zbb()) == []


def computing(table, key):
    """One instruction that has a meaning for each value of `key`."""
    found = {key(instruction): instruction for some in examples(table, False).values() for _, instruction in some[:1]}
    return [instruction for instruction in found.values() if instruction.run]


def name_and_flags(instruction):
    """Rows that generated code may use each count for themselves."""
    opcode = instruction.opcode
    return opcode if opcode.operation else (opcode.name, opcode.reads, opcode.writes)


@pytest.mark.parametrize(
    ("table", "key"),
    [
        *((table, name_and_flags) for table in ("narrow", "wide", "base")),
        *(pytest.param(table, shape, marks=pytest.mark.slow) for table in ("wide", "dsp")),
    ],
)
def test_the_provers_words_against_integers(table, key):
    wrong, refused = against_integers(isa_of(table), computing(table, key))
    assert wrong == []
    assert [name for name in refused if not INEXACT.fullmatch(name)] == []


def test_the_provers_words_for_conditions_and_parts_of_words():
    cases = [case for case in executed("narrow", conditional=True)[1] if case.machine.stretch.steps]
    for case in {case.name.split()[0]: case for case in cases}.values():
        if not (INEXACT.fullmatch(name := case.name.split()[0]) or BY_REGISTER.fullmatch(name)):
            assert all(word.value == number for word, number in in_symbols(case.machine).items()), case.name


def misfolded(isa, instructions):
    """Operands from which most can be folded: 0, 1, all ones, one word twice, and pointers. Integers are the judge."""
    generator, machine, checks, base = random.Random(5), Machine(isa, [], 0), [], 0x2000_1000
    for instruction in instructions:
        data, other = (machine.input(generator.getrandbits(32)) for _ in range(2))
        bit, computation = machine.input(generator.getrandbits(1)), instruction.computation
        constants = [0, 1, ONES, generator.getrandbits(32)]
        for words in ([*constants, data, other], [*constants, Pointer("a", 8)]):
            flags = [0, 1, bit] if data in words else [0, 1]
            pools = [flags if r in isa.flags else words for r in instruction.opcode.reads + instruction.src]
            choices = list(product(*pools))
            for operands in generator.sample(choices, min(len(choices), 36)):
                with suppress(Fault):  # it refuses to compute with an address
                    checks.append((instruction, operands, machine.compute(computation, list(operands))))
    taped = on_tape([machine])[0]

    def number(word):
        return base + word.offset & ONES if isinstance(word, Pointer) else taped.get(word, word)

    return [
        (isa.describe(instruction), operands)
        for instruction, operands, results in checks
        for ours, right in zip(results, instruction.run(INTEGERS, *map(number, operands)), strict=True)
        if not isinstance(ours, Token) and number(ours) != right
    ]


@pytest.mark.parametrize("table", ["wide", "dsp", "base"])
def test_whatever_is_folded_is_right(table):
    assert misfolded(isa_of(table), computing(table, name_and_flags)) == []


def test_every_pattern_and_row_is_reached():
    left = {p for name, table in TABLES.items() for p in {*patterns(table)} - {p for p, _ in examples(name, False)}}
    assert left == set(patterns(BASE)[-3:])  # mstatus and the custom opcodes
    reached = rows_of(executed_zbb()).union(*(rows_of(executed(table)[1]) for table in TABLES))
    left = {*THUMB2.opcodes, *RV32I_ZBB.opcodes, *ROWS.values()} - reached
    # test_machine_encodings.py shows that the halves of an address are assembled to other rows.
    elsewhere = {"address_start", "address_end", "read_mask", "hold", "restore_mask", "random"}
    elsewhere |= {row.operation for row in THUMB2.distance_parts}
    assert {row.syntax for row in left if row.operation not in elsewhere} == set()


# Controls.


def named(table, name, count=30):
    found = [example for (_, (row, *_)), some in examples(table, False).items() if row == name for example in some]
    return random.Random(3).choices(found, k=count)


def with_row(**changes):
    return lambda instruction: replace(instruction, opcode=replace(instruction.opcode, **changes))


def algebras(wrong):
    return {algebra for algebra, _ in wrong}


@pytest.mark.parametrize(
    ("table", "name", "wrong"),
    [
        ("dsp", "mls", with_row(meaning=lambda on, a, b, c: (on.sub(on.mul(a, b), c),))),
        ("narrow", "muls", with_row(writes=THUMB2.result_flags[::-1])),
        ("narrow", "strh", lambda store: with_row(access=store.opcode.access._replace(size=1))(store)),
        ("narrow", "ldrsb", lambda load: with_row(access=load.opcode.access._replace(signed=False))(load)),
        ("base", "blt", with_row(meaning=ROWS["bltu"].meaning)),
    ],
)
def test_unicorn_catches_a_wrong_row(table, name, wrong):
    isa = isa_of(table)
    assert against_unicorn(isa, *execute(isa, named(table, name))) == []
    assert "integers" in algebras(against_unicorn(isa, *execute(isa, named(table, name), wrong=wrong)))


def test_qemu_catches_a_wrong_row(tmp_path):
    _, cases = execute(RV32I_ZBB, named("base", "min"), wrong=with_row(meaning=ROWS["minu"].meaning))
    assert "integers" in algebras(against_qemu(tmp_path, cases))


@pytest.mark.parametrize(
    "sub",
    [
        lambda on, a, b: b if a == 0 else Algebra.sub(on, a, b),
        lambda on, a, b: on.add(a, b) if isinstance(a, Pointer) else Algebra.sub(on, a, b),
    ],
)
def test_the_integers_catch_a_wrong_fold(monkeypatch, sub):
    monkeypatch.setattr(Folding, "sub", sub)
    assert misfolded(RV32I_ZBB, [RV32I_ZBB.parse("sub a0, a1, a2")])


def test_unicorn_catches_a_wrong_tape(monkeypatch):
    monkeypatch.setattr(Tape, "sar", lambda on, a, b: on.apply(operations.SHR, a, b))
    assert algebras(against_unicorn(RV32I_ZBB, *execute(RV32I_ZBB, named("base", "srai")))) == {"tape"}


def test_the_integers_catch_wrong_symbols(monkeypatch):
    monkeypatch.setattr(Words, "sar", Words.shr)
    assert against_integers(RV32I_ZBB, [instruction for _, instruction in named("base", "srai")])[0]
