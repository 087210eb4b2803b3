"""Each channel of each core has a control that leaks there, and the default core covers four others."""

import random

import pytest
from simulation import ROOT, assemble
from test_tvla_channels import ARGUMENTS, CLEAR, THUMB, THUMB_LEAKS, masked

from duomask import Options, compile_file, generate_adder, verify_assembly, verify_firmware
from duomask.machine.call import CallProcessor, Invocation
from duomask.machine.call.caller import Knowledge
from duomask.machine.cores import BUILT_IN
from duomask.machine.leakage import Level
from duomask.machine.processor import is_public
from duomask.sim import Firmware, Random, Secret, trace, tvla

FOUR = ("ibex", "hazard3", "cv32e40p", "scarv")
APART = "or x0, x0, x0;"
DRAINED = APART * 4
# The shares of x in x14 and x18, and again in x21 and x23. The other registers of their pairs are zero.
RISCV = "".join(f"lw x{r}, {at}(a0); lw t0, 0(sp); {DRAINED}" for r, at in ((14, 0), (18, 4), (21, 0), (23, 4)))
NO_PAIR = masked("a.add", 6, 0, 0) + ";"

# A control leaks without what stands between the bars, and not with it.
FIELD_1, FIELD_2 = f"lui t0, 14 << 3; |{APART}| lui t1, 18 << 3", f"slli t0, x0, 14; |{APART}| slli t1, x0, 18"
FIRSTS, SECONDS = f"andi t0, x14, 0; |{APART}| andi t1, x18, 0", f"and t0, x0, x14; |{APART}| and t1, x0, x18"
RESULTS = f"or t0, x14, x0; |{APART}| or t1, x0, x18"
LOADS = "lw t0, 0(a0); nop; |lw t2, 0(sp);| lw t1, 4(a0)"
STORES = "sw x14, 0(a1); |sw x0, 0(sp);| sw x18, 4(a1)"
RESULT_THEN_LOAD = f"or t0, x14, x0; |{APART}| lw t1, 4(a0)"
ODD_SHARES = f"{masked('b.not', 28, 20)}; |{NO_PAIR}| {masked('b.not', 30, 22)}"
CONTROLS = {
    "ibex": [("read port 1", FIELD_1), ("read port 2", FIELD_2), ("writeback", RESULT_THEN_LOAD), ("load bus", LOADS)],
    "cv32e40p": [
        *[("read port 1", FIELD_1), ("read port 2", FIELD_2), ("operand A", FIRSTS), ("operand B", SECONDS)],
        *[("operand C", STORES), ("result", RESULTS), ("load bus", LOADS)],
    ],
    "hazard3": [
        *[("register port 1", FIELD_1), ("register port 2", FIELD_2), ("writeback", RESULT_THEN_LOAD)],
        ("register port 1", f"andi t0, x18, 0; |{APART}| .option rvc; c.mv x14, t2"),  # it reads its destination
        ("register port 2", f"and t0, x0, x18; |{APART}| .option rvc; c.addi t1, 6"),  # and this one x14
        ("execute result", f"or t0, x14, x0; |{APART}| sw x18, 0(a1)"),
        ("execute result", f"or t0, x14, x0; |{APART}| lbu t1, 18(sp)"),  # it adds x18 to the base
        ("load bus", LOADS),
    ],
    "scarv": [
        ("held port 1", f"andi t0, x14, 0; lui t1, 1; |{APART}| andi t1, x23, 0"),
        ("held port 2", f"and t0, x0, x14; nop; |{APART}| and t1, x0, x23"),
        ("even port 1", f"andi t0, x15, 0; |{APART}| andi t1, x19, 0"),
        ("even port 2", f"and t0, x0, x15; nop; |{APART}| and t1, x0, x19"),
        ("odd port 1", f"andi t0, x20, 0; |{APART}| andi t1, x22, 0"),
        ("odd port 2", f"and t0, x0, x20; nop; |{APART}| and t1, x0, x22"),
        *[("operand A", FIRSTS), ("operand B", SECONDS), ("operand C", STORES), ("result", RESULTS)],
        *[("odd result", ODD_SHARES), ("writeback", RESULT_THEN_LOAD), ("load bus", LOADS), ("store bus", STORES)],
        ("operand D", f"{masked('a.add', 28, 0, 20)}; |{NO_PAIR}| {masked('a.add', 30, 0, 22)}"),
    ],
    "cortex-m4": [
        ("decode port 1", f"mov r4, r3; |{CLEAR};| mov r5, r3"),  # it reads the destination
        ("decode port 2", f"mov r8, r4; |{CLEAR};| mov r9, r5"),
        ("decode port 3", f"adds r6, r4, r3; |{CLEAR}; cmp r3, #0;| adds r7, r5, r3"),
    ],
    "rp2350-arm": [("load buffer", "ldr r6, [sp, #-32]; ldr r7, [sp, #-12]; |ldr r7, [sp];| ldr r8, [sp, #-16]")],
}
# The shares of x, 16 bytes apart on the stack.
STACKED = f"str r4, [sp, #-32]; str r3, [sp]; {CLEAR}; str r5, [sp, #-16]; str r3, [sp]; {CLEAR};"
FLUSH = "ldr r7, [sp, #-64]; ldr r7, [sp, #-60]; ldr r7, [sp, #-56]; ldr r7, [sp, #-52];"
STARTS = {
    "cortex-m4": ("cortex-m4", THUMB),
    "rp2350-arm": ("cortex-m4", f"ldr r4, [r0]; {FLUSH} ldr r5, [r0, #4]; {FLUSH} {CLEAR}; {STACKED}"),
}


