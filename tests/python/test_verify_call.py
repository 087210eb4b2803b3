"""The proof of one call: each flawed function beside its harmless twin."""

import pytest
from replay import is_confirmed
from simulation import assemble, link
from test_tvla_channels import ARGUMENTS, CLEAR, RISCV_LEAKS, THUMB, THUMB_LEAKS, masked

from duomask import verify_firmware
from duomask.errors import DuomaskError
from duomask.sim import Firmware, Output, Public, Random, Rng, Scratch, Secret, Split, Unmasked, trace, tvla

M4, ISE = "cortex-m4", "rv32i-ise"
# After LOAD: x[0] in r4 and r5, x[1] in r6 and r7, random words in r8 and r9, and p in r2. r3 is zero.
USUAL = [Secret("x", count=2), Random(2), Public("p", 4)]
LOAD = f"ldr r4, [r0]; ldr r6, [r0, #8]; ldr r5, [r0, #4]; ldr r7, [r0, #12]; ldrd r8, r9, [r1]; ldr r2, [r2]; {CLEAR};"
# As in the t-test's cases, but a load may also leave the result latch as it was.
RISCV = "lw x14, 0(a0); lw x16, 0(a2); nop; lw x15, 4(a0); lw x17, 4(a2); lw t0, 0(sp); nop; nop;"
UNMASK = f"{CLEAR}; eor.w r10, r4, r5; {CLEAR};"
# The lowest bit of x[1], in r11.
REVEAL_BIT = f"and.w r11, r6, #1; {CLEAR}; and.w r12, r7, #1; {CLEAR}; duo_reveal.0: eor.w r11, r11, r12; {CLEAR};"


def given(value):
    return [*USUAL[:2], Public("p", 4, value.to_bytes(4, "little"))]


@pytest.fixture
def verify(tmp_path):
    def report(body, arguments=USUAL, cpu=M4, **options):
        return verify_firmware(assemble(tmp_path, cpu, body), "f", arguments, **options).functions[0]

    return report


def channels(report):
    return {finding.channel for finding in report.findings}


def reasons(report):
    return " ".join(finding.reason for finding in report.findings)


# Samples.

CORES = {M4: "cortex-m4", ISE: "scarv"}


@pytest.mark.parametrize(
    ("cpu", "start", "expected", "leaky"),
    [(M4, THUMB, *case[:2]) for case in THUMB_LEAKS] + [(ISE, RISCV, *case[:2]) for case in RISCV_LEAKS],
)
def test_each_channel_has_a_witness_that_shows(tmp_path, cpu, start, expected, leaky):
    elf, arguments = assemble(tmp_path, cpu, f"{start} {leaky}; nop"), ARGUMENTS[: 2 if cpu == M4 else 3]
    (report,) = verify_firmware(elf, "f", arguments, core=CORES[cpu]).functions
    witnessed = [finding for finding in report.findings if finding.witness]
    assert witnessed
    assert expected & channels(report) or expected == {"branch shadow"}  # a proof names the latch instead
    assert all(is_confirmed(Firmware(elf, CORES[cpu]), "f", arguments, "pipeline", finding) for finding in witnessed)


# A t-test passes these on the likeliest core, but the model has others in which they leak.
ONLY_ON_THE_LIKELIEST_CORE = ("ldr.n", "push", "str r4, [r1]; str r3", "b 1f; and r6")


@pytest.mark.parametrize(
    ("cpu", "start", "repaired"),
    [(M4, THUMB, case[2]) for case in THUMB_LEAKS] + [(ISE, RISCV, case[2]) for case in RISCV_LEAKS],
)
def test_each_repair_is_proved(verify, cpu, start, repaired):
    report = verify(f"{start} {repaired}; nop", ARGUMENTS[: 2 if cpu == M4 else 3], cpu, core=CORES[cpu])
    may_leak = any(part in repaired for part in ONLY_ON_THE_LIKELIEST_CORE)
    assert report.verdict == ("leak" if may_leak else "proved"), channels(report)


