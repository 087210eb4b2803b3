"""`duomask bench`, on kernels and on linked files."""

import json

import pytest
from simulation import ROOT, assemble, link

from duomask import Options, compile_file
from duomask.bench import measure_function, measure_kernels
from duomask.cli import main
from duomask.sim import Output, Random, Scratch, Secret

SOURCE = """\
export fn mix(out z: [u32; 2], x: u32, y: u32) {
    z[0] = x ^ y
    z[1] = x + y
}
"""
KINDS = ["logic", "memory", "spill", "clear", "control"]
CALLER = """
#include <stddef.h>
__attribute__((noinline)) void flip(unsigned char *out, const unsigned char *in) { *out = ~*in; }
void flip_all(unsigned char *out, const unsigned char *in, size_t len) { while (len--) flip(out++, in++); }
"""


def bench(capsys, *words):
    status = main(["bench", *map(str, words)])
    printed = capsys.readouterr()
    return status, printed.out + printed.err


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    source = tmp_path_factory.mktemp("bench") / "caller.c"
    source.write_text(CALLER)
    return link(source.with_suffix(".elf"), "cortex-m4", [source])


@pytest.mark.parametrize(
    ("cpu", "body", "cycles"),
    [
        ("cortex-m4", "eors r1, r2", 1 + 3),
        ("cortex-m4", "ldr r1, [r0]; eors r1, r2", 2 + 1 + 3),
        ("cortex-m4", "ldr r1, [r0]; ldr r2, [r0, #4]; eors r1, r2", 2 + 1 + 1 + 3),
        ("cortex-m4", "movs r1, #2; 1: subs r1, #1; bne 1b", 1 + (1 + 3) + (1 + 1) + 3),
        ("rv32i", "xor a1, a1, a2", 1 + 6),
        ("rv32i", "lw a1, 0(a0); xor a2, a1, a1; xor a2, a2, a2", 1 + (3 + 1) + 1 + 6),
        ("rv32i", "lw a1, 0(a0); xor a2, a3, a3; xor a3, a1, a1", 1 + 1 + (2 + 1) + 6),
    ],
)
def test_cycles_follow_the_model(tmp_path, cpu, body, cycles):
    (measured,) = measure_function(assemble(tmp_path, cpu, body), "f", [Scratch(8)])
    assert measured.cycles == cycles


@pytest.mark.parametrize(
    ("cpu", "body", "wait"),
    [
        ("cortex-m4", "eors r1, r2", None),
        ("cortex-m4", "cpsid i; eors r1, r2; cpsie i; cpsid i; cpsie i", 2 + 1 + 2),
        ("cortex-m4", "cpsid i; mrs r1, primask; cpsid i; msr primask, r1; cpsie i", 5 * 2),
        ("cortex-m4", "movs r1, #64; msr basepri_max, r1; isb; movs r1, #0; msr basepri, r1", 2 + 3 + 1 + 2),
        ("cortex-m4", "cpsid i", 2 + 3),
        ("rv32i", ".option arch, +zicsr; csrrci a1, mstatus, 8; nop; csrs mstatus, a1; nop", 4 + 1 + 4),
    ],
)
def test_the_longest_wait(tmp_path, cpu, body, wait):
    (measured,) = measure_function(assemble(tmp_path, cpu, body), "f")
    assert measured.longest_wait == wait


@pytest.mark.parametrize(("interrupts", "holds"), [("1000", True), ("open", False)])
def test_the_command_reports_the_wait(capsys, source, interrupts, holds):
    path = source("export fn f(x: u32, y: u32) -> u32 { return x & y }")
    _, printed = bench(capsys, path, "--target", "rv32i", "--interrupts", interrupts)
    heading, row = (line.split() for line in printed.splitlines()[1:])
    assert heading[-5] == "wait" and row[-5].isdigit() == holds


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise"])
def test_the_text_and_the_linked_bytes_agree(source, tmp_path, target):
    generated = compile_file(source(SOURCE), Options(target))
    generated.write(tmp_path)
    (report,), (text,) = generated.report.functions, measure_kernels(generated)
    arguments = [Output(16), Secret("x"), Secret("y"), Random(generated.random_words["mix"])]
    image = link(tmp_path / "main.elf", target, [tmp_path / "main.S"])
    (linked,) = measure_function(image, "mix", arguments, assembly=[generated])
    for field in ("cycles", "code_bytes", "stack_bytes", "longest_wait"):
        assert getattr(text, field) == getattr(linked, field) == getattr(report, field)
    assert text.random_bytes == linked.random_bytes == 4 * generated.random_words["mix"]
    assert text.split == linked.split and sum(text.split.values()) == text.cycles
    assert text.profile("line") == linked.profile("line")


