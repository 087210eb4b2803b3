"""Zcb and Zcmp, which the RP2350 has. Unicorn and QEMU 7 lack them, so LLVM and compiled C judge them."""

import random

import pytest
from elftools.elf.elffile import ELFFile
from simulation import HARNESSES, libraries, link, run

from duomask import verify_firmware
from duomask.machine.isa.riscv import RV32I_ZBB, decode
from duomask.machine.isa.riscv.zcb import ZCB
from duomask.machine.isa.riscv.zcmp import ZCMP
from duomask.sim import Firmware, Flaw, Output, Public, Secret, trace, tvla

RP2350 = "rv32ima_zicsr_zifencei_zba_zbb_zbs_zbkb_zca_zcb_zcmp"


def compiled(source, march, *flags):
    run("clang-19", "--target=riscv32", f"-march={march}", "-mno-relax", *flags, "-c", source, "-o", f"{source}.o")
    return f"{source}.o"


def assembled(folder, march, instructions, size):
    (source := folder / "rows.s").write_text("".join(RV32I_ZBB.format(line) + "\n" for line in instructions))
    with open(compiled(source, march), "rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    return [int.from_bytes(code[at : at + size], "little") for at in range(0, len(code), size)]


def known(table):
    return {word: decode(word) for word in range(1 << 16) if table.decode(word)}


@pytest.mark.parametrize(("table", "count"), [(ZCB, 1000), (ZCMP, 312)], ids=["zcb", "zcmp"])
def test_llvm_assembles_each_to_the_halfword_that_it_came_from(tmp_path, table, count):
    found = known(table)
    assert len(found) == count
    assert assembled(tmp_path, RP2350, found.values(), 2) == list(found)


def test_read_ports_see_the_words_that_they_expand_to(tmp_path):
    steps = [step for instruction in known(ZCMP).values() for step in instruction.steps]
    lines = [*known(ZCB).values(), *steps]
    assert assembled(tmp_path, "rv32im_zbb", lines, 4) == [RV32I_ZBB.encode(line)[0] for line in lines]


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_compiled_c_computes_the_same_as_without_them(tmp_path, level):
    arguments = [Output(128), Public("in", 64, random.Random(3).randbytes(64)), 18]
    include, *archives = libraries("rv32imac")
    (source := tmp_path / "w.c").write_text((HARNESSES / "workout.c").read_text())
    unit = compiled(source, RP2350, level, "-isystem", include)
    run("ld.lld", unit, *archives, "-e0", "-o", tmp_path / "zc.elf")
    call = trace(tmp_path / "zc.elf", "workout", arguments)
    plain = link(tmp_path / "w.elf", "rv32i", [source])
    assert call.outputs == trace(plain, "workout", arguments).outputs
    words = {step.instruction.encoding for step in call.executed}
    assert words & known(ZCB).keys() and words & known(ZCMP).keys()


def function(folder, body, march=RP2350, core="hazard3"):
    (source := folder / "f.s").write_text("\n".join([".global f", "f:", *body.split(";"), *["nop"] * 4, ""]))
    run("ld.lld", compiled(source, march, "-mllvm", "-riscv-add-build-attributes"), "-e0", "-o", folder / "f.elf")
    return Firmware(folder / "f.elf", core)


def test_moves_and_pops(tmp_path):
    swap = "cm.push {ra, s0-s11}, -96; cm.mvsa01 s7, s0; cm.mva01s s0, s7; sub a0, a0, a1; cm.popret {ra, s0-s11}, 96"
    call = trace(function(tmp_path, swap), "f", [3, 10])
    assert (call.result, call.stack_bytes) == (7, 52)
    assert trace(function(tmp_path, "cm.push {ra}, -16; cm.popretz {ra}, 16"), "f", [3]).result == 0


def test_hazard3s_cycles(tmp_path):
    """Its manual gives 1 + n for a push of n registers, and 2 + n for a pop that returns."""
    assert trace(function(tmp_path, "cm.push {ra, s0-s2}, -16; cm.popret {ra, s0-s2}, 16"), "f").cycles == 5 + 6


@pytest.mark.parametrize(("end", "leaks"), [("cm.popret {ra}, 16", True), ("cm.pop {ra}, 16; ret", False)])
def test_a_return_moves_hazard3s_second_port_from_t4_to_t5(tmp_path, end, leaks):
    apart = ";or zero, zero, zero;sw zero, 0(sp);lw t0, 0(sp);or zero, zero, zero;"
    firmware = function(tmp_path, f"cm.push {{ra}}, -16; lw t4, 0(a0){apart} lw t5, 4(a0){apart} {end}")
    arguments = [Secret("x", 32)]
    report = tvla(trace(firmware, "f", arguments), traces=500)
    assert {leak.channel for leak in report.leaks} == ({"register port 2"} if leaks else set())
    (proof,) = verify_firmware(firmware.path, "f", arguments, core="hazard3").functions
    assert any(found.witness and found.channel == "register port 2" for found in proof.findings) == leaks


def test_a_profile_that_does_not_describe_the_steps_gives_no_verdict(tmp_path):
    (finding,) = trace(function(tmp_path, "cm.push {ra}, -16; cm.popret {ra}, 16", core="ibex"), "f").findings
    assert finding.flaw is Flaw.UNSUPPORTED and "Zcmp" in finding.message


def test_a_floating_point_store_is_not_taken_for_a_push(tmp_path):
    firmware = function(tmp_path, "c.fsdsp fa6, 48(sp); ret", march="rv32imafdc")
    assert decode(int.from_bytes(firmware.read(firmware.address("f"), 2), "little")).steps
    assert [finding.flaw for finding in trace(firmware, "f").findings] == [Flaw.UNSUPPORTED]
