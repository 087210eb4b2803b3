"""The masking extension's generator as built: its equations against the RTL, its leaks, and code that avoids them."""

import csv
import random
from collections import Counter

import numpy as np
import pytest
from replay import is_confirmed
from running import link
from simulation import ROOT, assemble
from test_prover_rules import Arrays, leaks, number, symbolic_inputs
from test_tvla_channels import ARGUMENTS, IDLE, masked

from duomask import Options, compile_file, verify_assembly, verify_firmware
from duomask.machine.algebra import ONES, Integers
from duomask.machine.generator import ShiftRegisters
from duomask.machine.isa.ise import MASKED_OPCODES, MEANINGS_AS_BUILT
from duomask.machine.leakage import Probe
from duomask.proof.cuts import Cut, Piece, relate
from duomask.proof.decide import Judge
from duomask.proof.flat import flatten, unflatten
from duomask.proof.hardware import HardwareMasks
from duomask.proof.space import Space
from duomask.proof.words import Words
from duomask.sim import Firmware, Output, Random, Secret, recorder, trace, tvla

ISE = "rv32i-ise"
P_AT_RESET = 0x6789_ABCD


class FromReset(Integers):
    def __init__(self, lateness):
        super().__init__()
        self.registers, self.cycle, self.lateness = ShiftRegisters(self, P_AT_RESET ^ ONES), 0, lateness

    def generated(self, stream, delay=0):
        return self.registers.mask(stream, self.cycle + self.lateness, delay)


def disagreeing(lateness):
    with (ROOT / "tests/data/alu_shares.csv").open() as file:
        rows = list(csv.DictReader(file))
    on, wrong = FromReset(lateness), set()
    assert {row["op"] for row in rows} == {opcode.name for opcode in MASKED_OPCODES if opcode.as_built}
    for row in rows:
        on.cycle = int(row["cycle"])
        operands = [int(row[name], 16) for name in ("x0", "x1", "y0", "y1") if row[name]]
        shares = MEANINGS_AS_BUILT[row["op"]](on, *operands, *map(int, row["shamt"].split()))
        if shares != (int(row["r0"], 16), int(row["r1"], 16)):
            wrong.add(row["op"])
    return wrong


def test_every_share_is_that_of_the_rtl():
    assert disagreeing(0) == set()
    assert len(disagreeing(1)) == 16


# Hand-written code. x is in x14 and x15, and y in x16 and x17.

APART = f"{IDLE};" * 4
LOADED = "".join(
    f"lw x{register}, {place}; lw t0, 0(sp); {APART}"
    for register, place in ((14, "0(a0)"), (15, "4(a0)"), (16, "0(a2)"), (17, "4(a2)"))
)
CLEARED = f"; {APART} {masked('a.add', 18, 0, 0)}; {APART}"
ZERO = [Secret("x", value=(0,)), Random(2), Secret("y", value=(0,))]


def judged(folder, core, *instructions):
    """Whether a t-test finds a leak, and the prover's verdict."""
    elf = assemble(folder, ISE, f"{LOADED} {'; '.join(instructions)}; {APART}")
    firmware = Firmware(elf, core)
    (proof,) = verify_firmware(elf, "f", ARGUMENTS, core=core).functions
    witnessed = [finding for finding in proof.findings if finding.witness]
    assert all(is_confirmed(firmware, "f", ARGUMENTS, "pipeline", finding) for finding in witnessed)
    return not tvla(trace(firmware, "f", ZERO), traces=3000, sweep=1).passed, proof.verdict


def masking_again(nops):
    """The product of x and y has no software mask where y is zero. Its hardware mask meets a shifted copy."""
    return [masked("f.mul", 28, 14, 16), masked("b.rori", 30, 28, 30 - nops), *[IDLE] * nops, masked("b.remask", 6, 30)]