def test_each_level_includes_only_those_below(verify):
    body = LOAD + "mov.w r10, r4; mov.w r10, r5"
    assert verify(body, leakage="value").verdict == "proved"
    assert channels(verify(body, leakage="register")) == {"register"}
    assert channels(verify(body)) == {"register", "operand B", "result"}


def test_only_the_word_probe_minds_both_shares_in_one_word(verify):
    body = LOAD + f"strb r4, [sp]; {CLEAR}; str r3, [sp, #4]; strb r5, [sp, #1]; ldr r10, [sp]"
    assert verify(body, leakage="value", probe="bit").verdict == "proved"
    assert len(verify(body, leakage="value").findings[0].witness.bits) == 2


@pytest.mark.parametrize("arguments", [USUAL, given(1)], ids=["any", "given"])
@pytest.mark.parametrize(
    "leaky",
    [
        "orr.w r10, r4, r3; {}; it eq; orreq r11, r3, r3; orr.w r12, r3, r5",  # it may clear no latch
        "and.w r10, r4, r3; {}; it eq; andeq r11, r3, r3; and.w r12, r5, r3",
        "orr.w r10, r3, r5; {}; it eq; moveq r4, r3",  # what r4 keeps may be its result
    ],
)
def test_an_instruction_whose_condition_fails(verify, leaky, arguments):
    start = f"{LOAD} cmp r2, #0; {CLEAR};"
    assert verify(start + leaky.format("nop"), arguments).verdict == "leak"
    assert verify(start + leaky.format(CLEAR), arguments).verdict == "proved"


def test_a_comparison_whose_condition_fails_has_no_result(tmp_path):
    elf = assemble(tmp_path, M4, LOAD + "cmp r2, #0; it eq; teqeq r4, r5")
    for value, passes in (1, True), (0, False):
        assert verify_firmware(elf, "f", given(value)).functions[0].verdict == ("proved" if passes else "leak")
        assert tvla(trace(elf, "f", given(value)), traces=1000, vary=["x"]).passed == passes


C_SOURCE = """#include <stdint.h>
void f(volatile uint32_t *out, const volatile uint32_t *x, const volatile uint32_t *r) {
    uint32_t mask = r[0];
    out[0] = x[0] ^ mask;
    out[1] = x[1] ^ OTHER;
}
"""


@pytest.mark.parametrize("cpu", [M4, "rv32imac"])
def test_a_witness_names_its_line_of_c(tmp_path, cpu):
    (tmp_path / "f.c").write_text(C_SOURCE)

    def report(other):
        elf = link(tmp_path / "f.elf", cpu, [tmp_path / "f.c"], flags=["-O1", f"-DOTHER={other}"])
        return verify_firmware(elf, "f", [Output(8), Secret("x"), Random(1)], leakage="value").functions[0]

    assert report("mask").verdict == "proved"
    (finding,) = report("x[0]").findings
    assert (finding.source.file, finding.source.line, finding.channel) == ("f.c", 5, "value")
    assert finding.place.startswith("f+0x")
    assert finding.witness.inputs[0]["x"] != finding.witness.inputs[1]["x"]


# Paths.


@pytest.mark.parametrize("branch", ["beq", "bne"])
def test_a_leak_on_either_side_of_a_revealed_bit(verify, branch):
    body = f"{LOAD} {REVEAL_BIT} cmp r11, #0; {branch} 1f; nop; nop; {{}}; 1: nop"
    report = verify(body.format(UNMASK))
    assert report.verdict == "leak"
    assert "need not take" in reasons(report)
    report = verify(body.format(CLEAR))
    assert report.verdict == "proved"
    assert "among 2 paths" in " ".join(report.assumptions)


