"""From every instruction that runs, the call frame information leads back to the caller and its registers."""

from bisect import bisect_right

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile
from simulation import generated_for, link

from duomask.machine.call import CallProcessor, Invocation
from duomask.machine.call.caller import Knowledge
from duomask.sim import Firmware, Scratch


def frame_rows(elf):
    with elf.open("rb") as file:
        entries = [entry for entry in ELFFile(file).get_dwarf_info().CFI_entries() if isinstance(entry, FDE)]
        rows = [row | {"link": e.cie["return_address_register"]} for e in entries for row in e.get_decoded().table]
        starts = [{"pc": e["initial_location"], "link": e.cie["return_address_register"]} for e in entries]
    return sorted(starts + rows, key=lambda row: row["pc"])


def unwound(machine, rows):
    """The address and registers of the first frame outside generated code."""
    pc, registers, sp = machine.pc, list(machine.registers), machine.isa.stack_pointer
    for _ in range(8):
        row = rows[bisect_right(rows, pc, key=lambda row: row["pc"]) - 1]
        inner, frame = list(registers), registers[sp] + (row["cfa"].offset if "cfa" in row else 0)
        for register, rule in row.items():
            if isinstance(register, int):
                registers[register] = {
                    "OFFSET": lambda offset: machine.memory.word(frame + offset),  # noqa: B023
                    "REGISTER": inner.__getitem__,
                }[rule.type](rule.arg)
        registers[sp], back = frame, registers[row["link"]] & ~1
        if back == machine.caller.exit:
            return registers
        pc = back - 1
    return None


def wrong_steps(elf, function):
    firmware, rows = Firmware(elf), frame_rows(elf)
    (signature,) = (routine.signature for routine in firmware.routines if routine.name == function)
    request = Invocation(firmware, function, [Scratch(4096)] * (len(signature.pointers) + 1))
    machine = CallProcessor(request, firmware.core.pipeline.likeliest(), None, Knowledge.EVERYTHING)
    kept = (machine.isa.stack_pointer, *machine.isa.preserved)
    for register in kept[1:]:
        machine.registers[register] = 0xA500 + register
    callers, wrong = [machine.registers[register] for register in kept], 0
    while machine.pc >= 0:
        found = unwound(machine, rows)
        wrong += not found or [found[register] for register in kept] != callers
        machine.step()
    return wrong


@pytest.mark.parametrize("cpu", ["cortex-m4", "cortex-m0plus", "rv32i", "rv32e"])
@pytest.mark.parametrize(("unit", "function"), [("aes", "duo_aes128_expand"), ("chacha20", "duo_chacha20_block")])
def test_a_debugger_finds_the_caller(tmp_path, cpu, unit, function):
    assert wrong_steps(link(tmp_path / "f.elf", cpu, [generated_for(cpu) / f"duo_{unit}.S"]), function) == 0


def test_wrong_information_is_noticed(tmp_path):
    text = (generated_for("cortex-m4") / "duo_aes.S").read_text()
    (tmp_path / "f.S").write_text(text.replace(".cfi_offset 4,", ".cfi_offset 3,"))
    assert wrong_steps(link(tmp_path / "f.elf", "cortex-m4", [tmp_path / "f.S"]), "duo_aes128_expand") > 0