@pytest.mark.parametrize("nops", [0, 3])
def test_a_mask_cancels_its_shifted_copy(tmp_path, nops):
    assert judged(tmp_path, "scarv", *masking_again(nops)) == (True, "leak")
    assert judged(tmp_path, "scarv-ideal", *masking_again(nops)) == (False, "proved")


def test_what_only_the_modelled_timing_keeps_apart_is_not_proved(tmp_path):
    twice = [masked("f.mul", 28, 14, 16), CLEARED, masked("b.remask", 6, 28)]
    assert judged(tmp_path, "scarv", *twice) == (False, "unknown")


@pytest.mark.parametrize("name", ["f.mul", "b.and", "b.add"])
def test_a_result_with_a_software_mask_goes_on_safely(tmp_path, name):
    settled = [masked(name, 28, 14, 16), IDLE, "xor x6, x28, x15", IDLE, "xor x30, x6, x29", IDLE, "mv x31, x15"]
    assert judged(tmp_path, "scarv", *settled, CLEARED, masked("b.remask", 8, 30)) == (False, "proved")


@pytest.mark.parametrize(
    ("instructions", "is_shown"),
    [
        ([masked("b.add", 28, 14, 16), "andi t0, x28, 0"], True),
        ([masked("b.add", 28, 14, 16), "nop", "andi t0, x28, 0"], False),
        ([masked("b.add", 14, 14, 16)], True),
        (["and t0, x0, x28", masked("b2a", 28, 14)], True),
        (["and t0, x0, x28", IDLE, masked("b2a", 28, 14)], False),
    ],
)
def test_no_port_may_show_the_steps_of_a_sum(tmp_path, instructions, is_shown):
    elf = assemble(tmp_path, ISE, f"{LOADED} {'; '.join(instructions)}; {APART}")
    for core, expected in (("scarv", is_shown), ("scarv-ideal", False)):
        (proof,) = verify_firmware(elf, "f", ARGUMENTS, core=core).functions
        assert any(finding.channel == "hazard" for finding in proof.findings) == expected


# The rule.


def test_a_proof_relies_on_one_hardware_mask_at_most():
    judge = Judge(Space(), Probe.WORD)
    on = judge.words
    secret, software, first, second = on.data(secret=True), on.fresh(), on.generated(0, 0), on.generated(0, 1)
    weak, absorbed = on.xor(secret, first), on.xor(software, second)
    assert judge.is_safe(weak) and judge.may_meet(weak, absorbed)
    assert not judge.is_safe(on.xor(weak, second)) and not judge.may_meet(weak, second)
    assert judge.are_safe_together([weak, absorbed]) and not judge.are_safe_together([weak, absorbed, software])
    assert not judge.is_safe(on.xor(secret, on.noise(secret)))


# Each gives three uniform words of two bits.
RELATIONS = [lambda h: (h, h, h), lambda h: (h, h + 1 & 3, h ^ 3), lambda h: (h, h ^ h >> 1, h ^ h << 1 & 2)]


def extend(on, words, draw, hardware):
    """By a sharing that is refreshed with a hardware mask, and by a few operations on any words."""
    at = draw.choice([0, 2, len(words) - 2])
    words = [*words, *(on.xor(share, hardware) for share in words[at : at + 2])]
    for _ in range(draw.randrange(3)):
        a, b = draw.choice(words), draw.choice(words[-4:])
        words.append(draw.choice([on.xor(a, b)] * 4 + [on.and_(a, b), on.shr(a, number(on, 1))]))
    return words


def enumerated(seed, relation):
    _, secrets, masks = np.indices((1, 16, 64), np.uint32)
    (x, y), (m, n, h) = divmod(secrets, 4), (masks >> at & 3 for at in (0, 2, 4))
    words, draw = [x ^ m, m, y ^ n, n], random.Random(seed)
    for hardware in relation(h):
        words = extend(Arrays(), words, draw, hardware)
    return words


