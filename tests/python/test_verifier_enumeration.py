"""The verifier against brute force, on programs small enough to run on every secret and mask."""

import random
import re
from collections import Counter

import pytest
from enumeration import PORT, RELATIONS, UNMODELLED, Enumeration, Unsupported, leaks, listing, mutate

import duomask
from duomask.machine.listing import Code
from duomask.machine.listing.reader import read_listing

TARGETS = ["cortex-m4", "rv32i"]
INTERFACES = [  # parameters, random words, and the widths at which they can be enumerated quickly
    ("independent x: u{0}", 1, (2, 3)),
    ("independent x: u{0}, independent y: u{0}", 0, (1, 2, 3)),
    ("independent x: u{0}, independent y: u{0}", 1, (1, 2)),
    ("independent x: u{0}, public y: u{0}", 1, (1, 2)),
    ("x: u{0}, y: u{0}", 1, (1, 2)),
    ("x: u{0}, y: u{0}, independent w: u{0}", 0, (1, 2)),
]


class Writer:
    """Random instructions on the shares, with more or fewer clears between them."""

    def __init__(self, target, seed):
        self.random, self.target, self.thumb = random.Random(seed), target, target == "cortex-m4"
        self.registers = [f"r{n}" for n in range(4, 10)] + ["r12"] if self.thumb else [f"t{n}" for n in range(7)]
        self.care = self.random.choice([0.5, 0.9, 1, 1])
        self.labels = iter(range(1000))
        self.live = []

    def clear(self, *lines):
        return [line for line in lines if self.random.random() < self.care]

    def wipe(self, register):
        return f"orr.w {register}, r11, r11" if self.thumb else f"or {register}, zero, zero"

    def pause(self):
        if self.thumb:
            return "orr.w r11, r11, r11"
        return ";".join(["or zero, zero, zero"] * self.random.choice([1, 3, 3, 3]))  # a port may lag by three

    def access(self, kind, register, base, offset):
        if self.thumb:
            return f"{'ldr' if kind == 'load' else 'str'} {register}, [{base}, #{offset}]"
        return f"{'lw' if kind == 'load' else 'sw'} {register}, {offset}({base})"

    def load(self, register, base, offset):
        flush = self.access("load", register, "sp", 12)
        return [*self.clear(self.pause(), flush, self.pause()), self.access("load", register, base, offset)]

    def with_constant(self, name, d, a, constant):
        thumb = {"xor": "eor", "and": "and", "or": "orr", "add": "add", "sll": "lsl", "srl": "lsr"}
        return f"{thumb[name]}.w {d}, {a}, #{constant}" if self.thumb else f"{name}i {d}, {a}, {constant}"

    def computation(self, d):
        choose = self.random.choice
        a, b, kind = choose(self.live), choose(self.live), self.random.random()
        if kind < 0.12:
            return self.with_constant(choose(["sll", "srl"]), d, a, choose([1, 1, 2, 31]))
        if kind < 0.2:
            return self.with_constant(choose(["xor", "and", "or", "add"]), d, a, choose([1, 2, 5]))
        if kind < 0.27:
            return f"{choose(['mov', 'mvn.w'] if self.thumb else ['mv', 'not'])} {d}, {a}"
        if not self.thumb and kind < 0.42:  # as with Thumb's shifted operand, each bit may be safe and the word not
            return f"slli s3, {b}, 1; {self.pause()}; xor {d}, {a}, s3; {self.pause()}; {self.wipe('s3')}"
        if not self.thumb:
            return f"{choose(['xor'] * 6 + ['and'] * 3 + ['or', 'add', 'sub'])} {d}, {a}, {b}"
        name = choose(["eor.w"] * 7 + ["and.w", "and.w", "orr.w", "bic.w", "orn", "add.w", "sub.w"])
        return f"{name} {d}, {a}, {b}" + choose(["", "", "", "", ", lsl #1", ", lsr #1", ", ror #1", ", ror #31"])

    def statement(self, in_loop=False):
        kind, d = self.random.random(), self.random.choice(self.registers)
        if kind < 0.12 and not in_loop:
            label, turns = f".L{next(self.labels)}", self.random.randrange(2, 5)
            body = [line for _ in range(self.random.randrange(1, 4)) for line in self.statement(in_loop=True)]
            if self.thumb:
                end = ["subs.w r10, r10, #1", f"bne.w {label}", *self.clear("nop", "nop")]
                return [f"mov.w r10, #{turns}", f"{label}:", *body, *end]
            end = ["addi s2, s2, -1", f"bnez s2, {label}", *self.clear("nop", "nop", "nop")]
            return [f"addi s2, zero, {turns}", f"{label}:", *body, *end]
        if kind < 0.25:
            slot, public = self.random.choice([0, 4]), "r11" if self.thumb else "zero"
            lines = self.clear(self.access("store", public, "sp", slot), self.pause())
            lines += [self.access("store", self.random.choice(self.live), "sp", slot)]
            lines += self.load(d, "sp", self.random.choice([slot, 0]))
        elif in_loop and kind < 0.4:
            a = self.random.choice(self.live)
            counted = f"eor.w {d}, {a}, r10" if self.thumb else f"{self.random.choice(['xor', 'and'])} {d}, {a}, s2"
            lines = [*self.clear(self.pause()), counted]
        else:
            line = self.computation(d)
            lines = [*self.clear(self.pause() if line.count(d) > 1 or kind > 0.8 else self.wipe(d)), line]
        self.live.append(d)
        return [f".L{next(self.labels)}:"] * (self.random.random() < 0.4) + lines  # the prover cuts at each label

    def program(self):
        parameters, random_words, widths = self.random.choice(INTERFACES)
        width, names = self.random.choice(widths), parameters.split(", ")
        places = [(n, offset) for n, name in enumerate(names) for offset in ((0,) if "public" in name else (0, 4))]
        lines = [self.wipe(self.registers[-1])]
        for register, (number, offset) in zip(self.registers, places + [(len(names), 0)] * random_words, strict=False):
            lines += self.load(register, f"{'r' if self.thumb else 'a'}{number}", offset)
            lines += [self.with_constant("and", register, register, (1 << width) - 1)]
            self.live.append(register)
        for _ in range(self.random.randrange(2, 9)):
            lines += self.statement()
        lines += [self.wipe(self.registers[-1])]
        return listing(self.target, parameters.format(width), ";".join(lines), random_words)