def found(folder, core, body):
    """The channels on which a t-test finds a leak, and those on which the prover does."""
    cpu, start = STARTS.get(core, ("rv32i-ise", RISCV))
    elf = assemble(folder, cpu, f"{start} {body}; {APART * (core in FOUR)}")
    report = tvla(trace(Firmware(elf, core), "f", ARGUMENTS[:2]), traces=5000, sweep=2)
    (proof,) = verify_firmware(elf, "f", ARGUMENTS[:2], core=core).functions
    assert not report.findings and all(finding.witness for finding in proof.findings)
    return {leak.channel for leak in report.leaks}, {finding.channel for finding in proof.findings}


@pytest.mark.parametrize(("core", "channel", "body"), [(c, *control) for c in CONTROLS for control in CONTROLS[c]])
def test_a_channel_catches_its_control(tmp_path, core, channel, body):
    before, clear, after = body.split("|")
    tested, proved = found(tmp_path, core, before + after)
    assert channel in tested <= proved
    assert found(tmp_path, core, before + clear + after) == (set(), set())


def test_every_channel_has_a_control():
    thumb = {"decode port 1", "decode port 2", "decode port 3"}.union(*(case[0] for case in THUMB_LEAKS))
    for core in BUILT_IN.keys() - {"rv32", "scarv-ideal", "cortex-m0plus"}:  # test_armv6m.py has those of the last
        channels = Options("rv32i" if core in FOUR else "cortex-m4", core=core).profile.pipeline.channels
        assert set(channels) <= {channel for channel, _ in CONTROLS[core]} | (set() if core in FOUR else thumb)


@pytest.mark.parametrize(("core", "lag"), [("ibex", 1), ("hazard3", 2), ("cv32e40p", 2), ("scarv", 3)])
def test_a_port_misses_the_latest_writes(tmp_path, core, lag):
    def leaks(distance):
        """x18 is zeroed so many instructions before it is read, and then the other share is."""
        return found(tmp_path, core, f"li x18, 0; {APART * (distance - 1)} andi t0, x18, 0; andi t1, x14, 0")[0]

    assert leaks(lag) and not leaks(lag + 1)


def test_a_port_goes_on_to_show_the_write_of_its_own_instruction(tmp_path):
    assert found(tmp_path, "ibex", "or t0, t0, x14; andi t1, x18, 0")[0] == {"read port 1"}


def test_compressed_code_is_expanded_first(tmp_path):
    body = "and t0, x0, x14; .option rvc; c.addi t1, 18"
    assert [bool(found(tmp_path, core, body)[0]) for core in FOUR] == [True, False, True, False]


def test_hazard3s_store_bus_skips_a_result_whose_second_source_is_forwarded(tmp_path):
    body = "or t0, x14, x0; and t1, x0, {}; or t2, x18, x0"
    assert found(tmp_path, "hazard3", body.format("t0"))[1] == {"execute result"}
    assert found(tmp_path, "hazard3", body.format("t2"))[1] == set()


def random_code(seed):
    draw = random.Random(seed)
    forms = (
        *("xor {d}, {a}, {b}", "and {d}, {d}, {b}", "slli {d}, {a}, {n}", "addi {d}, {d}, {n}", "not {d}, {a}"),
        *("mv {d}, {a}", "lui {d}, {n} * 264", "li {d}, {n}", "lw {d}, {n} % 8 * 4(a0)", "sw {a}, {n} % 8 * 4(a0)"),
        *("lbu {d}, {n}(a0)", "nop", "j 1f; xor {d}, {a}, {b}; 1:", "bnez x0, 1f; 1:", "csrrci x0, mstatus, 8"),
    )
    registers = [f"x{number}" for number in (8, 9, 12, 13, 14, 15, 18, 19)]
    lines = [f"lw {register}, {4 * at}(a0)" for at, register in enumerate(registers)]
    for _ in range(300):
        operands = dict(zip("dab", draw.choices(registers, k=3), strict=True))
        lines.append(draw.choice(forms).format(**operands, n=draw.randrange(1, 32)))
    return "; ".join([".option arch, +zicsr", *lines])


