"""The backend keeps shares apart in the latches that a user's core adds, or says that it cannot."""

import pytest

from duomask import DuomaskError, Options, compile_file

BASES = {"cortex-m4": "cortex-m4", "rv32i": "scarv", "rv32i-ise": "scarv"}
PROGRAM = """export fn f(out z: [u32; 2], x: u32) {
    loop i in 0..2 { z[i] = refresh(~x & 0xFF) >> i }
}"""


def core_with(source, target, writes):
    return source(f'extends = "{BASES[target]}"\n[channels.extra]\nsource = "a test"\n{writes}\n', "core.toml")


@pytest.mark.parametrize("target", BASES)
@pytest.mark.parametrize(
    "writes",
    [
        'writes.immediate = "result"',
        'writes.two_register = "source 0"\nwrites.load = "likely result"',
        'writes.two_register = "result"\nwrites.immediate = ["likely source 0", "possible result"]',
        'writes.load = "memory"',
        'writes.store = "source 1"',
        'writes.nop = "public"\nwrites.store = "possible memory"',
    ],
)
def test_an_extra_latch_is_cleared(source, target, writes):
    report = compile_file(source(PROGRAM), Options(target, core=core_with(source, target, writes))).report
    assert [function.verdict for function in report.functions] == ["proved"]


def test_a_latch_that_only_a_move_is_sure_to_overwrite(source):
    """RISC-V has no such clear, since its `mv` is an `addi`."""
    writes = 'writes.immediate = "likely source 0"\nwrites.move = "source 0"'
    test_an_extra_latch_is_cleared(source, "cortex-m4", writes)
    with pytest.raises(DuomaskError, match="no clear is sure to overwrite it"):
        test_an_extra_latch_is_cleared(source, "rv32i", writes)


@pytest.mark.parametrize(
    ("writes", "why"),
    [
        ('writes.load = "possible memory"', "no clear is sure to overwrite it"),
        ('writes.shift_by_register = "source 0"', "no clear is sure to overwrite it"),
        ('writes.two_register = "old result"', "clearing a register puts its old word there"),
    ],
)
def test_a_latch_that_cannot_be_cleared_is_refused(source, writes, why):
    path, core = source(PROGRAM), core_with(source, "cortex-m4", writes)
    with pytest.raises(DuomaskError, match=f"latch 'extra': {why}"):
        compile_file(path, Options("cortex-m4", core=core))
    assert compile_file(path, Options("cortex-m4", "register", core=core)).report.functions[0].verdict == "proved"


def test_a_latch_that_the_program_never_fills_is_no_obstacle(source):
    core = core_with(source, "cortex-m4", 'writes.shift_by_register = "source 0"')
    path = source("export fn f(x: u32) -> u32 { return refresh(x) }")
    assert compile_file(path, Options("cortex-m4", core=core)).report.functions[0].verdict == "proved"


@pytest.mark.parametrize("target", BASES)
def test_windows_clear_extra_latches_too(source, target):
    path = source("export fn f(inout x: u32) { loop i in 0..100 { x = refresh(rol(x, 3) ^ 0x55) } }")
    core = core_with(source, target, 'writes.immediate = "result"')
    assert compile_file(path, Options(target, core=core, interrupts=200)).report.functions[0].verdict == "proved"


@pytest.mark.parametrize(
    ("target", "selects"),
    [
        ("cortex-m4", 'selects.other = "source 0"'),
        ("cortex-m4", 'selects.other = "none"\nselects.load = "result"\nselects.store = "source 1"'),
        ("rv32i", 'selects.other = "bits 11:7"'),
        ("rv32i", 'selects.other = "bits 31:27"'),
    ],
)
def test_an_extra_port_is_cleared(source, target, selects):
    core = source(f'extends = "{BASES[target]}"\n[ports.extra]\nsource = "a test"\nlag = 2\n{selects}', "core.toml")
    assert compile_file(source(PROGRAM), Options(target, core=core)).report.verdict == "proved"


def test_a_port_that_cannot_be_cleared_is_refused(source):
    core = source('extends = "scarv"\n[ports.extra]\nsource = "s"\nlag = 0\nselects.load = "result"', "core.toml")
    with pytest.raises(DuomaskError, match="'extra': no clear is sure to make it select a public register"):
        compile_file(source(PROGRAM), Options("rv32i", core=core))
