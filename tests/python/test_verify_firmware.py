"""`duomask verify FIRMWARE.elf`: the proof of generated functions from their linked bytes."""

import json
import random
import re
from collections import Counter
from functools import cache

import pytest
from elftools.elf.elffile import ELFFile
from running import gnu_command, llvm_command, run
from test_records import M4, RV, SOURCE, TOOLS, link, symbols, with_section, without_records

import duomask
from duomask.cli import main
from duomask.machine.elf import Firmware

WINDOWS = "export fn f(inout x: [u32; 2], y: u32) { loop i in 0..12 { x[0] = rol(x[0], 1) ^ (x[1] & y) } }"
HOOKS = """
    .section .text.hooks, "ax", %progbits
    .balign 4
    .irp name, duo_interrupts_enter, duo_interrupts_leave, other
    .globl \\name
    .type \\name, %function
\\name:
    nop
    .balign 4
    .endr
"""
each_target = pytest.mark.parametrize("target", [M4, RV])
each_assembler = pytest.mark.parametrize("assembler", [gnu_command, llvm_command])


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    @cache
    def generated(target, source=SOURCE, **options):
        path = tmp_path_factory.mktemp("source") / "f.duo"
        path.write_text(source)
        return duomask.compile_file(path, duomask.Options(target, **options))

    return generated


def figures(report):
    return {f.signature.name: (f.verdict, f.cycles, f.stack_bytes, f.longest_wait) for f in report.functions}


def patch(path, address, change, size=4):
    """Changes a little-endian number of the linked file."""
    with path.open("r+b") as file:
        (offset,) = ELFFile(file).address_offsets(address)
        file.seek(offset)
        old = int.from_bytes(file.read(size), "little")
        file.seek(offset)
        file.write(change(old).to_bytes(size, "little"))


def address_of(path, function, pattern):
    """Of its first instruction that matches."""
    firmware, (address, size) = Firmware(path), symbols(path)[function]
    end = address + size
    while address < end:
        instruction, size = firmware.instruction_at(address)
        if re.match(pattern, firmware.core.isa.describe(instruction)):
            return address
        address += size
    raise AssertionError(pattern)


@each_target
@each_assembler
@pytest.mark.parametrize("linker", ["ld", "lld"])
def test_the_bytes_get_the_verdicts_and_cycles_of_the_text(generated, target, assembler, linker, tmp_path):
    path = link(generated(target).code, target, tmp_path, assembler=assembler, linker=linker)
    run(TOOLS[target] + "strip", path)
    report = duomask.verify_firmware(path)
    assert report.verdict == "proved" and figures(report) == figures(generated(target).report)


def test_files_may_differ_in_their_models_and_share_local_names(generated, tmp_path):
    renamed = SOURCE.replace("fn f(", "fn g(").replace("alone", "apart")
    other = generated(M4, renamed, leakage="value", interrupts="open")
    (tmp_path / "g.S").write_text(other.code)
    run(*gnu_command(M4), "-c", tmp_path / "g.S", "-o", tmp_path / "g.o")
    path = link(generated(M4).code, M4, tmp_path, tmp_path / "g.o")
    report = duomask.verify_firmware(path)
    assert figures(report) == figures(generated(M4).report) | figures(other.report)
    assert (report.verdict, report.options.leakage, report.options.interrupts) == ("proved", "value", "open")
    assert figures(duomask.verify_firmware(path, leakage="pipeline"))["g"][0] != "proved"


# The first such instruction of `f`, and a bit of that field in its little-endian word.
FIELDS = {
    "a register": {M4: (r"eor \w+, \w+, \w+$", 16), RV: ("xor ", 20)},
    "an immediate": {M4: (r"sub sp, sp, #", 19), RV: (r"addi sp, sp, -", 24)},
    "a table's address": {M4: ("movw ", 2), RV: ("auipc ", 14)},
}


@each_target
@pytest.mark.parametrize("field", FIELDS)
def test_a_change_after_linking_is_caught(generated, target, field, tmp_path):
    path, (pattern, bit) = link(generated(target).code, target, tmp_path), FIELDS[field][target]
    patch(path, address_of(path, "f", pattern), lambda word: word ^ 1 << bit)
    report = duomask.verify_firmware(path)
    assert figures(report)["f"][0] != "proved" or report.results["f"].verdict == "wrong"
    assert report.verdict != "proved" == figures(report)["alone"][0]