@pytest.mark.parametrize("value", range(4))
def test_each_pair_of_revealed_bits_has_a_path(verify, value):
    second = REVEAL_BIT.replace("#1", "#2").replace(".0", ".1").replace("and.w r1", "mov r12, r3; and.w r1", 1)
    body = f"{LOAD} {REVEAL_BIT} cmp r11, #{value & 1}; bne 1f; mov r11, r3; {second} cmp r11, #{value & 2}; bne 1f;"
    assert verify(f"{body} nop; nop; {UNMASK} 1: nop").verdict == "leak"
    assert verify(f"{body} 1: nop").verdict == "proved"


@pytest.mark.parametrize("offset", [0, 4])
def test_a_revealed_bit_may_choose_an_address(verify, offset):
    """One of the two words that it may load is the other share."""
    body = f"{LOAD} {REVEAL_BIT} eor r11, #{offset // 4}; ldr r10, [r0, r11, lsl #{{}}]; {CLEAR}; eor.w r10, r5"
    assert verify(body.format(3), leakage="value").verdict == "leak"
    assert verify(body.format(3).replace("r10, r5", "r10, r8"), leakage="value").verdict == "proved"


def test_the_flags_of_a_revealed_result_choose_a_path(verify):
    body = f"{LOAD} duo_reveal.0: eors.w r11, r6, r7; bne 1f; nop; nop; {{}}; 1: nop"
    assert verify(body.format(UNMASK), leakage="value").verdict == "leak"
    assert verify(body.format(CLEAR), leakage="value").verdict == "proved"


def test_a_whole_revealed_word_has_too_many_paths(verify):
    report = verify(f"{LOAD} duo_reveal.0: eor.w r11, r6, r7; cmp r11, #5; beq 1f; 1: nop")
    assert "more than 16 paths" in reasons(report)


@pytest.mark.parametrize("body", ["mov r10, r4", "eor.w r10, r4, r7", "mov r10, r8"])
def test_a_share_or_a_mask_cannot_be_passed_off_as_revealed(verify, body):
    assert "depends on masks" in reasons(verify(f"{LOAD} duo_reveal.0: {body}"))


def test_users_can_name_the_instruction_that_reveals(verify):
    body = LOAD + "unmask: eor.w r10, r4, r5"
    assert verify(body).verdict == "leak"
    assert verify(body, reveal=["unmask"]).verdict == "proved"
    with pytest.raises(DuomaskError, match="runs no instruction"):
        verify(LOAD, reveal=["f+0x100"])


def test_a_public_branch_needs_a_value(verify):
    body = f"{LOAD} cbnz r2, 1f; nop; nop; {UNMASK} 1: nop"
    assert "give that input a value" in reasons(verify(body))
    assert verify(body, given(1)).verdict == "proved"
    assert verify(body, given(0)).verdict == "leak"


@pytest.mark.parametrize("counter", ["r2", "r8", "r4"], ids=["public", "random", "share"])
def test_a_loop_on_data_is_not_followed_to_its_end(verify, counter):
    report = verify(f"{LOAD} 1: subs {counter}, #1; bne 1b", leakage="value")
    assert channels(report) == {"path"}
    assert report.executed.total() < 20


def test_a_loop_may_test_one_new_random_word_after_another(verify):
    sample = ".word 0x005002f3"  # xc.rngsamp t0
    body = f"{RISCV} li t1, 3; 1: {sample}; beqz t0, 2f; addi t1, t1, -1; bnez t1, 1b; 2: nop"
    assert verify(body, ARGUMENTS, ISE).verdict == "proved"


@pytest.mark.parametrize(
    ("test", "is_rare"),
    [
        ("cmp r8, r9", True),
        ("cmp r8, #0", True),
        ("lsrs r10, r8, #2", True),
        ("lsrs r10, r8, #3", False),
        ("tst r8, #1", False),
        ("cmp r8, r2", False),
        ("ldr r10, =0x9e3779b9; mul r8, r10; cmp r8, r9", False),  # it is rare, but too hard to decide
    ],
)
def test_only_a_rare_test_of_randomness_is_assumed_to_pass(verify, test, is_rare):
    report = verify(f"{LOAD} {test}; beq 1f; 1: nop")
    assert channels(report) == (set() if is_rare else {"path"})
    assert not is_rare or "chance of at most 2^-3" in report.assumptions[-1]