def symbolic(seed):
    """Each of the three parts runs in a piece, if its inputs are flat. Returns the judge and the words of each."""
    space, draw = Space(), random.Random(seed)
    words = symbolic_inputs(space, 2, 0, related=False, arithmetic=False)[:4]
    for _ in range(3):
        flat = [flatten(space, word) for word in words]
        piece = (relation := relate(space, flat)) and Piece(relation)
        on = Words(piece.space if piece else space)
        words = extend(on, piece.inputs if piece else words, draw, on.cut(on.generated(0, 0), 2))
        yield Judge(on.space, Probe.WORD), words
        words = [unflatten(space, word) for word in map(Cut(piece, space, flat), words)] if piece else words
    yield Judge(space, Probe.WORD), words


def claims(seeds):
    tally = Counter()
    for seed in seeds:
        worlds, draw = [enumerated(seed, relation) for relation in RELATIONS], random.Random(-seed)
        for judge, words in symbolic(seed):
            for a, b in (draw.sample(range(len(words)), 2) for _ in range(6)):
                if judge.is_safe(words[a]) and judge.is_safe(words[b]):
                    for claimed, sample in (
                        (judge.may_meet(words[a], words[b]), lambda x, y: x ^ y),
                        (judge.are_safe_together((words[a], words[b])), lambda x, y: x << 2 | y),
                        (judge.are_safe_by_lane(words[a], words[b]), lambda x, y: x << 2 | y),
                    ):
                        tally[claimed, any(leaks(sample(w[a], w[b]), Probe.WORD) for w in worlds)] += 1
    return tally


def test_nothing_false_is_proved_however_the_masks_are_related():
    tally = claims(range(150))
    assert not tally[True, True]
    assert tally[True, False] > 1000 and tally[False, True] > 300


def test_that_catches_a_prover_that_trusts_them(monkeypatch):
    monkeypatch.setattr(HardwareMasks, "are_absorbed", lambda *_: True)
    assert claims(range(50))[True, True]


# Generated code.

MIXED = """
import ise
export fn f(out z: [u32; 3], independent x: [u32; 2]) {
    a, b = x
    loop i in 0..2 { a, b = gf_square(gf_mul(a, b)) ^ (b >> 3), (a + b) | ise.b_remask(a) }
    z = [a, u32(arith(a) - arith(b)), u32(u8(a) + u8(b)) ^ ((a & 0xff) + (b & 0xff)) ^ ise.b_mask(u32(1))]
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """For each core, the file and its random words."""
    found = {}
    for core in ("scarv", "scarv-ideal"):
        (folder := tmp_path_factory.mktemp(core)).joinpath("f.duo").write_text(MIXED)
        generated = compile_file(folder / "f.duo", Options(ISE, interrupts="open", core=core))
        generated.write(folder)
        found[core] = folder / "f.S", generated.report.functions[0].signature.random_words
    return found


def test_code_for_ideal_masks_is_not_proved_as_built(built):
    verdicts = [verify_assembly(file, core="scarv").verdict for file, _ in built.values()]
    assert verdicts[0] == "proved" and verdicts[1] in ("leak", "unknown")


def passes(file, words):
    call = trace(
        Firmware(link([file], ISE), "scarv"), "f", [Output(24), Secret("x", 32, 2, (0, 0)), Random(words or 1)]
    )
    return tvla(call, traces=4000, sweep=2, second_moment=True).passed


@pytest.mark.parametrize("seed", range(4))
def test_generated_code_passes_at_any_timing(built, monkeypatch, seed):
    """With seed 0 the generator stands still, which no wait state could achieve."""
    choice, cycles = random.Random(seed), [0]
    cycles += (cycles[-1] + choice.randint(0, seed) for _ in range(5000))
    monkeypatch.setattr(recorder, "Clock", lambda costs, executed: cycles.__getitem__)
    assert passes(*built["scarv"])
    assert not passes(*built["scarv-ideal"])
