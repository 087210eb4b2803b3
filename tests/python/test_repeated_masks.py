"""Parameters `under N masks`: every tool gives them masks that repeat, and holds an output to them."""

import pytest
from running import Program
from simulation import link

from duomask import DuomaskError, Options, compile_file, interpret, verify_assembly, verify_firmware
from duomask.cli import main

M4 = Options("cortex-m4")
SUM = "export fn f(out z: u32, independent k: [u32; 3]{}) {{ z = k[0] ^ k[2] }}"
REMASK = """
import gates
export fn f(independent inout k: [u{width}; 5] under 2 masks) {{ k = gates.under(mask([u{width}(0); 2]), ~k) }}
"""


def verdict_with(tmp_path, generated, old, new):
    assert old in generated.code
    (tmp_path / "edited.S").write_text(generated.code.replace(old, new))
    return verify_assembly(tmp_path / "edited.S").functions[0]


def test_words_under_one_mask_are_refreshed_before_they_meet(source):
    counts = [compile_file(source(SUM.format(f" under {n} masks")), M4).random_words["f"] for n in (2, 3)]
    assert counts == [1, 0]


def test_the_verifier_takes_the_masks_as_repeated(source, tmp_path):
    report = verdict_with(tmp_path, compile_file(source(SUM.format("")), M4), "[u32; 3])", "[u32; 3] under 2 masks)")
    assert report.verdict == "leak"


def test_so_does_a_call(source, tmp_path):
    compile_file(source(SUM.format("")), M4).write(tmp_path)
    elf = link(tmp_path / "f.elf", "cortex-m4", [tmp_path / "main.S"])
    for command in "tvla", "verify":
        statuses = [main([command, str(elf), "f", "out:8", f"secret:k:u32x3/{n}", "random:0"]) for n in (2, 3)]
        assert statuses == [1, 0]


@pytest.mark.parametrize("width", [8, 32, 40])
@pytest.mark.parametrize("target", ["cortex-m4", "rv32i-ise", "c"])
def test_an_output_repeats_its_masks(source, target, width):
    program = Program(compile_file(source(REMASK.format(width=width)), Options(target)), target)
    assert program.call("f", [1, 2, 3, 4, 5]) == [[2**width - 1 - n for n in (1, 2, 3, 4, 5)]]
    limbs = -(-width // 32)
    masks = [tuple(program.memory["k"][(2 * n + 1) * limbs :][:limbs]) for n in range(5)]
    assert masks[0] == masks[2] == masks[4] != masks[1] == masks[3]


def test_a_firmware_records_them(source, tmp_path):
    compile_file(source(REMASK.format(width=32)), M4).write(tmp_path)
    (report,) = verify_firmware(link(tmp_path / "f.elf", "cortex-m4", [tmp_path / "main.S"])).functions
    assert (report.verdict, str(report.signature)) == ("proved", "f(independent inout k: [u32; 5] under 2 masks)")


@pytest.mark.parametrize(("count", "reason"), [(3, "do not repeat"), (4, "are not uniform")])
def test_the_verifier_holds_an_output_to_its_number(source, tmp_path, count, reason):
    text = """import gates
        export fn f(out k: [u32; 5] under 2 masks) { k = gates.under(mask([u32(0); 2]), mask([u32(7); 5])) }"""
    report = verdict_with(tmp_path, compile_file(source(text), M4), "under 2 masks", f"under {count} masks")
    assert any(reason in finding.reason for finding in report.findings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("export fn f(out k: [u32; 4] under 2 masks) { k = mask([u32(0); 4]) }", "'k' does not end under 2 masks"),
        ("export fn f(k: [u32; 4] under 2 masks) -> u32 { return k[0] }", "must be 'independent'"),
        ("export fn f(public out k: [u32; 4] under 2 masks) { k = [u32(0); 4] }", "only a Boolean secret"),
        ("export fn f(independent k: [arith8; 4] under 2 masks) -> u8 { return u8(k[0]) }", "only a Boolean secret"),
        ("export fn f(independent k: [u32; 4] under 5 masks) -> u32 { return k[0] }", "cannot have 5 masks"),
        ("export fn f(independent k: [u32; 4] under 0 masks) -> u32 { return k[0] }", "cannot have 0 masks"),
        ("export fn f(independent k: [u32; 4] under N masks) -> u32 { return k[0] }", "'N' is not defined"),
        ("export fn f(independent k: [u32; 4] under [1] masks) -> u32 { return k[0] }", "must be an int"),
        ("export fn f(independent k: [u32; 4] under 2) -> u32 { return k[0] }", r"unexpected '\)'"),
        ("fn g(k: [u32; 4] under 2 masks) { return k }", "'under' only applies to exported functions"),
    ],
)
def test_bad_declarations_are_refused(source, text, message):
    with pytest.raises(DuomaskError, match=message):
        compile_file(source(text), Options("c"))


def test_the_new_words_are_still_names(source):
    path = source("""
        fn steady(under: u8, masks: u8) -> u8 { return under + masks }
        export fn under(masks: u8, under_: u8) -> u8 {
            under = steady(masks, under_)
            return under
        }
    """)
    assert interpret(path, "under", 3, 4) == [7]
