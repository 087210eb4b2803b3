"""Generated code passes at the level that it was built for, and fails above it."""

import re

import pytest
from simulation import HARNESSES, link

from duomask.cli import main
from duomask.sim import Output, Public, Random, Secret, trace, tvla

TARGETS = ["cortex-m4", "rv32i", "rv32i-ise"]
SOURCE = """
export fn f(public out c: [u32; 2], public p: u32, k: [u32; 2]) {
    x = (k[0] + p) ^ k[1]
    c = reveal([x & ror(x, 1), x + x])
}
"""


def generate(folder, target, *words):
    """The executable, its random words, and its header."""
    assert main([*map(str, words), "--target", target, "-o", str(folder)]) == 0
    header = (folder / "f.h").read_text()
    count = int(re.search(r"F_RANDOM_WORDS (\d+)", header)[1])
    return link(folder / "f.elf", target, [folder / "f.S"]), Random(count), header


def adder(folder, target, *words, width=32, **options):
    elf, random, header = generate(folder, target, "adder", "--name", "f", "--width", width, *words)
    x, y = Secret("x", width), Secret("y", width)
    return trace(elf, "f", [Output(8 * x.limbs), x, y, random], **options), header


@pytest.mark.parametrize("target", [*TARGETS, "rv32i-zbb", "rv32e", "cortex-m0plus"])
@pytest.mark.parametrize(("width", "words"), [(32, []), (13, ["--op", "sub"]), (64, []), (32, ["--rolled"])])
def test_adders_pass(tmp_path, target, width, words):
    call, _ = adder(tmp_path, target, *words, width=width)
    assert tvla(call, traces=50_000, sweep=16).passed
    assert tvla(call, traces=50_000, sweep=4, against="fixed").passed


@pytest.mark.parametrize("target", TARGETS)
def test_the_simulator_agrees_with_the_header(tmp_path, target):
    call, header = adder(tmp_path, target)
    assert f" {call.cycles} modelled cycles" in header
    assert f" {len(call.executed)} instructions run" in header
    assert 0 < call.stack_bytes <= int(re.search(r"(\d+) stack bytes", header)[1])


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize(("built_for", "fails_at"), [("value", "pipeline"), ("register", "pipeline")])
def test_a_weaker_adder_fails_at_a_stronger_level(tmp_path, target, built_for, fails_at):
    for leakage, passes in (built_for, True), (fails_at, False):
        call, _ = adder(tmp_path, target, "--leakage", built_for, leakage=leakage)
        assert bool(tvla(call).leaks) != passes


@pytest.mark.parametrize(("probe", "passes"), [("bit", False), ("word", True)])
def test_only_the_word_probe_passes_the_second_moment(tmp_path, probe, passes):
    call, _ = adder(tmp_path, "cortex-m4", "--probe", probe)
    assert bool(tvla(call, traces=50_000, second_moment=True).leaks) != passes


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize("macro", ["DUO_INTERRUPTS_OPEN", "DUO_INTERRUPTS_HOOKS"])
def test_an_adder_passes_with_other_handling_of_interrupts(tmp_path, target, macro):
    _, random, _ = generate(tmp_path, target, "adder", "--name", "f", "--width", 8, "--probe", "word")
    elf = link(tmp_path / "g.elf", target, [tmp_path / "f.S", HARNESSES / "hooks.c"], flags=["-O2", f"-D{macro}"])
    call = trace(elf, "f", [Output(8), Secret("x", 8), Secret("y", 8), random])
    hook = call.firmware.address("duo_interrupts_leave")
    assert any(step.address == hook for step in call.executed) == macro.endswith("HOOKS")
    assert tvla(call, second_moment=True).passed


@pytest.mark.parametrize("target", TARGETS)
def test_reveal_marks_survive_linking(tmp_path, target):
    (tmp_path / "f.duo").write_text(SOURCE)
    elf, random, _ = generate(tmp_path, target, "compile", tmp_path / "f.duo")
    arguments = [Output(8), Public("p", 4), Secret("k", count=2), random]
    for vary in ["k"], ["p"], ["k", "p"]:
        assert tvla(trace(elf, "f", arguments), sweep=8, vary=vary).passed
    assert tvla(trace(elf, "f", arguments, stuck=["random", "hardware"]), sweep=8).leaks

    unmarked = tmp_path / "unmarked.S"
    unmarked.write_text(re.sub(r"(, )?duo_reveal\.\d+:?", "", (tmp_path / "f.S").read_text()))
    assert tvla(trace(link(tmp_path / "unmarked.elf", target, [unmarked]), "f", arguments)).leaks