@each_target
@pytest.mark.parametrize("place", ["a shift", "a table"])
def test_a_change_that_leaks_nothing_gives_wrong_answers(generated, target, place, tmp_path):
    path = link(generated(target).code, target, tmp_path)
    assert {result.verdict for result in duomask.verify_firmware(path).results.values()} == {"tested"}
    if place == "a table":
        patch(path, Firmware(path).tables[0].address, lambda word: word ^ 1)
    else:  # of both shares, from 3 to 2
        text = generated(target).code
        edits = {M4: [("ror #3", "ror #2")], RV: [(r"(srli .*), 3\b", r"\1, 2"), (r"(slli .*), 29\b", r"\1, 30")]}
        for old, new in edits[target]:
            text = re.sub(old, new, text)
        path = link(text, target, tmp_path)
    report = duomask.verify_firmware(path, leakage="register")  # a read port would follow the new amount
    assert [function.verdict for function in report.functions] == ["proved", "proved"]
    assert (report.verdict, report.results["f"].verdict, report.results["alone"].verdict) == (
        "wrong",
        "wrong",
        "tested",
    )


def test_a_function_without_a_fingerprint_has_no_result(generated, tmp_path):
    report = duomask.verify_firmware(link(re.sub(r", answers \w+", "", generated(M4).code), M4, tmp_path))
    assert (report.verdict, report.results["f"].verdict) == ("proved", "not checked")


def test_the_trials_behind_stored_fingerprints_never_change(generated):
    assert re.findall(r"answers (\w+)", generated(M4).code) == ["9e3e224543a940b6", "2217182128026a43"]


@each_target
def test_text_and_bytes_agree_on_changed_registers(generated, target, tmp_path):
    text, choose = generated(target).code, random.Random(0).choice
    names = {M4: ["r2", "r3", "r4", "r5", "r12"], RV: ["a1", "a2", "a3", "t1", "t2"]}[target]
    places = list(re.finditer(r"^    (?:eor\.w|orr\.w|xor|mv) .*, ([a-z]\w+)(?= *(?:/\*|$))", text, re.MULTILINE))
    verdicts = Counter()
    for match in (choose(places) for _ in range(15)):
        path = link(text[: match.start(1)] + choose(names) + text[match.end(1) :], target, tmp_path)
        report = duomask.verify_firmware(path)
        assert figures(report) == figures(duomask.verify_assembly(tmp_path / "f.S"))
        verdicts[report.verdict] += 1
    assert verdicts["proved"] < verdicts.total() / 2


@each_target
def test_a_build_that_leaves_interrupts_open_is_judged_so(generated, target, tmp_path):
    text = generated(target, WINDOWS, interrupts=200).code
    report = duomask.verify_firmware(link(text, target, tmp_path, defines=["-DDUO_INTERRUPTS_OPEN"]))
    assert (report.verdict, report.options.interrupts, report.functions[0].longest_wait) == ("proved", "open", None)


def test_open_interrupts_do_not_pass_for_held_ones(generated, tmp_path):
    path = link(generated(M4).code, M4, tmp_path, defines=["-DDUO_INTERRUPTS_OPEN"])
    report = duomask.verify_firmware(with_section(path, lambda data: data.replace(b"open\0", b"plain\0")))
    assert report.verdict != "proved" and "an interrupt may find a share" in str(report)


@pytest.fixture
def hooked(generated, tmp_path):
    def hooked(target, edit=lambda text: text, assembler=gnu_command, **options):
        text = edit(generated(target, WINDOWS, interrupts=200, **options).code) + HOOKS
        return link(text, target, tmp_path, assembler=assembler, defines=["-DDUO_INTERRUPTS_HOOKS"])

    return hooked


@pytest.mark.parametrize(("target", "options"), [(M4, {}), (RV, {}), (RV, {"reserve": ("t6",)})])
@each_assembler
def test_calls_of_hooks_stand_for_holds_and_restores(hooked, target, options, assembler):
    report = duomask.verify_firmware(hooked(target, assembler=assembler, **options))
    assert report.verdict == "proved" and 100 < report.functions[0].longest_wait <= 200


def swapped(text):
    return re.sub("(?<=duo_interrupts_)(enter|leave)", lambda m: {"enter": "leave", "leave": "enter"}[m[0]], text)


