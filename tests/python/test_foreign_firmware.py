"""`tvla` and `bench` on firmware as other people link it."""

from pathlib import Path

import pytest
from simulation import CPUS, assemble, link, run

from duomask import DuomaskError
from duomask.sim import Firmware, Flaw, Output, Rng, Secret, trace, tvla

FOREIGN = Path(__file__).parents[1] / "tvla/foreign.c"
each_cpu = pytest.mark.parametrize("cpu", ["cortex-m4", "cortex-m0plus", "rv32imac"])


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    built = {}

    def firmware(cpu, flags="-O2"):
        if (cpu, flags) not in built:
            options = [flags, "-Wl,--defsym=__arm32_tls_tcb_offset=8"]  # picolibc's own linker script gives that
            built[cpu, flags] = Firmware(link(tmp_path_factory.mktemp(cpu) / "f.elf", cpu, [FOREIGN], flags=options))
        return built[cpu, flags]

    return firmware


def assess(firmware, function, width=4, value=None):
    call = trace(firmware, function, [Output(8), Secret("x", width, value=value), Rng()], leakage="value")
    return call, tvla(call, traces=2000)


def unmasked(call):
    (shares,) = call.outputs
    return int.from_bytes(shares[:4], "little") ^ int.from_bytes(shares[4:], "little")


@each_cpu
def test_thread_variables_start_initialised(firmware, cpu):
    assert trace(firmware(cpu), "thread_variables").result == 5 + 7


@each_cpu
@pytest.mark.parametrize("table", ["read_at_a_share", "written_at_a_share", "of_halfwords"])
def test_a_masked_table_in_ram(firmware, cpu, table):
    for x in (0, 6, 15):
        call, report = assess(firmware(cpu), f"table_{table}", value=(x,))
        assert unmasked(call) == (7 * x + 3) % 16 and report.passed
    assert assess(firmware(cpu), f"table_{table}_badly")[1].leaks


@each_cpu
def test_an_unmasked_index_leaks(firmware, cpu):
    assert assess(firmware(cpu), "table_at_the_secret")[1].leaks


@each_cpu
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os"])
def test_rejection_sampling(firmware, cpu, flags):
    """The control accepts only masks with a clear bit, which shows only if each trace keeps to the loop's test."""
    assert assess(firmware(cpu, flags), "rejects_soundly")[1].passed
    report = assess(firmware(cpu, flags), "rejects_badly")[1]
    assert report.leaks and not report.findings


@each_cpu
def test_a_random_choice_between_two_ways_is_still_a_finding(firmware, cpu):
    assert [found.flaw for found in assess(firmware(cpu), "chooses")[1].findings] == [Flaw.PATH]


def test_a_label_after_a_function_is_not_part_of_it(tmp_path):
    elf = assemble(tmp_path, "cortex-m4", "nop", ".size f, . - f; nop; helper: nop; nop")
    firmware = Firmware(elf)
    helper = firmware.address("helper")
    assert firmware.owner(helper + 2).name == "helper" and firmware.place(helper + 2) == "helper+0x2"
    assert firmware.place(helper - 2) == hex(helper - 2)


def test_static_functions_that_share_a_name(tmp_path):
    for name, number in ("one", 1), ("two", 2):
        text = f"static int step(void) {{ return {number}; }}\nint {name}(void) {{ return step(); }}\n"
        (tmp_path / f"{name}.c").write_text(text)
    firmware = Firmware(link(tmp_path / "f.elf", "cortex-m4", sorted(tmp_path.glob("*.c")), flags=["-O0"]))
    call = trace(firmware, "two.c:step")
    assert call.result == 2 and firmware.place(call.executed[0].address) == "two.c:step+0x0"
    with pytest.raises(DuomaskError, match=r"give one of: one\.c:step, two\.c:step"):
        trace(firmware, "step")


@pytest.mark.parametrize("cpu", ["cortex-m4", "rv32imac"])
@pytest.mark.parametrize("flash", ["0", "0x40"])
def test_the_lines_of_a_dropped_function_are_not_used(tmp_path, cpu, flash):
    dropped = "".join(f"p[{n % 16}] = 0;\n" for n in range(60))
    (source := tmp_path / "f.c").write_text(
        f"void kept(volatile int *p) {{ p[0] = 1; p[1] = 2; }}\nvoid dropped(volatile int *p) {{\n{dropped}}}\n"
    )
    triple, flags = CPUS[cpu]
    options = ["-O2", "-g", "-ffunction-sections", "-nostdlib", f"-Wl,-e,kept,--gc-sections,-Ttext={flash}"]
    run(f"{triple}-gcc", *flags.split(), *options, source, "-o", tmp_path / "f.elf")
    firmware = Firmware(tmp_path / "f.elf")
    start = firmware.address("kept")
    assert {firmware.source_line(start + at) for at in range(firmware.owner(start).size)} == {"f.c:1"}
