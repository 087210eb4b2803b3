"""The simulator against Unicorn: random encodings one at a time, then compiled C step by step."""

import random
from collections import Counter

import numpy as np
import pytest
import unicorn
from simulation import HARNESSES, assemble, link
from unicorn import arm_const, riscv_const

from duomask.machine.elf import Region
from duomask.machine.isa import Form
from duomask.machine.isa.thumb import THUMB2
from duomask.sim import Firmware, Output, Public, rv32, thumb, trace
from duomask.sim.caller import Caller
from duomask.sim.memory import Memory
from duomask.sim.program import Program, Stimulus
from duomask.sim.tape import Tape

LANES = 4
RAM, CODE, SIZE = 0, 0x10_0000, 0x8_0000
TRANSFERS = (Form.LOAD, Form.STORE, Form.PUSH, Form.POP)
CONTROL = (Form.BRANCH, Form.JUMP, Form.CALL, Form.RETURN)
EDGES = (0, 1, 31, 32, 33, 255, 256, 0x8000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF)
# Unicorn predates these, and test_sim_riscv.py checks them. The accesses to mstatus have a test of their own.
UNKNOWN_TO_UNICORN = ("mask.", "xc.", "andn", "orn", "xnor", "min", "max", "ro", "c", "sext", "zext", "orc", "rev8")


class Oracle:
    """Unicorn, with its state as a list: the registers but pc, then on Thumb the flags."""

    def __init__(self, is_thumb):
        self.is_thumb = is_thumb
        if is_thumb:
            self.uc = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.uc.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
            names = [*(f"R{n}" for n in range(15)), *(f"S{n}" for n in range(32)), "XPSR"]
            self.ids, self.pc = [getattr(arm_const, f"UC_ARM_REG_{name}") for name in names], arm_const.UC_ARM_REG_PC
        else:
            self.uc = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.ids = [getattr(riscv_const, f"UC_RISCV_REG_X{n}") for n in range(32)]
            self.pc = riscv_const.UC_RISCV_REG_PC

    def write(self, state):
        ids = [*self.ids[:-1], arm_const.UC_ARM_REG_XPSR_NZCVQG] if self.is_thumb else self.ids
        self.uc.reg_write_batch(list(zip(ids, state, strict=True)))

    def read(self):
        state = list(self.uc.reg_read_batch(self.ids))
        if self.is_thumb:
            state[-1] &= 0xF00F_0000
        return state


def state_of(machine):
    if not machine.flags:
        return list(machine.registers)
    on, (n, z, c, v, ge) = machine.on, machine.flags
    status = on.or_(
        on.shl(on.join([v, c, z, n], 1), 28), on.shl(on.join([on.field(ge, 8 * at, 1) for at in range(4)], 1), 16)
    )
    return [*machine.registers[:15], *machine.registers[16:], status]


def replay(on, regions, checks, rows, inputs=0):
    """The words of `rows`, by row, lane and column. The inputs are random in each lane."""
    program = Program.from_tape(on, regions, checks, [word for row in rows for word in row])
    zeros = np.zeros((2, inputs), dtype=np.uint32)
    done = program.replay(Stimulus(zeros, ~zeros, key=5), range(LANES))
    assert not done.failed.any()
    return done.recorded[:, 1].reshape(len(rows), -1, LANES).transpose(0, 2, 1).tolist()


def encodings(table, decode, is_thumb, generator, count):
    for pattern in table.patterns:
        for _ in range(count if len(pattern) == 16 else 2 * count):
            bias = {mark: generator.choice((0.5, 0.5, 0.5, 0.5, 0, 1)) for mark in sorted(set(pattern))}
            word = int("".join(m if m in "01" else "01"[generator.random() < bias[m]] for m in pattern), 2)
            if now := decode(word):
                halves = (word,) if len(pattern) == 16 else divmod(word, 1 << 16)[:: 1 if is_thumb else -1]
                yield pattern, now, b"".join(half.to_bytes(2, "little") for half in halves)


