"""What was verified is what runs: assemblers and linkers change nothing in a kernel but its addresses."""

import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from running import Program, gnu_command, llvm_command, run

from duomask import Options, compile_file, interpret
from duomask.machine.isa import Form
from duomask.machine.listing import Code
from duomask.machine.listing.reader import read_listing

KERNELS = """
    const TABLE = [3, 1, 0, 2]
    outline fn inner(x, y) { return y, x ^ rol(y, 5) }
    outline fn outer(inout pair: [u32; 2]) { pair = inner(pair[0], pair[1]) }
    outline fn apart(x) { return ror(x, 9) }
    export fn first(independent inout s: [u32; 4]) { loop i in 0..4 { s[TABLE[i]] ^= 5; outer(s[0..2]) } }
    export fn second(independent inout s: [u32; 2]) { s = inner(s[0], s[1]); s[0] = apart(s[0]) }
    export fn alone(inout s: u32) { s = ~s }
"""
# The bits of each half of an instruction that hold an address, by the type of the relocation.
FIELDS = {
    "EM_ARM": {10: (0x07FF, 0x2FFF), 49: (0x040F, 0x70FF), 50: (0x040F, 0x70FF)},
    "EM_RISCV": {16: (0x0F80, 0xFE00), 17: (0xF000, 0xFFFF), 23: (0xF000, 0xFFFF), 24: (0, 0xFFF0)},
}
LINKERS = {"cortex-m4": ["arm-none-eabi-ld"], "rv32i": ["riscv64-unknown-elf-ld", "-melf32lriscv"]}


def functions(path):
    """The bytes of each, and the bits that a relocation may set."""
    found = {}
    with path.open("rb") as file:
        elf = ELFFile(file)
        for symbol in elf.get_section_by_name(".symtab").iter_symbols():
            if symbol["st_info"]["type"] != "STT_FUNC":
                continue
            section = elf.get_section(symbol["st_shndx"])
            code = section.data()[(symbol["st_value"] & ~1) - section["sh_addr"] :][: symbol["st_size"]]
            free = 0
            for table in elf.iter_sections():
                if table["sh_type"] in ("SHT_REL", "SHT_RELA") and table["sh_info"] == symbol["st_shndx"]:
                    for entry in table.iter_relocations():
                        low, high = FIELDS[elf["e_machine"]].get(entry["r_info_type"], (0, 0))
                        free |= (high << 16 | low) << 8 * entry["r_offset"]
            found[symbol.name] = code, free
    return found


@pytest.mark.parametrize("target", LINKERS)
@pytest.mark.parametrize("toolchain", ["gnu", "llvm"])
def test_linking_changes_only_addresses(source, tmp_path, target, toolchain):
    """The scripts move sections far away by name, and put tables where relaxation can shorten their addresses."""
    text = compile_file(source(KERNELS), Options(target)).code
    sizes = Code(read_listing(text, "k.S")).sizes
    assemble = gnu_command(target) if toolchain == "gnu" else llvm_command(target)
    compressing = ["-march=rv32imac", "-mrelax"] * (target == "rv32i")
    run(*assemble, *compressing, "-c", source(text, "k.S"), "-o", tmp_path / "k.o")
    assembled = functions(tmp_path / "k.o")
    assert {name: len(code) for name, (code, _) in assembled.items()} == sizes

    def link(moved, tables, *roots):
        script = f"""SECTIONS {{ .rodata {tables} : {{ *(.rodata*) }} __global_pointer$ = .;
            .ram 0x20000000 : {{ *(.text.*{moved}*) }} .text 0x30000000 : {{ *(.text*) }} }}"""
        linker = LINKERS[target] if toolchain == "gnu" else ["ld.lld"]
        options = ["--gc-sections", "-T", source(script, "k.ld"), "-e", roots[0], *(f"-u{root}" for root in roots)]
        subprocess.run([*linker, *options, tmp_path / "k.o", "-o", tmp_path / "k.elf"], check=True)
        return functions(tmp_path / "k.elf")

    for moved, tables in [("first", 0x100), ("second", 0x1000), ("inner", 0x100), ("outer", 0x123450), ("alone", 0)]:
        linked = link(moved, tables, "first", "second", "alone")
        assert linked.keys() == assembled.keys()  # a veneer would be a function
        for name, (code, free) in assembled.items():
            assert len(linked[name][0]) == len(code)
            assert int.from_bytes(linked[name][0], "little") | free == int.from_bytes(code, "little") | free
    assert {name.partition(".")[0] for name in link("alone", 0, "second")} == {"second", "duo_inner", "duo_apart"}
    assert link("first", 0, "alone").keys() == {"alone"}


def test_a_branch_that_padding_puts_out_of_reach(source, tmp_path):
    path = source("""
        outline fn turn(x) { return ror(x, 1) }
        export fn f(public inout x: u32) {
            loop i in 0..2 { for k in 0..260 { x = turn(x) } }
        }""")
    generated = compile_file(path, Options("rv32i"))
    assert "\n    j " in generated.code
    run(*gnu_command("rv32i"), "-c", source(generated.code, "f.S"), "-o", tmp_path / "f.o")
    assert len(functions(tmp_path / "f.o")["f"][0]) == Code(read_listing(generated.code, "f.S")).sizes["f"]
    assert Program(generated, "rv32i").call("f", 12345) == [interpret(path, "f", 12345)]


@pytest.mark.parametrize("leakage", ["value", "pipeline"])
def test_no_wait_state_can_hold_a_masked_operation(source, leakage):
    path = source("""
        outline fn step(inout x: u32, y: u32, out z: [u32; 2]) { x = x & y; z[0] = x; z[1] = y }
        export fn f(x: u32, y: u32, out z: [u32; 8]) {
            z[0..4] = [x & y, x | y, x + y, x - y]
            a = x
            loop i in 0..2 { a = a + y; z[4 + i] = a }
            step(a, y, z[6..8]); z[0] = a | y
        }""")
    code = Code(read_listing(compile_file(path, Options("rv32i-ise", leakage)).code, "f.S"))
    instructions = list(code.instructions.values())  # of four bytes each
    forms = [instruction.opcode.form for instruction in instructions]

    def successors(at):
        if forms[at] is Form.RETURN:
            return [n + 1 for n, form in enumerate(forms) if form is Form.CALL]
        jumps = forms[at] in (Form.BRANCH, Form.JUMP, Form.CALL)
        return [at + 1, *([code.targets[4 * at] // 4] if jumps else [])]

    first = [n for at, form in enumerate(forms) if form in (Form.LOAD, Form.STORE) for n in successors(at)]
    held = {instructions[n].opcode.name for at in first for n in (at, *successors(at))}
    fragile = {f"mask.b.{name}" for name in ("and", "ior", "add", "sub")}
    assert fragile <= {instruction.opcode.name for instruction in instructions}
    assert held.isdisjoint(fragile)
