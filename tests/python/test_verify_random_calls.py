"""Random short programs: what is proved passes the t-test, and each witness shows when its two inputs are run."""

import random
import re
from collections import Counter

import pytest
from replay import is_confirmed
from simulation import assemble
from test_tvla_channels import masked

from duomask.machine.call import Invocation
from duomask.machine.isa.ise import MASKED_OPCODES
from duomask.machine.leakage import Probe
from duomask.machine.options import LEVELS
from duomask.proof.calls import verify_call
from duomask.sim import Firmware, Public, Random, Scratch, Secret, trace, tvla
from duomask.support.room import room

# In these patterns, (a|b) is a choice, R any register with data, L a low one, N a shift and K a constant.
THUMB = {
    "start": "ldr r4, [r0]; ldr r6, [r0, #8]; ldr r5, [r0, #4]; ldr r7, [r0, #12]; ldrd r1, r8, [r1]; ldr r2, [r2]",
    "clear": "orr.w r12, r12, r12",
    "R": "r1 r2 r4 r4 r5 r5 r6 r7 r8 r9",
    "L": "r1 r2 r4 r4 r5 r5 r6 r7",
    "patterns": [
        *["(eor|eor|and|orr|bic|orn)(|s) R, R, R(||, lsl #N|, lsr #N|, asr #N|, ror #N|, rrx)"] * 3,
        "(eor|and|orr|bic|add|sub|rsb|adc)(|s) R, R, #K",
        "(add|sub|adc|sbc|mul) R, R, (r2|r9|r1)",
        "(eors|ands|orrs|bics|mvns|movs) L, L",
        "(mov|mvn|rev|rev16|rbit|uxtb|sxtb|uxth|sxth) R, R",
        "(lsl|lsr|asr|ror)(|s) R, R, #N",
        "mov r9, #K; (lsl|lsr|asr|ror|mul|add|eor) R, R, r9",
        "(ubfx|sbfx|bfi) R, R, #(0|1|8), #(1|2|8)",
        "(movw|movt|mov) R, #K",
        "(tst|teq) R, R",
        "(cmp|tst) R, #K",
        "(cmp r2, #K|tst r2, #1|tst R, #1|cmp r12, #0); it eq; (moveq R, R|eoreq R, R, R|orreq R, r12, r12|teqeq R, R)",
        "(tst r2, #1|lsls r9, R, #N); ite mi; (movmi R, R|mvnmi R, R); (movpl R, #0|andpl R, R, R)",
        "(ldr|ldrb|ldrh|ldrsb|ldrsh) R, [(r0|r3), #(0|1|2|4|6|8)]",
        "(str|strb|strh) R, [(r0|r3), #(0|1|2|4|6|8)]",
        "(ldr|str) R, [r3, r12]",
        "(ldr|str) R, [r3], #4",
        "(ldrd|strd) (r4, r6|r5, r8|r4, r5|r9, r7), [(r0|r3)]",
        "push {(r4|r5|r8|r4, r6|r1, r5, r7)}; (nop|orr.w r12, r12, r12); pop {(r4|r5|r9)}",
        "vmov s(0|1), R; vmov R, s(0|1)",
        "b 1f; (eor R, R, R|str R, [r3]|nop); (mov R, R|nop); 1:",
        "mov r10, #3; 1: (eor|add) R, R, (r10|r2|r8); (mov R, R|ror R, R, #N|nop); subs r10, #1; bne 1b",
    ],
}
RISCV = {
    "start": "lw a4, 0(a0); lw s0, 8(a0); lw a5, 4(a0); lw s1, 12(a0); lw t0, 4(a1); lw a1, 0(a1); lw a2, 0(a2)",
    "clear": "xor zero, zero, zero",
    "R": "a1 a2 a4 a4 a5 a5 s0 s1 t0 t1",
    "patterns": [
        *["(xor|xor|and|or) R, R, R"] * 3,
        "(xori|andi|ori|addi|slti|sltiu) R, R, K",
        "(add|sub|slt|sltu) R, R, (a2|t1|a1)",
        "(slli|srli|srai) R, R, N",
        "(mv|not|neg|seqz) R, R",
        "(li|lui) R, K",
        "li t1, K; (sll|srl|sra|add|xor) R, R, t1",
        "(lw|lb|lbu|lh|lhu) R, (0|4|8)[(a0|a3)]",
        "(lb|lbu) R, (1|2|5)[(a0|a3)]",
        "(sw|sb|sh) R, (0|4|8)[(a0|a3)]",
        "(sb|sh) R, (2|6)[(a0|a3)]",
        "j 1f; (xor R, R, R|sw R, 0[a3]|nop); (mv R, R|nop); (and R, R, R|nop); 1:",
        "li t2, 3; 1: (xor|add) R, R, (t2|a2|t0); (mv R, R|nop); addi t2, t2, -1; bnez t2, 1b",
    ],
}
PAIRS = {"P": (8, 14, 14, 28), "R": (5, 6, 12, 14, 15), "i": (0, 1, 8, 31)}
EXTENSION = [
    "(" + "|".join(masked(row.name[5:], *(choice.choice(PAIRS[kind]) for kind in row.operands)) for row in rows) + ")"
    for choice, rows in [(random.Random(seed), MASKED_OPCODES) for seed in range(8)]
]
MACHINES = {
    "cortex-m4f": THUMB,
    "rv32imac": RISCV | {"patterns": [*RISCV["patterns"], "li t1, K; (mul|mulhu|divu) R, R, t1"]},
    "rv32i-zbb": RISCV
    | {"patterns": [*RISCV["patterns"], "(andn|orn|xnor|minu) R, R, R", "rori R, R, N", "(rev8|sext.b|orc.b) R, R"]},
    "rv32i-ise": RISCV | {"patterns": [*RISCV["patterns"], *["(xor|and|or) R, (a4|s0), (a5|s1)"] * 2, *EXTENSION]},
}