def is_comparable(now, code, is_thumb, conditional):
    form, dst, src = now.instruction.opcode.form, now.instruction.dst, now.instruction.src
    if not is_thumb:
        return not now.text.startswith(UNKNOWN_TO_UNICORN) and not (form in TRANSFERS and src[0] == 0)
    if now.text.startswith("it") or (conditional and (form in CONTROL or 15 in dst or now.text[:2] in ("cp", "tb"))):
        return False
    # The architecture leaves these open: most wide uses of sp, and a wide list of one register.
    if form in TRANSFERS:
        return 13 not in dst and not (len(code) == 4 and code[1] in (0xE8, 0xE9) and len(dst + src) == 1)
    return len(code) == 2 or 13 not in dst + src


def randomise(machine, now, generator):
    """Data instructions get words that differ between traces. The others get constants, which are valid addresses."""
    on, form = machine.on, now.instruction.opcode.form
    varying = form not in TRANSFERS + CONTROL and not (machine.flags and 15 in now.instruction.dst)

    def word():
        if form in TRANSFERS:
            return generator.randrange(0x8000, 0xA000, 4 if form in (Form.PUSH, Form.POP) or "v" in now.text else 1)
        kind = generator.randrange(6 if varying else 2)
        if kind < 2:
            return generator.choice(EDGES) if kind else generator.getrandbits(31)
        return on.draw() if kind < 4 else on.sar(on.draw(), generator.choice((16, 25, 31)))

    machine.registers = [word() for _ in machine.registers]
    if machine.flags:
        bits = [on.shr(on.draw(), 31) if varying else generator.getrandbits(1) for _ in range(8)]
        machine.flags = (*bits[:4], on.mul(on.join(bits[4:], 8), 0xFF))
        machine.registers[13] = generator.randrange(0x8000, 0xA000, 4)
    else:
        machine.registers[0] = 0


def compare_encodings(is_thumb, table, count, conditional=False):
    generator, on, oracle = random.Random(1), Tape(), Oracle(is_thumb)
    cases = [
        (pattern, now, code)
        for pattern, now, code in encodings(table, (thumb if is_thumb else rv32).decode, is_thumb, generator, count)
        if is_comparable(now, code, is_thumb, conditional)
    ]
    ram, text = generator.randbytes(SIZE), bytearray(generator.randbytes(SIZE))
    places = []
    for index, (_, _, code) in enumerate(cases):
        start = 0x2000 + 16 * index + 2 * generator.randrange(2)
        code = bytes([generator.randrange(14) << 4 | 8, 0xBF]) + code if conditional else code
        text[start : start + len(code) + 4] = code + (b"\x00\xbf" if is_thumb else b"\x01\x00") * 2
        places.append((CODE + start, CODE + start + len(code)))
    regions = [Region("ram", RAM, SIZE, True, ram), Region("code", CODE, SIZE, False, bytes(text))]
    for region in regions:
        oracle.uc.mem_map(region.start, SIZE)
        oracle.uc.mem_write(region.start, region.data)

    machines, states = [], []
    for (_, now, _), (start, _) in zip(cases, places, strict=True):
        machine = (thumb.Thumb if is_thumb else rv32.RiscV)(on, Memory(on, regions), start)
        randomise(machine, now, generator)
        states.append(state_of(machine))
        for _ in range(1 + conditional):
            machine.step(*machine.fetch(machine.pc))
        states.append(state_of(machine))
        machines.append(machine)
    words = replay(on, regions, 0, states)

    stores = []
    oracle.uc.hook_add(unicorn.UC_HOOK_MEM_WRITE, lambda uc, kind, at, size, value, _: stores.append((at, size)))
    for index, ((_, now, code), (start, end), machine) in enumerate(zip(cases, places, machines, strict=True)):
        name = f"{now.text} ({code.hex()})"
        for before, after in dict(zip(map(tuple, words[2 * index]), words[2 * index + 1], strict=True)).items():
            oracle.write(before)
            try:
                oracle.uc.emu_start(start | is_thumb, end, count=0 if conditional else 1)
            except unicorn.UcError as error:  # a jump may land anywhere
                assert machine.taken, f"{name}: {error}"
            assert (oracle.read(), oracle.uc.reg_read(oracle.pc) & ~1) == (after, machine.pc), name
        touched = {at + offset for at, size in stores for offset in range(size)}
        assert touched == {at + offset for at, size in machine.memory.written for offset in range(size)}, name
        for at in touched:
            assert oracle.uc.mem_read(at, 1)[0] == machine.memory.read(at, 1), name
            oracle.uc.mem_write(at, ram[at : at + 1])
        stores.clear()
    return Counter(pattern for pattern, _, _ in cases)


