"""The proof of a call always ends, and its report stays short."""

import pytest
from simulation import assemble

from duomask import verify_firmware
from duomask.proof import calls
from duomask.sim import Firmware, Secret, trace

LOAD = "ldm r0, {r2-r7};"
# (r2, r3) ^= (r4, r5) & (r6, r7), and then the three words move on. The masks grow less linear with each round.
ROUND = """
    and r8, r4, r6; eor r2, r8; and r8, r4, r7; eor r2, r8; and r8, r5, r6; eor r3, r8; and r8, r5, r7; eor r3, r8;
    ror r8, r2, #1; ror r9, r3, #1; mov r2, r4; mov r3, r5; mov r4, r6; mov r5, r7; mov r6, r8; mov r7, r9;"""
UNMASK = "eor r8, r2, r3;"
ARGUMENTS = [Secret("x", count=3)]


def rounds(count):
    return f"mov r10, #{count}; 1: {ROUND} subs r10, #1; bne 1b;"


@pytest.fixture
def verify(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "MAX_STEPS", 1_000_000)
    return lambda body, leakage="value": verify_firmware(
        assemble(tmp_path, "cortex-m4", LOAD + body), "f", ARGUMENTS, leakage=leakage
    )


def test_a_proof_gives_up_at_its_limit_and_still_measures_the_call(verify, tmp_path):
    assert verify(rounds(3)).verdict == "proved"
    (report,) = verify(rounds(200)).functions
    finding = report.findings[-1]
    assert (report.verdict, finding.channel) == ("unknown", "limit") and "1,000,000 steps" in finding.reason
    assert report.cycles == trace(tmp_path / "f.elf", "f", ARGUMENTS).cycles


def test_flaws_before_and_after_the_limit_are_reported(verify):
    (report,) = verify(f"{UNMASK} {rounds(200)} and r2, #4; ldr r2, [r0, r2]").functions
    assert report.verdict == "leak"
    assert {finding.channel for finding in report.findings} == {"value", "limit", "address"}


def test_unrolled_rounds_do_not_use_up_the_steps_before_a_leak_is_seen(verify):
    assert verify(UNMASK + ROUND * 12).verdict == "leak"


@pytest.mark.parametrize(("leaks", "last"), [(5, []), (50, ["limit"])])
def test_a_proof_stops_after_five_leaking_instructions(verify, leaks, last):
    (report,) = verify(UNMASK * leaks).functions
    assert [finding.channel for finding in report.findings] == ["value"] * 5 + last


@pytest.mark.parametrize(("turn", "bits"), [(5, "0xffffffff"), (2, "0x55555555")])
def test_a_share_that_meets_its_rotated_partner_has_a_witness(verify, turn, bits):
    assert f"the XOR of the bits in {bits} is 1 with probability 0" in str(verify(f"eor r8, r2, r3, ror #{turn}"))


def test_channels_with_one_witness_share_a_row(verify):
    assert "leak on channel 'load bus', 'memory bus' at `ldm" in str(verify("", "pipeline"))


@pytest.mark.parametrize(("size", "inside"), [("", "again+0x0"), (".size f, . - f", "f+0x2")])
def test_a_label_names_code_outside_any_sized_function(tmp_path, size, inside):
    firmware = Firmware(assemble(tmp_path, "cortex-m4", "nop; again: nop", f"{size}; helper: nop; duo_reveal.0: nop"))
    assert [firmware.place(firmware.address(name)) for name in ("again", "duo_reveal.0")] == [inside, "helper+0x2"]