def program(machine, choice):
    def expand(pattern):
        text = re.sub(r"\(([^()]*)\)", lambda found: choice.choice(found[1].split("|")), pattern)
        fields = {"N": "1 1 7 8 16 31", "K": "0 1 3 128 255"} | machine
        text = re.sub(r"\b[RLNK]\b", lambda found: choice.choice(fields[found[0]].split()), text)
        return text if machine is THUMB else text.replace("[", "(").replace("]", ")")

    lines = [machine["start"], machine["clear"]]
    for pattern in choice.choices(machine["patterns"], k=choice.randint(2, 7)):
        lines += [expand(pattern), *[machine["clear"]] * (choice.random() < 0.4)]
    return "; ".join([*lines, "bx lr" if machine is THUMB else "ret", "nop; nop; nop"])


def verdict(firmware, function, choice):
    leakage, probe = choice.choice(list(LEVELS)), choice.choice([Probe.WORD, Probe.WORD, Probe.BIT])
    public = choice.choice([None, None, bytes(4), b"\xff" * 4, b"\x01\0\0\0"])
    arguments = [Secret("x", choice.choice([32, 32, 32, 8, 1]), 2), Random(2), Public("p", 4, public), Scratch(64)]
    with room():
        report = verify_call(Invocation(firmware, function, arguments), LEVELS[leakage], probe)
    if report.verdict == "proved":
        call = trace(firmware, function, arguments, leakage=leakage)
        tested = tvla(call, traces=2000, sweep=3, vary=["x"], second_moment=probe is Probe.WORD)
        assert tested.passed, (leakage, probe, arguments, tested.leaks, tested.findings)
    for objection in (objection for objection in report.findings if objection.witness):
        assert is_confirmed(firmware, function, arguments, leakage, objection), (leakage, probe, arguments, objection)
    return report.verdict


def compare(folder, cpu, seeds):
    programs = {f"p{seed}": program(MACHINES[cpu], random.Random(seed)) for seed in seeds}
    text = ";".join(f".type {name}, %function; {name}: {body}" for name, body in programs.items())
    firmware, verdicts = Firmware(assemble(folder, cpu, "nop", text)), Counter()
    for name, body in programs.items():
        print(name, body)  # the last one is shown with a failure
        verdicts[verdict(firmware, name, random.Random(name))] += 1
    assert min(verdicts["proved"], verdicts["leak"]) > len(seeds) / 6, verdicts


@pytest.mark.parametrize("cpu", MACHINES)
def test_a_few_programs(tmp_path, cpu):
    compare(tmp_path, cpu, range(40))


@pytest.mark.slow
@pytest.mark.parametrize("cpu", MACHINES)
def test_many_programs(tmp_path, cpu):
    compare(tmp_path, cpu, range(40, 170))
