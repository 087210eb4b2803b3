"""The records of generated functions: what linkers make of them, and what the two readers accept."""

import re
import struct
import subprocess
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile
from running import gnu_command, llvm_command, run

import duomask
from duomask.machine.elf import Firmware
from duomask.machine.listing.reader import read_listing
from duomask.machine.records import read_records

M4, RV = "cortex-m4", "rv32i"
SOURCE = """
const T: [u32; 3] = [5, 9, 2]
outline fn mix(a: u32, b: u32) { return a ^ ror(b, 3) }
export fn f(inout x: [u32; 2], independent y: u32, public out q: u32) {
    x[0] = mix(x[0], y)
    loop i in 0..3 { x[1] ^= T[i] }
    q = reveal(y)
}
export fn alone(inout s: u32) { s = ~s }
"""
TOOLS = {M4: "arm-none-eabi-", RV: "riscv64-unknown-elf-"}
LAYOUT = ".text 0 : { *(.text*) } .rodata 0x8000 : { *(.rodata*) }"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "f.duo"
    path.write_text(SOURCE)
    reserve = {M4: ("r9", "r10"), RV: ()}
    return cache(lambda target: duomask.compile_file(path, duomask.Options(target, reserve=reserve[target])))


def link(text, target, folder, *options, assembler=gnu_command, linker="ld", defines=(), rule=""):
    """The entry is `f`."""
    (folder / "f.S").write_text(text)
    (folder / "f.ld").write_text(f"SECTIONS {{ {LAYOUT} {rule} }}")
    run(*assembler(target), *defines, "-c", folder / "f.S", "-o", folder / "f.o")
    command = [TOOLS[target] + "ld", *["-melf32lriscv"] * (target == RV)] if linker == "ld" else ["ld.lld"]
    run(*command, "-T", folder / "f.ld", "-e", "f", *options, folder / "f.o", "-o", folder / "f.elf")
    return folder / "f.elf"


def image(path, target):
    run(TOOLS[target] + "objcopy", "-O", "binary", path, path.with_suffix(".bin"))
    return path.with_suffix(".bin").read_bytes()


def symbols(path):
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        return {s.name: (s["st_value"] & ~1, s["st_size"]) for s in table.iter_symbols()}


def without_records(text):
    text = re.sub(r"    \.macro duo_record.*?\.endm\n", "", text, count=1, flags=re.DOTALL)
    return re.sub(r".*duo_record.*\n", "", text)


@pytest.mark.parametrize("target", [M4, RV])
@pytest.mark.parametrize("assembler", [gnu_command, llvm_command])
@pytest.mark.parametrize("linker", ["ld", "lld"])
@pytest.mark.parametrize("options", [(), ("--gc-sections",)], ids=["all", "gc"])
def test_a_record_stays_exactly_if_its_function_does(generated, target, assembler, linker, options, tmp_path):
    text, tools = generated(target).code, {"assembler": assembler, "linker": linker}
    before = image(link(without_records(text), target, tmp_path, *options, **tools), target)
    path = link(text, target, tmp_path, *options, **tools)
    assert image(path, target) == before

    places, listing = symbols(path), read_listing(text, "f.S")
    kept = {f.name: f.signature for f in listing.functions if f.name != "alone" or not options}
    assert ("alone" in places) == (not options) and len(kept) >= 2
    run(TOOLS[target] + "strip", path)
    firmware = Firmware(path)
    assert {routine.name: routine.signature for routine in firmware.routines} == kept
    assert [table.name for table in firmware.tables] == list(listing.tables) != []
    assert all(places[record.name] == (record.address, record.size) for record in firmware.routines + firmware.tables)
    assert {(routine.options, routine.prelude) for routine in firmware.routines} == {(listing.options, "plain")}
    assert firmware.reveals == {places["duo_reveal.0"][0]}
    assert firmware.address("f") == places["f"][0]


@pytest.mark.parametrize("target", [M4, RV])
@pytest.mark.parametrize("assembler", [gnu_command, llvm_command])
@pytest.mark.parametrize("form", ["open", "hooks"])
def test_a_record_says_which_prelude_was_assembled(generated, target, assembler, form, tmp_path):
    hooks = [f"--defsym=duo_interrupts_{name}=alone" for name in ("enter", "leave")]
    defines = [f"-DDUO_INTERRUPTS_{form.upper()}"]
    path = link(generated(target).code, target, tmp_path, *hooks, assembler=assembler, defines=defines)
    routines = Firmware(path).routines
    assert {routine.prelude for routine in routines} == {form}
    assert all(symbols(path)[routine.name] == (routine.address, routine.size) for routine in routines)