@pytest.mark.parametrize("table", ["NARROW", "WIDE", "DSP"])
def test_thumb_encodings(table):
    table = getattr(thumb, table)
    assert set(compare_encodings(True, table, 60)) == set(table.patterns)


@pytest.mark.parametrize("table", ["NARROW", "WIDE", "DSP"])
def test_thumb_encodings_in_it_blocks(table):
    assert compare_encodings(True, getattr(thumb, table), 15, conditional=True).total() > 100


@pytest.mark.parametrize(("table", "extensions"), [("BASE", 4), ("COMPRESSED", 0)])
def test_riscv_encodings(table, extensions):
    table = getattr(rv32, table)
    assert len(compare_encodings(False, table, 100)) == len(table.patterns) - extensions


def test_every_narrow_it_pattern_matches_unicorn():
    on, oracle, generator = Tape(), Oracle(True), random.Random(2)
    blocks = [low for low in range(0xE0) if low & 15]
    body = bytes.fromhex("0130 0131 0132 0133 00bf")  # adds to r0, r1, r2 and r3
    text = b"".join(bytes([low, 0xBF]) + body for low in blocks)
    oracle.uc.mem_map(CODE, SIZE)
    oracle.uc.mem_write(CODE, text)
    for index in range(len(blocks)):
        start = CODE + 12 * index
        machine = thumb.Thumb(on, Memory(on, [Region("code", CODE, SIZE, False, text)]), start)
        machine.flags = (*(generator.getrandbits(1) for _ in range(4)), 0)
        oracle.write(state_of(machine))
        oracle.uc.emu_start(start | 1, start + 10)
        for _ in range(5):
            machine.step(*machine.fetch(machine.pc))
        assert state_of(machine) == oracle.read()


def random_system_instruction(generator, is_thumb):
    pick = generator.choice
    if not is_thumb:  # Unicorn keeps more bits of mstatus, so the registers hold none of those
        source = pick([f"{pick('wsc')} a0, mstatus, {pick(['a1', 'a2', 'zero'])}", f"{pick('wsc')}i a0, mstatus, 8"])
        return pick([f"csrr{source}", "csrr a0, mstatus", f"li a{pick('12')}, {pick([0, 8, 0x80, 0x88])}"])
    masks = ["primask", "basepri", "basepri_max", "faultmask"]
    return pick(
        [
            f"mrs r{pick('012')}, {pick([*masks, 'apsr', 'ipsr', 'control'])}",
            f"msr {pick([*masks, 'apsr_nzcvq'])}, r{pick('012')}",
            f"cps{pick(['ie', 'id'])} {pick(['i', 'f', 'if'])}",
            f"mov r{pick('012')}, #{pick([0, 1, 0x20, 0x40, 0x41, 0x100, 0x5000_0000, 0xA000_0000])}",
            pick(["isb", "dsb", "dmb"]),
        ]
    )


@pytest.mark.parametrize("cpu", ["cortex-m4", "rv32i"])
def test_critical_sections_step_by_step(tmp_path, cpu):
    is_thumb, generator, on = cpu == "cortex-m4", random.Random(4), Tape()
    start = "nop" if is_thumb else ".option arch, +zicsr; csrwi mstatus, 0"
    lines = [start, *(random_system_instruction(generator, is_thumb) for _ in range(1000))]
    firmware, oracle = Firmware(assemble(tmp_path, cpu, ";".join(lines))), Oracle(is_thumb)
    machine = (thumb.Thumb if is_thumb else rv32.RiscV)(on, Memory(on, firmware.regions), firmware.address("f"))
    oracle.uc.mem_map(0, SIZE)
    for region in firmware.regions:
        oracle.uc.mem_write(region.start, region.data)
    oracle.write(state_of(machine))
    for line in lines:
        oracle.uc.emu_start(machine.pc | is_thumb, 0, count=1)
        machine.step(*machine.fetch(machine.pc))
        assert state_of(machine) == oracle.read(), line