def meetings(elf, core):
    """The pairs of words that meet, each named by how it was made."""
    firmware = Firmware(elf, core)
    request = Invocation(firmware, "f", [Secret("x", count=4), Random(1)])
    processor = CallProcessor(request, firmware.core.pipeline, Level.PIPELINE, Knowledge.GIVEN)

    def name(word):
        return word.place or (word.step.number, word.step.computation, word.value)

    return {
        (name(old), name(new), mirrored)
        for stretch in processor.run()
        for _, transitions in stretch.samples + stretch.shadow
        for _, old, new, mirrored in transitions
        if not (is_public(old) or is_public(new))
    }


@pytest.mark.parametrize("cpu", ["rv32i", "rv32imac"])
@pytest.mark.parametrize("seed", range(3))
def test_what_meets_on_one_of_the_four_meets_on_the_default_core(tmp_path, cpu, seed):
    elf = assemble(tmp_path, cpu, random_code(seed))
    assert Firmware(elf).core.name == "rv32"
    default, each = meetings(elf, "rv32"), {core: meetings(elf, core) for core in FOUR}
    assert {core: pairs - default for core, pairs in each.items() if pairs - default} == {}
    assert all(pairs < default for pairs in each.values())


@pytest.mark.parametrize("core", FOUR)
@pytest.mark.parametrize(
    "file",
    [
        pytest.param(file, id=f"{target} {file.stem}", marks=() if file.stem == "duo_core" else pytest.mark.slow)
        for target in ("rv32i", "rv32i-zbb", "rv32e")
        for file in sorted((ROOT / "lib/generated" / target).glob("*.S"))
        if file.stem in ("duo_core", "duo_modes") or (target, file.stem) == ("rv32i", "duo_chacha20")
    ],
)
def test_committed_kernels_are_proved_on_each_core(file, core):
    assert verify_assembly(file, core=core).verdict == "proved"


def test_code_for_one_core_need_not_hold_on_another(tmp_path):
    generate_adder(32, Options("rv32i", core="ibex")).write(tmp_path)
    file = tmp_path / "duo_add32.S"
    assert (verify_assembly(file).verdict, verify_assembly(file, core="scarv").verdict) == ("proved", "leak")


def test_waits_are_kept_on_the_slowest_core(tmp_path, source):
    path = source("export fn f(independent inout x: [u32; 60]) { loop i in 0..60 { x[i] = ~x[i] } }")
    waits = {}
    for core in ("rv32", "hazard3"):
        compile_file(path, Options("rv32i", interrupts=200, core=core)).write(tmp_path)
        waits[core] = [verify_assembly(tmp_path / "main.S", core=other).functions[0].longest_wait for other in FOUR]
    assert max(waits["rv32"]) <= 200 < max(waits["hazard3"])


APART_BY_16 = """export fn f(out z: [u32; 2], independent x: [u32; 4]) {
    z[0] = x[0] ^ x[1]
    z[1] = x[2] ^ x[3]
}"""


def test_the_compiler_keeps_shares_apart_in_the_load_buffers(tmp_path, source):
    channels = {}
    for core in ("cortex-m4", "rp2350-arm"):
        compile_file(source(APART_BY_16), Options("cortex-m33", core=core)).write(tmp_path)
        (report,) = verify_assembly(tmp_path / "main.S", core="rp2350-arm").functions
        channels[core] = {finding.channel for finding in report.findings}
    assert "load buffer" in channels["cortex-m4"] and channels["rp2350-arm"] == set()


def test_a_load_that_adds_a_share_to_its_base_is_not_proved(tmp_path, source):
    compile_file(source(APART_BY_16), Options("rv32i", core="ibex")).write(tmp_path)
    file = tmp_path / "main.S"
    head, load, tail = file.read_text().rpartition("    lw ra, 4(sp)")
    file.write_text(f"{head}    lw a2, 0(a1)\n    lw zero, 12(a1)\n    or a2, zero, zero\n{load}{tail}")
    channels = ({found.channel for found in verify_assembly(file, core=core).functions[0].findings} for core in FOUR)
    assert ["stray sum" in found for found in channels] == [False, True, False, False]


@pytest.mark.parametrize(
    ("options", "assumed"),
    [
        (Options("rv32i", core="hazard3"), []),
        (Options("rv32i"), ["on Ibex"]),
        (Options("rv32i", "register"), []),
        (Options("rv32i-ise"), ["an attacker does not know the cycles"]),
        (Options("rv32i-ise", core="scarv-ideal"), ["independent hardware masks"]),
    ],
)
def test_a_report_says_what_it_assumes_of_the_core(options, assumed):
    report = generate_adder(4, options).report
    texts = report.as_json()["functions"][0]["assumes"]
    assert all(map(str.startswith, texts, assumed)) and len(texts) == len(assumed) == str(report).count("assumes: ")
