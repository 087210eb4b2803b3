"""Each rule about interrupts: the least code that breaks it, and that code mended."""

import re

import pytest
from enumeration import listing

import duomask
from duomask.cli import main

M4, RV, ISE = "cortex-m4", "rv32i", "rv32i-ise"
# The mask is kept in the last word of the frame that `listing` opens. On Thumb, r11 is zero.
PARTS = {
    M4: {
        "HOLD": "mrs r12, primask; cpsid i; str r12, [sp, #12]",
        "LATCHES": "ldr r10, [sp, #0]; str r11, [sp, #0]; orr.w r11, r11, r11",
        "LOAD": "ldr r4, [r0, #0]",
        "CLEAR": "orr.w r4, r11, r11",
        "FETCH": "ldr r12, [sp, #12]",
        "RESTORE": "msr primask, r12",
        "AGAIN": "isb; cpsid i",
    },
    RV: {
        "HOLD": "csrrci ra, mstatus, 8; andi ra, ra, 8; sw ra, 12(sp)",
        "LATCHES": "lw zero, 0(sp); sw zero, 0(sp); nop",
        "LOAD": "lw t1, 0(a0)",
        "CLEAR": "mv t1, zero",
        "FETCH": "lw ra, 12(sp)",
        "RESTORE": "csrs mstatus, ra",
        "AGAIN": "csrrci ra, mstatus, 8",
    },
}
PARTS[ISE] = PARTS[RV]
COPY = ".insn r 0x5b, 0, 0x20, t3, t3, t1"  # mask.a.add
START, WINDOW, END = "HOLD; LATCHES", "FETCH; RESTORE; AGAIN", "CLEAR; LATCHES; FETCH; RESTORE"


def text_of(target, code, limit=1000):
    body = re.sub("[A-Z]{4,}", lambda name: PARTS[target][name[0]], code)
    text = listing(target, "independent x: u3, public p: u32", body, random_words=1)
    return text.replace(" * probe:", f" * interrupts: {limit}\n * probe:")


@pytest.fixture
def verify(tmp_path):
    def report(target, code, limit=1000, **options):
        (tmp_path / "f.S").write_text(text_of(target, code, limit))
        return duomask.verify_assembly(tmp_path / "f.S", **options).functions[0]

    return report


def twins(code):
    """`<<a|b>>` is a in the broken code and b in the mended one. `<<b>>` is only in the mended one."""
    return (re.sub(r"<<(?:([^|>]*)\|)?(.*?)>>", part, code) for part in (r"\1", r"\2"))


def around(code):
    return f"{START}; {code}; {END}"


def before_a_window(code):
    return around(f"{code}; RESTORE; AGAIN; LATCHES")


FOR_BOTH = [
    ("find a share in [rt]", f"<<LOAD; {START}|{START}; LOAD>>; {END}"),  # held too late
    ("find a share in [rt]", f"{START}; <<{END}; LOAD|LOAD; {END}>>"),  # restored too early
    ("find a share in [rt]", "<<LOAD|nop>>"),
    ("find a share in [rt]", around(f"LOAD; <<CLEAR>>; LATCHES; {WINDOW}; LATCHES")),
    ("find a share in [rt]", around("FETCH; RESTORE; <<LOAD; CLEAR; LATCHES|nop>>; AGAIN; LATCHES")),
    ("meets the caller's data", around(f"{WINDOW}; <<LATCHES>>; LOAD")),
    ("meets the caller's data", f"HOLD; <<LATCHES>>; LOAD; {END}"),
    ("returns with interrupts held", f"{START}; <<{END}>>"),
    ("holds interrupts off twice", around("<<FETCH; RESTORE>>; AGAIN")),
    ("without having held", f"{START}; {END}; FETCH; <<AGAIN; FETCH>>; RESTORE"),
]
RULES = [
    *((target, *rule) for target in (M4, RV) for rule in FOR_BOTH),
    (M4, "share in r4", before_a_window("ldr r4, <<[r2, #0]|[r1, #0]>>; LATCHES; FETCH")),  # randomness; a public word
    (M4, "share in r4", before_a_window("LOAD; and.w r4, r4, <<#1|#0>>; LATCHES; FETCH")),
    (M4, "load bus latch", before_a_window("FETCH; LOAD; CLEAR; str r11, [sp, #0]; <<FETCH>>")),
    (M4, "store bus latch", before_a_window("LOAD; str r4, [sp, #4]; CLEAR; <<str r11, [sp, #0]>>; FETCH")),
    (M4, "operand A latch", before_a_window("LOAD; and.w r4, r4, r11; <<CLEAR>>; FETCH")),
    (M4, "operand B latch", before_a_window("LOAD; ldr r4, [sp, #0]; <<CLEAR>>; FETCH")),
    (RV, "share in t1", before_a_window("lw t1, <<0(a2)|0(a1)>>; LATCHES; FETCH")),
    (RV, "find a share", "lw zero, <<0(a0)|0(a1)>>"),
    (RV, "load bus latch", before_a_window("FETCH; LOAD; CLEAR; <<FETCH; nop; nop>>")),
    (RV, "operand C latch", before_a_window("LOAD; sw t1, 4(sp); CLEAR; <<sw zero, 0(sp)>>; FETCH")),
    (
        ISE,
        "operand D latch",
        before_a_window(f"{COPY}; lw t2, 0(a0); {COPY}; mv t2, zero; mv t4, zero; <<{COPY}>>; LATCHES; FETCH"),
    ),
    (M4, "takes back", around(f"push {{r11}}; pop {{r5}}; <<{WINDOW}|nop>>; push {{r11}}; pop {{r5}}")),
    (M4, "even if the caller", f"{START}; FETCH; <<cpsie i|RESTORE>>"),
    (M4, "not the caller's", f"{START}; FETCH; msr primask, <<r11|r12>>"),
    (M4, "not the caller's", "<<cpsid i; mrs r12, primask|mrs r12, primask; cpsid i>>; RESTORE"),
    (M4, "not the caller's", f"{START}; FETCH; <<eor.w r12, r12, #1|mov r5, r12; mov r12, r5>>; RESTORE"),
    (M4, "not the caller's", around("str r11, [sp, <<#12|#8>>]")),
    (RV, "not the caller's", "AGAIN; <<andi ra, ra, 8>>; RESTORE"),  # this would set other bits of mstatus
    (RV, "not the caller's", "AGAIN; andi ra, ra, <<136|8>>; RESTORE"),
    (RV, "not the caller's", f"{START}; FETCH; csrs mstatus, <<zero|ra>>"),
    (RV, "not the caller's", around("sw zero, <<12|8>>(sp)")),
    # The call of a hook changes ra, and needs an aligned stack.
    (RV, "not the caller's", "HOLD; RESTORE; mv t1, ra; AGAIN; <<mv ra, t1|FETCH>>; RESTORE"),
    (RV, "not aligned", f"{START}; FETCH; addi sp, sp, <<-4|-16>>; RESTORE; addi sp, sp, <<4|16>>"),
]