@pytest.mark.parametrize(
    ("channel", "use"),
    [
        ("path", "tst {}, #4; beq 1f; 1: nop"),
        ("path", "tst {}, #4; it ne; ldrne r10, [sp]"),
        ("path", "and r10, {}, #1; msr primask, r10"),
        ("address", "and r10, {}, #4; ldr r11, [r1, r10]"),
        ("address", "and r10, {}, #4; str r3, [r1, r10]"),
        ("address", "and r10, {}, #4; adr r11, f; ldrb r11, [r11, r10]"),
    ],
)
@pytest.mark.parametrize("word", ["r4", "r8", "r2"], ids=["share", "random", "public"])
def test_paths_and_addresses_depend_on_no_data(verify, channel, use, word):
    assert channels(verify(LOAD + use.format(word))) == {channel}
    assert verify(LOAD + use.format("r2"), given(5)).verdict == "proved"


def test_a_leak_before_an_unknown_instruction_is_still_found(verify):
    assert channels(verify(f"{LOAD} svc #0")) == {"unsupported"}
    assert channels(verify(f"{LOAD} {UNMASK} svc #0", leakage="value")) == {"unsupported", "value"}


def test_a_call_that_goes_astray_is_an_error(verify):
    with pytest.raises(DuomaskError, match="has not returned"):
        verify(f"{LOAD} 1: nop; b 1b", max_instructions=1000)
    with pytest.raises(DuomaskError, match="past the 16 bytes"):
        verify(f"{LOAD} ldr r10, [r0, #16]")


# Arguments.


def test_a_call_that_does_no_work_is_not_proved(verify):
    body, arguments = "ldr r2, [r1]; str r2, [r0]", [Output(4), Secret("x")]
    assert verify(body, arguments).verdict == "proved"
    assert "4 bytes of argument 1 unwritten" in reasons(verify(body, [Output(8), Secret("x")]))
    assert "never reads 'y'" in reasons(verify(body, [*arguments, Secret("y")]))
    with pytest.raises(DuomaskError, match="no secret input"):
        verify(body, [Output(4), Public("p", 4)])


def test_an_unmasked_secret_leaks_when_it_is_loaded(verify):
    body = "ldr r2, [r0]; ldrb r3, [r1, #2]"
    assert verify(body, [Secret("x"), Public("k", 3)]).verdict == "proved"
    first, second = verify(body, [Secret("x"), Unmasked("k", 3)]).findings[0].witness.inputs
    assert first["k"][4:] != second["k"][4:]