@pytest.mark.parametrize("target", [M4, RV])
@pytest.mark.parametrize("linker", ["ld", "lld"])
def test_the_manuals_line_serves_a_script_that_discards_the_rest(generated, target, linker, tmp_path):
    rest = ".symtab 0 : { *(.symtab) } .strtab 0 : { *(.strtab) } .shstrtab 0 : { *(.shstrtab) } /DISCARD/ : { *(*) }"

    def linked(rule):
        path = link(generated(target).code, target, tmp_path, "--gc-sections", linker=linker, rule=rule + rest)
        return [routine.name for routine in Firmware(path).routines], image(path, target)

    (names, kept), (none, discarded) = linked(".duomask 0 : { *(.duomask) }"), linked("")
    assert "f" in names and "alone" not in names and not none and kept == discarded


def with_section(path, change):
    """Replaces the records of an Arm file."""
    with path.open("rb") as file:
        data = ELFFile(file).get_section_by_name(".duomask").data()
    assert change(data) != data
    (path.parent / "records").write_bytes(change(data))
    command = [TOOLS[M4] + "objcopy", "--update-section", f".duomask={path.parent / 'records'}", path]
    subprocess.run(command, check=True)
    return path


DAMAGE = {
    "cut short": (lambda data: data[:-2], "at offset 0x.* is damaged"),
    "a later version": (lambda data: b"\2" + data[1:], "a record of version 2"),
    "an unknown form": (lambda data: data.replace(b"plain", b"other"), "is damaged"),
    "an unknown core": (lambda data: data.replace(b"cortex-m4", b"cortex-m5"), "cannot use the record.*cortex-m5"),
    "no probe": (lambda data: data.replace(b"probe=", b"prose="), "cannot use the record.*probe"),
    "a bad parameter": (lambda data: data.replace(b"s: u32", b"s: i32"), "record of alone.*not a parameter"),
    "another's signature": (lambda data: data.replace(b"alone(", b"along("), "record of alone.* is damaged"),
    "an address outside": (
        lambda data: data.replace(b"table\0" + struct.pack("<I", 0x8000), b"table\0" + struct.pack("<I", 0x9000)),
        "record of duo_table.0.* is damaged",
    ),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_record_is_an_error(generated, name, tmp_path):
    change, message = DAMAGE[name]
    with pytest.raises(duomask.DuomaskError, match=message):
        Firmware(with_section(link(generated(M4).code, M4, tmp_path), change))


def test_no_damage_gives_a_traceback(generated, tmp_path):
    with link(generated(M4).code, M4, tmp_path).open("rb") as file:
        data = ELFFile(file).get_section_by_name(".duomask").data()
    refused = 0
    for at in range(len(data)):
        try:
            list(read_records(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :], "f.elf"))
        except duomask.DuomaskError:
            refused += 1
    assert refused > len(data) / 2


EDITS = [
    ("duo_record alone", "duo_record f"),
    ('"routine"', '"routine"; nop'),
    ('"alone(inout s', '"alone(inout/*"; nop; .ascii "*/s'),
    ('"target=', '"/*"; .popsection; nop; .ascii "*/target='),
    ('"o"', '"ao"'),
    ("    .popsection\n    .endm", "    .popsection\n    nop\n    .endm"),
    ("    duo_record alone", "    .text\n    duo_record alone"),
    ("    duo_record alone", "    .purgem duo_record\n    duo_record alone"),
    ("    .size alone", "#else\n    .size alone"),
]


@pytest.mark.parametrize("target", [M4, RV])
def test_no_code_can_hide_in_a_record(generated, target):
    text = generated(target).code
    for old, new in EDITS:
        assert old in text
        with pytest.raises(duomask.DuomaskError):
            read_listing(text.replace(old, new, 1), "f.S")


def test_the_name_of_a_core_cannot_hide_code(generated):
    def read(name):
        text = generated(RV).code.replace(" * probe:", f" * core: {name}\n * probe:")
        return read_listing(text.replace("interrupts=1000", f"interrupts=1000 core={name}"), "f.S", core="scarv")

    assert read("mine.toml")
    with pytest.raises(duomask.DuomaskError, match="duo_record"):
        read('a";.popsection;nop;.pushsection".a')


def test_the_text_is_judged_by_its_comments_and_labels(generated):
    text = generated(M4).code
    assert len(read_listing(without_records(text), "f.S").functions) == 3
    assert read_listing(text.replace("s: u32", "t: u32"), "f.S").functions[-1].signature.pointers[0] == "t"
    assert read_listing(text.replace("leakage: pipeline", "leakage: value"), "f.S").options.leakage == "value"
    assert read_listing(text.replace("duo_reveal.0:", ""), "f.S")