def channel_of(finding):
    """Where two words meet on several ports, the verifier names one."""
    return PORT if "port" in finding.channel else finding.channel


def compare(text, path, tally):
    """Checks both probes' findings against enumeration, and counts the outcomes."""
    path.write_text(text)
    related = len(re.findall(r"(?:\(|, )\w+: u", text)) > 1
    runs = {relation: Enumeration(text, relation) for relation in (RELATIONS if related else RELATIONS[:1])}
    for probe in ("bit", "word"):
        (report,) = duomask.verify_assembly(path, leakage="pipeline", probe=probe).functions
        index = list(Code(read_listing(text, "f.S")).instructions).index
        found = {(index(finding.address), channel_of(finding)) for finding in report.findings}
        by_relation = {relation: run.leaks(probe) for relation, run in runs.items()}
        leaking = [sample for samples in by_relation.values() for sample in samples]
        context = f"{probe} probe\n{text}"
        assert not (leaking and report.verdict == "proved"), context
        stopped = any(re.search("computes with|it uses|it writes|depends on data", f.reason) for f in report.findings)
        for sample in () if stopped else leaking:
            # A leaking value is reported where it is computed, and not again wherever it is copied.
            reported = any(c == "value" for _, c in found) if sample.echo else (sample.at, sample.channel) in found
            assert reported or (sample.at, "branch shadow") in found, f"{sample[:2]} is missed by the {context}"
        for finding in (
            finding for finding in report.findings if finding.witness and finding.channel not in UNMODELLED
        ):
            witness = finding.witness
            relation = "equal" if witness.equal_masks else "independent"
            chances = [
                tuple(runs[relation].probability(sample, inputs, witness.bits) for inputs in witness.inputs)
                for sample in by_relation[relation]
                if (sample.at, sample.channel) == (index(finding.address), channel_of(finding))
            ]
            assert witness.probabilities in chances and len(set(witness.probabilities)) == 2, f"{finding}, {context}"
            tally["witnesses"] += 1
            tally["equal masks"] += witness.equal_masks
            tally[channel_of(finding)] += 1
        tally[probe, report.verdict] += 1
        tally[probe, "safe"] += not leaking


