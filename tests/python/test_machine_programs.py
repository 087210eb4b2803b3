"""Sequences of instructions against Unicorn, step by step: IT blocks, critical sections and compiled C."""

import random

import numpy as np
import pytest
import unicorn
from simulation import HARNESSES, assemble, link
from stepping import Machine, Unicorn, replay, state

from duomask.machine.call import CallProcessor, Invocation
from duomask.machine.call.caller import Knowledge
from duomask.machine.elf import Region
from duomask.machine.isa.riscv.rows import HOLD, RESTORE
from duomask.machine.isa.thumb import THUMB2, system
from duomask.machine.processor import EXIT
from duomask.machine.trace import Datum
from duomask.sim import Firmware, Output, Public, trace
from duomask.sim.program import Stimulus
from duomask.sim.recorder import Recorder
from duomask.sim.tape import Tape


@pytest.mark.parametrize("flags_are_data", [False, True])
def test_every_it_pattern(flags_are_data):
    generator, blocks = random.Random(2), [low for low in range(0xE0) if low & 15]
    body = bytes.fromhex("0130 0131 0132 0133 00bf")  # adds to r0, r1, r2 and r3
    text = b"".join(bytes([low, 0xBF]) + body for low in blocks)
    regions = [Region("code", 0, len(text), False, text)]
    oracle = Unicorn(THUMB2, regions)
    for start in range(0, len(text), 12):
        machine = Machine(THUMB2, regions, start)
        for flag in THUMB2.flags[:4]:
            machine.registers[flag] = (machine.input if flags_are_data else int)(generator.getrandbits(1))
        oracle.write(state(THUMB2, machine.registers))
        oracle.run(start, start + 10)
        for _ in range(5):
            machine.step()
        assert state(THUMB2, machine.registers) == oracle.read()


def random_system_instruction(generator, is_thumb):
    pick = generator.choice
    if not is_thumb:  # Unicorn keeps more bits of mstatus, so the registers hold none of those
        source = pick([f"{pick('wsc')} a0, mstatus, {pick(['a1', 'a2', 'zero'])}", f"{pick('wsc')}i a0, mstatus, 8"])
        return pick(
            [f"csrr{source}", "csrr a0, mstatus", "csrs mstatus, a1", f"li a{pick('12')}, {pick([0, 8, 0x80, 0x88])}"]
        )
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


def first_disagreement(folder, cpu):
    """In a random critical section; and the rows that ran."""
    is_thumb, generator = cpu == "cortex-m4", random.Random(4)
    start = "nop" if is_thumb else ".option arch, +zicsr; csrwi mstatus, 0"
    lines = [start, *(random_system_instruction(generator, is_thumb) for _ in range(1000))]
    firmware = Firmware(assemble(folder, cpu, ";".join(lines)))
    isa = firmware.core.isa
    machine, oracle = Machine(isa, firmware.regions, firmware.address("f")), Unicorn(isa, firmware.regions)
    oracle.write(state(isa, machine.registers))
    for line in lines:
        oracle.run(machine.pc, count=1)
        machine.step()
        if state(isa, machine.registers) != oracle.read():
            return line, set()
    return None, {step.instruction.opcode for step in machine.executed}


@pytest.mark.parametrize(
    ("cpu", "rows"),
    [("cortex-m4", {*system.READS.values(), *system.WRITES.values(), *system.BARRIERS}), ("rv32i", {HOLD, RESTORE})],
)
def test_critical_sections_step_by_step(tmp_path, cpu, rows):
    line, reached = first_disagreement(tmp_path, cpu)
    assert line is None
    assert rows <= reached


def test_unicorn_catches_a_mask_that_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(Machine, "set_state", lambda *_: None)
    assert first_disagreement(tmp_path, "cortex-m4")[0]


def compare_program(firmware, arguments):
    """The machine is that of the t-test, and so is the tape. Each lane has other inputs."""
    isa, tape = firmware.core.isa, Tape()
    machine = CallProcessor(Invocation(firmware, "workout", arguments), firmware.core.pipeline, None, Knowledge.NOTHING)
    regions, end = machine.memory.regions, machine.caller.exit
    inputs = dict(machine.caller.contents)
    path, states, conditional = [], [], set()
    while machine.pc != EXIT:
        # Unicorn does not stop at an instruction whose condition fails, so compare at the end of the block.
        if machine.conditions:
            conditional.add(machine.pc)
        else:
            path.append(machine.pc)
            states.append(machine.registers[:])
        machine.step()
    assert not machine.complaints
    states.append(machine.registers)
    recorder = Recorder(machine, tape)
    recorder.read(machine.stretch)
    data = {word: recorder.taped(word) for words in (*states, inputs.values()) for word in words if type(word) is Datum}
    zeros = np.zeros((2, len(inputs)), dtype=np.uint32)
    lanes = replay(tape, data, Stimulus(zeros, ~zeros, key=5), regions, len(recorder.checks))

    for numbers in [{word: word.value for word in data}, *lanes]:
        oracle, seen = Unicorn(isa, [*regions, Region("the caller", end, 4)]), []
        for address, word in inputs.items():
            oracle.uc.mem_write(address, numbers[word].to_bytes(4, "little"))
        oracle.write(state(isa, states[0], numbers))
        oracle.uc.hook_add(unicorn.UC_HOOK_CODE, lambda uc, at, size, o: o[1].append((at, o[0].read())), (oracle, seen))
        oracle.run(machine.entry, end)
        seen = [(at, theirs) for at, theirs in seen if at not in conditional] + [(end, oracle.read())]
        for step, (theirs, at, ours) in enumerate(zip(seen, [*path, end], states, strict=True)):
            assert theirs == (at, state(isa, ours, numbers)), f"step {step}, before {firmware.place(at)}"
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
