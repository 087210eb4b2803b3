"""Random programs compile, are proved, and give the results of a model that shares nothing with the compiler."""

import re
from dataclasses import replace

import pytest
from random_programs.harness import failures, report
from random_programs.shrink import shrink
from random_programs.writer import random_program

from duomask import Options
from duomask.machine.targets import ASSEMBLY_TARGETS


def check(seeds, options, size=3, **hooks):
    faults = failures([random_program(seed, size) for seed in seeds], options, **hooks)
    assert not faults, "\n".join(report(*failure) for failure in faults.items())


@pytest.mark.parametrize("start", range(0, 200, 50))
def test_c(start):
    check(range(start, start + 50), Options("c"))


@pytest.mark.parametrize("target", ASSEMBLY_TARGETS)
def test_every_core(target):
    start = 1000 + 100 * ASSEMBLY_TARGETS.index(target)
    check(range(start, start + 6), Options(target))


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize("leakage", ["value", "register"])
def test_lower_levels(leakage, target):
    check(range(2000, 2003), Options(target, leakage))


RESERVED = {
    "cortex-m4": ("r6", "r7", "r8", "r9", "r10", "r11"),
    "rv32i": (*(f"s{n}" for n in range(12)), "tp", "t3", "t4", "t5", "t6", "t2"),
    "rv32i-ise": (*(f"s{n}" for n in range(12)), "t4", "t6"),
}


@pytest.mark.parametrize("target", RESERVED)
def test_few_registers(target):
    words = set()

    def watch(generated):
        code = re.sub(r"\w+ +(?=/\* mask.b.(slli|srli|rori))", "", generated.code)  # an amount, spelled as a register
        words.update(re.findall(r"\w+", re.sub(r'/\*.*?\*/|"target=.*?"', "", code, flags=re.DOTALL)))
        return generated

    check(range(3000, 3004), Options(target, reserve=RESERVED[target]), tamper=watch)
    assert "sp" in words and words.isdisjoint(RESERVED[target])


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise", "c"])
def test_larger_programs(target):
    check(range(4000, 4006), Options(target), size=10)


FEATURES = {
    "nested loops": r"(?m)^    loop .*\n(        .*\n)*        loop ",
    "a loop from 2": r"loop \w in 2\.\.",
    "while": r"\} while ",
    "an index with an effect": r"\[\(next\(\w+\) & \d\)\] \S+= ",
    "an index from a table": r"\w\[T\d+\[",
    "a run-time slice": r"\w \.\. [ijk] \+ ",
    "a tuple for an outlined function": r"outline fn .*: \(",
    "an outlined inout": r"outline fn .*inout ",
    "a comprehension": r" for \w in \S+\]",
    "a wide word": "u130",
    "an if on a counter": r"loop (\w) in .*\n +if .*\b\1\b",
    "a quotient of a counter": r"loop (\w) in .*\n.*\(\1 [/%] ",
    "a comparison of words": r"x [<>]=? ",
    "a choice by a word": r"\(\S+ if \(.*x.* else ",
    "a table at an input": r"T\d+\[\(?\S*a\d+x",
    "bits that are assigned": r"(?m)^ +\w+\[\w+ \.\. \w+ \+ \d+\] = ",
    **{name: rf"\b{name}\(" for name in ["sar", "bits.permute", "bits.gather", "bits.linear", "bits.substitute"]},
    **{word: rf"\b{word}\b" for word in ["buffer", "gadget", "arith", "reveal", "unaligned", "split", "independent"]},
}


@pytest.mark.parametrize("feature", FEATURES)
def test_the_seeds_of_these_tests_cover(feature):
    assert any(re.search(FEATURES[feature], str(random_program(seed))) for seed in range(200))


def replacing(old, new):
    return lambda generated: replace(generated, code=re.sub(old, new, generated.code))


@pytest.mark.parametrize(
    ("target", "old", "new", "fault"),
    [
        ("c", r" \^ ", " | ", "wrong result"),
        ("c", r"uint32_t \*\)\(address", "uint32_t *)(address + (1L << 40)", "the output crashes"),
        ("c", "#include", "#exclude", "the output does not build"),
        ("cortex-m4", r"\beor\b", "orr", "wrong result"),
        ("rv32i", r"\bxor\b", "or", "wrong result"),
    ],
)
def test_wrong_code_is_caught(target, old, new, fault):
    faults = failures([random_program(seed) for seed in range(4)], Options(target), replacing(old, new))
    assert fault in [text.splitlines()[0] for text in faults.values()]


def test_a_failure_shrinks():
    tamper = replacing(r" \^ ", " | ")
    programs = [random_program(seed, 6) for seed in range(3)]
    program, fault = next(iter(failures(programs, Options("c"), tamper).items()))
    before = str(program)
    shrink(program, fault, lambda smaller: failures([smaller], Options("c"), tamper).get(smaller))
    assert len(str(program)) < len(before) and program in failures([program], Options("c"), tamper)