def sweep_random_programs(target, seeds, path):
    tally = Counter()
    for seed in seeds:
        try:
            compare(Writer(target, seed).program(), path, tally)
        except Unsupported:
            tally["unsupported"] += 1
    print(tally)
    for probe in ("bit", "word"):
        assert tally[probe, "proved"] > len(seeds) / 8 and tally[probe, "leak"] > len(seeds) / 4, tally
        assert tally[probe, "proved"] > tally[probe, "safe"] / 2, tally
    assert tally["bit", "proved"] > tally["word", "proved"], tally
    channels = ["value", "register", "operand A", "operand B", "result", "load bus", *[PORT] * (target == "rv32i")]
    assert all(tally[kind] for kind in ["equal masks", *channels]) and tally["unsupported"] < len(seeds) / 10, tally


@pytest.mark.parametrize("target", TARGETS)
def test_random_programs(target, tmp_path):
    sweep_random_programs(target, range(100), tmp_path / "f.S")


def test_masks_that_cancel_to_a_constant_one(tmp_path):
    """This program computes m = a - (a - m), whose carries do."""
    tally = Counter()
    compare(Writer("rv32i", 126).program(), tmp_path / "f.S", tally)
    assert tally["witnesses"]


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_many_random_programs(target, tmp_path):
    sweep_random_programs(target, range(100, 700), tmp_path / "f.S")


SOURCES = [
    "export fn f(out z: u3, independent x: u3, independent y: u3) { z = x + y }",
    "export fn f(out z: u2, x: u2, y: u2) { z = (x & y) ^ x }",
    "export fn f(inout x: u2, independent y: u2) { loop i in 0..3 { x = rol(x, 1) - y } }",
]


def sweep_mutants(target, source, probe, count, folder):
    (folder / "f.duo").write_text(source)
    code = duomask.compile_file(folder / "f.duo", duomask.Options(target, probe=probe)).code
    assert not leaks(code, probe)
    generator, tally = random.Random(count), Counter()
    compare(code, folder / "f.S", tally)
    for _ in range(count):
        try:
            compare(mutate(code, generator), folder / "f.S", tally)
        except Unsupported:
            tally["unsupported"] += 1
    print(tally)
    assert tally["witnesses"] and tally[probe, "proved"] and tally["unsupported"] < count / 2, tally


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("target", TARGETS)
def test_mutated_compiler_output(target, source, tmp_path):
    sweep_mutants(target, source, "bit", 16, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("target", TARGETS)
def test_mutated_word_secure_output(target, source, tmp_path):
    sweep_mutants(target, source, "word", 40, tmp_path)


def test_enumeration_tells_bits_from_words():
    """x.0 & (x.1 << 1) is safe in each bit, but not as a word. x.0 ^ x.1 is neither."""
    start = "ldr r4, [r0, #0]; ldr r5, [sp, #0]; ldr r5, [r0, #4];"
    shifted = listing("cortex-m4", "x: u3", start + "and.w r6, r4, r5, lsl #1")
    assert not leaks(shifted, "bit") and "value" in {channel for _, channel in leaks(shifted, "word")}
    assert "value" in {channel for _, channel in leaks(shifted.replace(", lsl #1", ""), "bit")}