def test_the_profile_finds_the_dear_line(capsys, source):
    status, printed = bench(capsys, source(SOURCE), "--target", "cortex-m4", "--profile", "line")
    heading, dearest = printed.split("\n\n")[1].splitlines()[:2]
    assert status == 0 and heading.split() == ["mix,", "8", "bytes", "cycles", "share", *KINDS]
    assert dearest.startswith("main.duo:3 ")


def test_lengths_json_and_plot(capsys, elf, tmp_path):
    plot = tmp_path / "speed.svg"
    words = [elf, "flip_all", "out:N", "public:in:N", "N", "--lengths", "2,8", "--within", "flip", "--plot", plot]
    status, printed = bench(capsys, *words, "--json")
    short, long = json.loads(printed)["measurements"]
    assert (status, short["function"], short["message_bytes"], long["message_bytes"]) == (0, "flip", 2, 8)
    assert long["cycles"] == 4 * short["cycles"] == 8 * long["cycles_per_byte"]
    assert list(long["split"]) == KINDS
    assert "<svg" in plot.read_text()


def test_the_random_source_at_a_given_cost(capsys):
    words = [ROOT / "lib/generated/cortex-m/duo_core.S", "duo_core_remask_4"]
    (free,) = json.loads(bench(capsys, *words, "--json")[1])["measurements"]
    (dear,) = json.loads(bench(capsys, *words, "--json", "--random-cost", "40")[1])["measurements"]
    assert (free["cycles_with_source"], dear["cycles_with_source"]) == (None, free["cycles"] + 4 * 40)
    _, heading, row = bench(capsys, *words, "--random-cost", "40")[1].splitlines()
    assert heading.endswith("with source") and row.endswith(f" {dear['cycles_with_source']}")


def test_a_kernel_is_called_as_often_as_the_message_needs():
    one, two = measure_kernels(ROOT / "lib/generated/rv32i-ise/duo_sm4.S", ["duo_sm4_encrypt_block"], lengths=[16, 17])
    assert two.cycles == 2 * one.cycles


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("{duo}", "give --target"),
        ("{duo} --target c", "give --target"),
        ("{duo} mux --target rv32i-ise", "did you mean 'mix'?"),
        ("{duo} --target rv32i --within f", "applies only to an ELF file"),
        ("{duo} --target rv32i --plot a.svg", "needs message lengths"),
        ("{duo} --target rv32i --lengths 4 --plot a.gif", ".png or .svg"),
        ("{duo} --target rv32i --lengths 0", "positive numbers"),
        ("{duo} --target rv32i --random-cost 1.5", "whole cycles"),
        ("{elf}", "name the function"),
        ("{elf} flip --interrupts 0", "applies only to a .duo file"),
        ("{elf} flip --target rv32i", "applies only to a .duo file"),
        ("{elf} flip_all out:N public:in:N N", "go together"),
        ("{elf} flip_all out:N public:in:N N/16 --lengths 8", "multiples of 16"),
        ("{elf} flip_all out:4 public:in:4 2", "did not do its work"),
        ("{elf} flip out:1 public:in:1 --within flip_all", "never calls flip_all"),
        ("missing.elf f", "missing.elf"),
    ],
)
def test_bad_input(capsys, source, elf, words, message):
    status, printed = bench(capsys, *words.format(duo=source(SOURCE), elf=elf).split())
    assert status == 2 and message in printed