@pytest.mark.parametrize(("target", "reason", "code"), RULES)
def test_rule(verify, target, reason, code):
    broken, mended = (verify(target, twin) for twin in twins(code))
    assert any(re.search(reason, finding.reason) for finding in broken.findings), broken.findings
    assert mended.verdict == "proved", mended.findings


@pytest.mark.parametrize("target", [M4, RV])
def test_below_the_pipeline_level_only_registers_count(verify, target):
    in_latch, in_register = (f"{START}; FETCH; LOAD; {clear}; RESTORE" for clear in ("CLEAR", "nop"))
    assert [verify(target, in_latch, leakage=level).verdict for level in ("value", "pipeline")] == ["proved", "unknown"]
    assert verify(target, in_register, leakage="value").verdict == "unknown"


@pytest.mark.parametrize("target", [M4, RV])
def test_an_open_file_may_show_shares_but_must_put_the_mask_back(verify, target):
    report = verify(target, "LOAD", limit="open")
    assert (report.verdict, report.longest_wait) == ("proved", None)
    assert verify(target, START, limit="open").verdict == "unknown"


def idle(target, cycles):
    return "; ".join([PARTS[target]["CLEAR"]] * cycles)


@pytest.mark.parametrize("target", [M4, RV])
def test_the_limit_is_exact(verify, target):
    code = around(idle(target, 300))
    wait = verify(target, code).longest_wait
    assert wait == verify(target, around(idle(target, 100))).longest_wait + 200
    assert wait == 327 if target == RV else 300 < wait < 325
    assert verify(target, code, limit=wait).verdict == "proved"
    (finding,) = verify(target, code, limit=wait - 1).findings
    assert (finding.channel, finding.instruction) == ("wait", PARTS[target]["RESTORE"])


@pytest.mark.parametrize(("target", "window"), [(M4, "FETCH; RESTORE; <<isb>>; cpsid i"), (RV, f"<<{WINDOW}>>")])
def test_only_a_window_that_lets_an_interrupt_in_ends_a_wait(verify, target, window):
    code = around(f"{idle(target, 150)}; {window}; {idle(target, 150)}")
    broken, mended = (verify(target, twin, limit=200) for twin in twins(code))
    assert [finding.channel for finding in broken.findings] == ["wait"] and broken.longest_wait > 300
    assert mended.verdict == "proved" and 150 < mended.longest_wait < 200


def test_a_wait_adds_up_over_the_turns_of_a_loop(verify):
    loop = "addi t2, zero, 50; .L1:; <<FETCH; RESTORE; AGAIN>>; addi t2, t2, -1; bnez t2, .L1; nop; nop; nop"
    broken, mended = (verify(RV, around(twin), limit=200) for twin in twins(loop))
    assert (broken.verdict, mended.verdict) == ("unknown", "proved")


@pytest.mark.parametrize("limit", ["0", "199", "-5", "soon", "1e3", "9" * 30])
def test_a_bad_limit_is_refused(verify, limit, tmp_path, capsys):
    with pytest.raises(duomask.DuomaskError, match="interrupts cannot be"):
        verify(M4, "nop", limit=limit)
    assert main(["adder", "--width", "8", "--target", M4, f"--interrupts={limit}", "-o", str(tmp_path)]) == 2
    assert "from 200" in capsys.readouterr().err


@pytest.mark.parametrize("target", [M4, RV])
def test_the_wait_is_reported_everywhere(target):
    generated = duomask.generate_adder(8, duomask.Options(target, interrupts=500))
    report = generated.report.as_json()
    wait = report["functions"][0]["longest_wait"]
    assert report["interrupts"] == 500 and 0 < wait < 1.1 * report["functions"][0]["cycles"]  # on the slowest core
    assert f"longest wait is {wait} " in str(generated.report)
    for text in (generated.code, generated.header):
        assert "interrupts: 500 " in text and f"wait for at most {wait} " in text


def test_c_says_that_it_holds_nothing_off():
    generated = duomask.generate_adder(8, duomask.Options("c"))
    assert "does not hold interrupts off" in generated.header


def test_the_default_thumb_adder_is_short():
    (report,) = duomask.generate_adder(32, duomask.Options(M4, probe="word")).report.functions
    assert report.longest_wait and report.executed.total() <= 135