@each_target
def test_the_hooks_must_be_the_right_ones(hooked, target):
    for edit in (swapped, lambda text: text.replace("duo_interrupts_leave", "other")):
        assert duomask.verify_firmware(hooked(target, edit)).verdict != "proved"


@pytest.mark.parametrize(
    ("target", "hold"), [(M4, ".inst.n 0xb672"), (RV, ".insn i 0x73, 7, ra, x8, 0x300")], ids=[M4, RV]
)
def test_a_plain_hold_does_not_pair_with_a_hook(hooked, target, hold):
    path = hooked(target, lambda text: re.sub("(?<=    )(cpsid i|csrrci ra, mstatus, 8)", hold, text))
    assert duomask.verify_firmware(path).verdict == "unknown"


@each_target
def test_every_halfword_of_the_call_of_a_hook_counts(hooked, target):
    path = hooked(target)
    if target == M4:
        start, size = address_of(path, "f", "push {r0, r1, r2, r3, r12, lr}"), 34
    else:
        start = symbols(path)["duo_call.enter"][0]
        size = symbols(path)["f"][0] - start
    assert size > 32
    for address in range(start, start + size, 2):
        patch(path, address, lambda half: half ^ 0x100, 2)
        assert duomask.verify_firmware(path).verdict != "proved"
        patch(path, address, lambda half: half ^ 0x100, 2)
    assert duomask.verify_firmware(path).verdict == "proved"


def test_hooks_are_found_by_name(hooked):
    run(TOOLS[M4] + "strip", path := hooked(M4))
    with pytest.raises(duomask.DuomaskError, match=r"(?s)no function 'duo_interrupts_enter'.*stripped"):
        duomask.verify_firmware(path)


@pytest.fixture
def verify(capsys):
    def verify(*words):
        status = main(["verify", *map(str, words)])
        return status, "".join(capsys.readouterr())

    return verify


@pytest.mark.parametrize("name", ["firmware", "f.axf", "f.duo", "f.S"])
def test_a_firmware_may_have_any_name(generated, verify, name, tmp_path):
    status, printed = verify(link(generated(RV).code, RV, tmp_path, "--gc-sections").rename(tmp_path / name), "--json")
    assert status == 0 and [function["name"] for function in json.loads(printed)["functions"]] == ["f"]


def test_a_named_function_needs_no_records(generated, verify, tmp_path):
    path = link(without_records(generated(M4).code).replace("duo_reveal.0", "shown"), M4, tmp_path)
    call = ("f", "secret:x:u32x2", "secret:y:u32", "out:4", "random:4")
    status, printed = verify(path, "--leakage", "value", *call)
    assert status == 1 and "f: leak" in printed
    status, printed = verify(path, *call, "--reveal", "shown", "--port", "0x40000000=random")
    assert status == 0 and "f: proved" in printed
    assert verify(path, *call, "--reveal", "shown", "--max-instructions", "10")[0] != 0


def test_a_file_without_records_is_an_error(generated, verify, tmp_path):
    def refusal(path):
        status, printed = verify(path)
        assert status == 2
        return printed

    text = generated(M4).code
    assert "no record of a generated function" in refusal(link(without_records(text), M4, tmp_path))
    assert "no record of a generated function" in refusal(with_section(link(text, M4, tmp_path), lambda data: b""))
    assert "is damaged" in refusal(with_section(link(text, M4, tmp_path), lambda data: data[:-1]))
    assert "not a linked executable" in refusal(tmp_path / "f.o")
    (tmp_path / "f.elf").write_bytes(b"")
    assert "not an ELF file" in refusal(tmp_path / "f.elf")
    assert "cannot read" in refusal(tmp_path / "missing")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        *((f"f.elf {o}", "applies only to a .duo") for o in ("--target rv32i", "--reserve r9", "--interrupts open")),
        ("f.elf --against f.duo", "--against applies only to assembly"),
        ("f.elf -D N=1", "--define applies only to a source"),
        *((f"f.elf {o}", "only to a named function") for o in ("--reveal f", "--port 4=4", "--max-instructions 9")),
        ("f.S --reveal f", "only to a named function"),
        ("f.S f out:4", "only in an ELF file"),
        ("f.elf f wrong:4", "wrong:4"),
        ("f.elf g", "no function 'g'"),
    ],
)
def test_what_does_not_apply_is_refused(generated, verify, words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(link(generated(M4).code, M4, tmp_path).parent)
    status, printed = verify(*words.split())
    assert status == 2 and message in printed