@pytest.mark.parametrize("bits", [1, 8, 13, 33, 45])
def test_a_secret_ends_at_its_width(verify, bits):
    limbs, top = -(-bits // 32), (bits - 1) % 32
    body = f"ldr r4, [r0, #{4 * limbs - 4}]; ldr r5, [r0, #{8 * limbs - 4}]; lsr r4, #{{0}}; eor r4, r4, r5, lsr #{{0}}"
    assert verify(body.format(top), [Secret("x", bits)], leakage="value").verdict == "leak"
    assert verify(body.format(top + 1), [Secret("x", bits)], leakage="value").verdict == "proved"


def test_the_bits_above_a_secret_hide_nothing(verify):
    body = "ldr r4, [r0]; ldr r5, [r0, #4]; eor r4, r4, r4, lsr #16; eor r4, r5"
    assert verify(body, [Secret("x", 16)], leakage="value").verdict == "leak"


@pytest.mark.parametrize("size", [1, 3, 7])
def test_split_bytes(verify, size):
    body = f"ldrb r2, [r0, #{size - 1}]; {{}}; ldrb r3, [r1, #{size - 1}]"
    assert channels(verify(body.format("nop"), [Split("k", size)])) == {"load bus", "memory bus"}
    assert verify(body.format("ldr r12, [sp]"), [Split("k", size)]).verdict == "proved"


def test_an_argument_on_the_stack(verify):
    body = "ldr r0, [sp]; ldr r4, [r0]; ldr r5, [r0, #{}]; eor r4, r5"
    arguments = [0, 0, 0, 0, Secret("x", count=2)]
    assert verify(body.format(4), arguments, leakage="value").verdict == "leak"
    assert verify(body.format(12), arguments, leakage="value").verdict == "proved"


def test_each_read_of_a_random_port_is_fresh(verify):
    body = LOAD + "mov r0, #0x50000000; ldr r10, [r0]; {}; eor r4, r10; eor r5, r11; eor r4, r5"
    for second, value, verdict in [
        ("ldr r11, [r0]", None, "proved"),
        ("mov r11, r10", None, "leak"),
        ("ldr r11, [r0]", 7, "leak"),
    ]:
        assert verify(body.format(second), leakage="value", ports={0x5000_0000: value}).verdict == verdict


@pytest.mark.parametrize(("size", "verdict"), [(4, "proved"), (3, "leak")])
def test_the_random_source_fills_only_what_it_is_asked_to(verify, size, verdict):
    fill = f"mov r8, lr; mov r9, r2; mov r10, r3; mov r4, r0; mov r1, r3; mov r2, #{size}; blx r4; mov lr, r8;"
    body = fill + "ldr r4, [r9]; ldr r5, [r9, #4]; ldr r6, [r10]; eor r4, r6; eor r4, r5"
    assert verify(body, [Rng(), Secret("x"), Scratch(4)], leakage="value").verdict == verdict


# Arithmetic.


@pytest.mark.parametrize("use", ["umull r10, r11, r2, {}", "clz r10, {}", "lsl r10, r2, {}"])
def test_what_has_no_exact_model_is_not_proved(verify, use):
    assert verify(LOAD + use.format("r4")).verdict == "unknown"
    assert verify(LOAD + use.format("r2"), given(3)).verdict == "proved"


def test_public_words_may_be_multiplied_and_divided(verify):
    assert verify(LOAD + "mul r10, r2, r2; udiv r10, r10, r2; eor.w r10, r4").verdict == "proved"


def test_a_share_may_be_multiplied_by_a_public_word_but_not_by_its_twin(verify):
    assert verify(LOAD + "mul r10, r4, r2").verdict == "proved"
    assert verify(LOAD + "mul r10, r4, r5", leakage="value").verdict == "unknown"


def test_a_share_may_be_multiplied_by_a_number(verify):
    body = LOAD + "mul r10, r4, r2; mul r11, {}, r2; eor.w r10, r11"
    assert verify(body.format("r6"), given(3), leakage="value").verdict == "proved"
    assert verify(body.format("r5"), given(3), leakage="value").verdict == "leak"


def test_the_time_of_a_division_shows_its_operands(verify):
    assert "timing" in channels(verify(LOAD + "udiv r10, r4, r2", given(1)))


def test_the_multiplier_needs_independent_masks(verify):
    assert channels(verify(RISCV + masked("f.mul", 28, 14, 14), ARGUMENTS, ISE)) == {"multiplier"}
    assert verify(RISCV + masked("f.mul", 28, 14, 16), ARGUMENTS, ISE).verdict == "proved"


@pytest.mark.parametrize(("gap", "expected"), [(0, {"hazard"}), (1, {"hazard"}), (2, set())])
def test_a_wait_state_may_spoil_a_masked_instruction(verify, gap, expected):
    body = f"{RISCV} sw x0, 0(sp); {'nop;' * gap} {masked('b.and', 28, 14, 16)}"
    assert channels(verify(body, ARGUMENTS, ISE)) == expected
