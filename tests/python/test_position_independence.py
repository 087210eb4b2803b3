"""Generated code finds its tables wherever it is loaded."""

from functools import cache

import pytest
from running import gnu_command, llvm_command
from simulation import CPUS, generated_for, run
from stepping import Unicorn
from test_cmake import ARM, attempt

from duomask import DuomaskError, Options, compile_file, verify_assembly, verify_firmware
from duomask.machine.elf import Region
from duomask.sim import Firmware, trace

SOURCE = """const T: [u32; 4] = [3, 5, 7, 9]
const U: [u32; 3] = [16, 256, 4096]
export fn f(inout x: u32) {
    loop i in 0..4 { x = rol(x, 1) ^ T[i] }
    loop i in 0..3 { x = rol(x, 1) ^ U[i] }
}"""
ZERO_BECOMES = ((((((3 * 2 ^ 5) * 2 ^ 7) * 2 ^ 9) * 2 ^ 16) * 2 ^ 256) * 2) ^ 4096
each_target = pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    @cache
    def kernel(target):
        folder = tmp_path_factory.mktemp(target)
        (folder / "f.duo").write_text(SOURCE)
        compile_file(folder / "f.duo", Options(target)).write(folder)
        return folder / "f.S"

    return kernel


def run_elsewhere(firmware, distance):
    isa, data, stop = firmware.core.isa, 0x7000_0000, 0x7000_0800
    moved = [Region(r.name, r.start + distance, r.size, data=r.data) for r in firmware.regions]
    oracle, registers = Unicorn(isa, [*moved, Region("data", data, 0x1000)]), [0] * 48
    registers[isa.arguments[0]], registers[isa.arguments[1]] = data, data + 8
    registers[isa.stack_pointer], registers[isa.link] = stop, stop | isa.code_bit
    oracle.uc.reg_write_batch(list(zip(oracle.ids[:15], registers, strict=False)))
    oracle.run(firmware.address("f") + distance, stop)
    first, second = (int.from_bytes(oracle.uc.mem_read(data + at, 4), "little") for at in (0, 4))
    return first ^ second


@each_target
@pytest.mark.parametrize("command", [gnu_command, llvm_command])
@pytest.mark.parametrize("tables", [0x1000, 0x12_FFF8], ids=["below", "above"])
def test_a_kernel_runs_and_is_proved_in_a_position_independent_executable(tmp_path, kernel, target, command, tables):
    run(*command(target), "-fPIC", "-DDUO_INTERRUPTS_OPEN", "-c", kernel(target), "-o", tmp_path / "f.o")
    places = ["-Ttext=0x80000", f"--section-start=.rodata={tables:#x}"]
    run("ld.lld", "-pie", "--fatal-warnings", "-e", "f", *places, tmp_path / "f.o", "-o", tmp_path / "f.elf")
    assert run_elsewhere(Firmware(tmp_path / "f.elf"), 0x1234_5670) == ZERO_BECOMES
    assert verify_firmware(tmp_path / "f.elf").verdict == "proved"


@each_target
def test_scheduling_keeps_the_addresses_of_several_tables_apart(source, target):
    tables = "".join(f"const T{n} = [{n}, 5, 7, 9]\n" for n in range(6))
    entries = " ^ ".join(f"T{n}[p >> {2 * n} & 3]" for n in range(6))
    text = f"{tables}export fn f(inout x: u32, y: u32, public p: u32) {{ x = (x & y) ^ {entries} }}"
    assert compile_file(source(text), Options(target)).report.verdict == "proved"


@pytest.mark.parametrize("flag", ["-fPIC", "-fPIE"])
def test_armv6m_refuses_a_table_that_may_move(tmp_path, kernel, flag):
    command = [ARM, flag, "-mcpu=cortex-m0plus", "-mthumb", "-c", "-o", tmp_path / "f.o"]
    assert "is not position-independent" in attempt(*command, kernel("cortex-m0plus")).stdout
    run(*command, "-DDUO_FIXED_ADDRESS", kernel("cortex-m0plus"))
    run(*command, generated_for("cortex-m0plus") / "duo_core.S")  # it has no table


@each_target
def test_an_anchor_between_the_parts_of_an_address_is_not_proved(tmp_path, kernel, target):
    """An assembler would count the distance from that one."""
    lines = kernel(target).read_text().splitlines()
    at = next(at for at, line in enumerate(lines) if "upper16" in line or "pcrel_lo" in line)
    stray = "9: add r0, r0, pc" if target == "cortex-m4" else "9: auipc zero, %pcrel_hi(duo_table.1)"
    skipped = ["beq.w .Lskip", "bne.w .Lskip", stray, ".Lskip:"] if target == "cortex-m4" else [stray]
    (tmp_path / "f.S").write_text("\n".join([*lines[:at], *skipped, *lines[at:], ""]))
    (function,) = verify_assembly(tmp_path / "f.S", leakage="value").functions
    assert "the parts of an address do not match" in [finding.reason for finding in function.findings]


@pytest.mark.parametrize("cpu", ["cortex-m4", "rv32imac"])
def test_pointers_that_a_loader_would_fill_in(tmp_path, cpu):
    triple, flags = CPUS[cpu]

    def linked(text, *options):
        (tmp_path / "f.c").write_text(text + "int *volatile p = &x;\nint f(void) { return *p; }\n")
        run(f"{triple}-gcc", *flags.split(), "-fPIC", "-O2", "-c", tmp_path / "f.c", "-o", tmp_path / "f.o")
        run("ld.lld", *options, "-e", "f", tmp_path / "f.o", "-o", tmp_path / "f.elf")
        return tmp_path / "f.elf"

    assert trace(linked("int x = 41;", "-pie"), "f").result == 41
    with pytest.raises(DuomaskError, match="not a linked executable"):
        Firmware(linked("extern int x;", "-shared"))