def compare_program(firmware, arguments):
    is_thumb, on = firmware.core.isa is THUMB2, Tape()
    caller, entry = Caller(on, firmware, arguments, (), {}), firmware.address("workout")
    machine = (thumb.Thumb if is_thumb else rv32.RiscV)(on, caller.memory, entry)
    caller.enter(machine)
    (data,) = (region for region in caller.memory.regions if region.name == "argument 2")
    inputs = [caller.memory.read(at, 4) for at in range(data.start, data.end, 4)]
    path, states, conditional = [], [], set()
    while machine.pc != caller.exit:
        # Unicorn does not stop at an instruction whose condition fails, so compare at the end of the block.
        if is_thumb and machine.it_state:
            conditional.add(machine.pc)
        else:
            path.append(machine.pc)
            states.append(state_of(machine))
        machine.step(*machine.fetch(machine.pc))
    assert not machine.findings
    states.append(state_of(machine))
    *words, given = replay(
        on, caller.memory.regions, len(machine.checks), [*states, (inputs * 3)[: len(states[0])]], 16
    )

    for lane in range(LANES):
        oracle, seen = Oracle(is_thumb), []
        regions = caller.memory.regions
        for page in {page for r in regions for page in range(r.start >> 20, (r.end >> 20) + 1)} | {caller.exit >> 20}:
            oracle.uc.mem_map(page << 20, 1 << 20)
        for region in regions:
            oracle.uc.mem_write(region.start, region.data)
        oracle.uc.mem_write(data.start, np.array(given[lane][:16], dtype="<u4").tobytes())
        oracle.write(words[0][lane])
        oracle.uc.hook_add(unicorn.UC_HOOK_CODE, lambda uc, at, size, o: o[1].append((at, o[0].read())), (oracle, seen))
        oracle.uc.emu_start(entry | is_thumb, caller.exit)
        seen = [(at, state) for at, state in seen if at not in conditional] + [(caller.exit, oracle.read())]
        for step, (theirs, at, ours) in enumerate(zip(seen, [*path, caller.exit], words, strict=True)):
            assert theirs == (at, ours[lane]), f"step {step}, before {firmware.place(at)}"
    return len(path)


QUICK = {("cortex-m4", "gcc", "-O2"), ("cortex-m4f", "clang", "-Os"), ("rv32imac", "gcc", "-Os")}
BUILDS = [
    pytest.param(cpu, compiler, level, marks=() if (cpu, compiler, level) in QUICK else pytest.mark.slow)
    for cpu in ("cortex-m3", "cortex-m4", "cortex-m4f", "rv32imac")
    for compiler in ("gcc", "clang")
    for level in ("-O0", "-O2", "-Os")
]


@pytest.mark.parametrize(("cpu", "compiler", "level"), BUILDS)
def test_compiled_c_step_by_step(tmp_path, cpu, compiler, level):
    firmware = Firmware(link(tmp_path / "w.elf", cpu, [HARNESSES / "workout.c"], compiler, [level]))
    assert compare_program(firmware, [Output(128), Public("in", 64), 18]) > 1000


def test_every_core_computes_the_same(tmp_path):
    arguments = [Output(128), Public("in", 64, random.Random(3).randbytes(64)), 18]
    outputs = {
        trace(link(tmp_path / "w.elf", cpu, [HARNESSES / "workout.c"]), "workout", arguments).outputs
        for cpu in ("cortex-m4", "rv32i", "rv32i-zbb")
    }
    assert len(outputs) == 1
    assert any(outputs.pop()[0])
