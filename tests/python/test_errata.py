"""Flaws in published masked adders: each must show, and its repair must be proved.

The algorithms are in examples/printed. A test states an expression over them, which becomes the body of one gadget,
so the compiler cannot refresh anything inside it. As the body of a function, the same expression is made safe.
"""

import random
import re
import shutil
from fractions import Fraction
from functools import reduce
from itertools import product
from pathlib import Path

import pytest

import duomask
from duomask.cli import main
from duomask.lang.modules import STANDARD_LIBRARY
from duomask.machine.contract import Contract
from duomask.machine.listing import Code
from duomask.machine.listing.reader import read_listing
from duomask.proof import cone
from duomask.proof.evaluate import Unfolding, history
from duomask.proof.inputs import Inputs

ALGORITHMS = Path(__file__).resolve().parents[2] / "examples/printed/algorithms"
TARGET = "cortex-m4"
HALF = Fraction(1, 2)

# Source lines at which leaks show.
AND_00, AND_10, OR_00 = "first = a.0 & b.0", "second = a.1 & b.0", "both = a.0 & b.0"
AND_XOR_FIRST = "t = shares((a.0 & b.0) ^ c.0, (a.0 & b.1) ^ c.1)"
AND_XOR_LAST = "return shares(t.0 ^ (a.1 & b.0), t.1 ^ (a.1 & b.1))"


@pytest.fixture(autouse=True)
def _among_the_algorithms(tmp_path, monkeypatch):
    shutil.copytree(ALGORITHMS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def variables(expression):
    return sorted(set(re.findall(r"\b[xyz]\b", expression)))


def program(expression, width, kind="gadget", qualifier="independent"):
    names = variables(expression)
    imports = "".join(f"import {name}\n" for name in sorted(set(re.findall(r"\b([a-z]{3,})\.", expression))))
    path = Path("main.duo")
    path.write_text(
        f"{imports}{kind} whole({', '.join(f'{name}: uN' for name in names)}) -> uN {{\n"
        f"    return {expression}\n"
        "}\n"
        f"export fn f({', '.join(f'{qualifier} {name}: u{width}' for name in names)}) -> u{width} {{\n"
        f"    return whole({', '.join(names)})\n"
        "}\n"
    )
    return path


def evaluate(expression, *inputs, width=4):
    return duomask.interpret(program(expression, width), "f", *inputs)[0]


def evaluate_all(expression, pairs, width):
    """One run of the interpreter, in which each pair has other masks."""
    path, array = program(expression, width), f"[u{width}; {len(pairs)}]"
    with path.open("a") as file:
        file.write(
            f"export fn each(x: {array}, y: {array}) -> {array} {{ return [whole(x[i], y[i]) for i in 0..len(x)] }}\n"
        )
    return duomask.interpret(path, "each", *map(list, zip(*pairs, strict=True)))[0]


def build(expression, width=4, probe="bit", **how):
    options = duomask.Options(TARGET, "value", probe)
    return duomask.compile_file(program(expression, width, **how), options, allow_leaks=True)


def source_line(position):
    return Path(position.file).read_text().splitlines()[position.line - 1].strip()


def assert_proved(expression, **how):
    generated = build(expression, **how)
    assert generated.report.verdict == "proved", str(generated.report)
    return generated


class Trace:
    """The final instructions of `f`."""

    def __init__(self, generated):
        listing = read_listing(generated.code, "main.S")
        (self.signature,) = (function.signature for function in listing.functions if function.signature)
        code = Code(listing)
        self.instructions = code.instructions
        self.steps = [step for stretch in Contract(code, self.signature, None).run() for step in stretch.steps]

    def at(self, line, operation):
        """The steps of one kind that come from a source line."""
        return [
            step
            for step in self.steps
            if (now := self.instructions[step.address]).opcode.operation == operation
            and source_line(now.origin) == line
        ]

    def first(self, line, skip=0):
        """The AND on this line that the algorithm computes first, however they were scheduled."""
        return sorted(self.at(line, "and"), key=lambda step: len(history(step.results)))[skip]

    def given(self, **inputs):
        return Outcomes(self, inputs)


class Outcomes:
    """With the inputs fixed only masks remain, so every probability is exact."""

    def __init__(self, trace, numbers):
        inputs = Inputs(trace.signature, lambda place: numbers[place[0]])
        self._space, self._words = inputs.space, Unfolding(inputs, trace.steps, concrete=True)

    def _chance(self, bit):
        return abs((bit & 1) - cone.probability(self._space.cone(bit, plain=True)[0]))

    def _lanes(self, step, lanes):
        return [self._space.turn(self._words[step.results[0]][lane], lane) for lane in lanes]

    def of_each_bit(self, step):
        return [self._chance(bit) for bit in self._words[step.results[0]]]

    def of_odd_parity(self, step, lanes):
        return self._chance(reduce(self._space.exact_xor, self._lanes(step, lanes)))

    def of_ones(self, step, lanes):
        return self._chance(reduce(self._space.and_, self._lanes(step, lanes)))

    def of_value(self, step, value, width=4):
        matches = [bit ^ (~value >> lane & 1) for lane, bit in enumerate(self._lanes(step, range(width)))]
        return self._chance(reduce(self._space.and_, matches))


def assert_leaks(expression, line=None, **how):
    """The verifier finds a leak, at `line` if that is given, and each witness holds for its instruction."""
    generated = build(expression, **how)
    assert generated.report.verdict == "leak", str(generated.report)
    leaks = [finding for finding in generated.report.functions[0].findings if finding.witness]
    assert {leak.channel for leak in leaks} == {"value"}
    assert line is None or line in [source_line(leak.source) for leak in leaks], str(generated.report)
    trace = Trace(generated)
    for leak in leaks:
        (step,) = (step for step in trace.steps if step.address == leak.address)
        classes = [trace.given(**{name: value for name, (value,) in inputs.items()}) for inputs in leak.witness.inputs]
        first, second = (outcomes.of_odd_parity(step, leak.witness.bits) for outcomes in classes)
        assert (first, second) == leak.witness.probabilities and first != second
        assert len(leak.witness.bits) == 1 or how.get("probe") == "word"
    return trace


# Results

KOGGE_STONE = ["jungk.add8", "jungk.add11", "jungk.add11_repaired", "biryukov.add", "repaired.lean"]
ADDERS = [*KOGGE_STONE, "repaired.word_secure", "repaired.carry_save", "bitsliced.add", "gao.add"]
JUNGK_13 = "jungk.subtract13(x, y, jungk.borrow, jungk.swapped_xor)"
JUNGK_13_AS_PRINTED = "jungk.subtract13(x, y, jungk.borrow, biryukov.sec_xor)"  # but for the carry in
JUNGK_SUBTRACTIONS = [JUNGK_13, "jungk.subtract14(x, y, jungk.borrow)", "jungk.subtract15(x, y, jungk.borrow)"]


def operands(width):
    generator, ones = random.Random(width), (1 << width) - 1
    return [
        (0, 0),
        (ones, 1),
        (ones, ones),
        *[(generator.randint(0, ones), generator.randint(0, ones)) for _ in range(5)],
    ]


@pytest.mark.parametrize("add", [*ADDERS, "biryukov.add_as_printed", "jungk.add11_fresh", "jungk.add11_rotated"])
def test_adders_add(add):
    for width in (4, 9, 32):
        pairs = operands(width)
        assert evaluate_all(f"{add}(x, y)", pairs, width) == [(x + y) % 2**width for x, y in pairs]


@pytest.mark.parametrize(
    "subtraction", [*JUNGK_SUBTRACTIONS, JUNGK_13_AS_PRINTED, "biryukov.subtract(x, y)", "gao.subtract(x, y)"]
)
def test_corrected_subtractions_subtract(subtraction):
    for width in (4, 9, 32):
        pairs = operands(width)
        assert evaluate_all(subtraction, pairs, width) == [(x - y) % 2**width for x, y in pairs]


@pytest.mark.parametrize("subtraction", JUNGK_SUBTRACTIONS)
def test_jungk_subtractions_take_the_carry_in_from_the_wrong_word(subtraction):
    pairs = list(product(range(4), repeat=2))
    results = evaluate_all(subtraction.replace("borrow", "borrow_as_printed"), pairs, 4)
    assert results[pairs.index((1, 0))] == 15
    assert sum(result != (x - y) % 16 for result, (x, y) in zip(results, pairs, strict=True)) == len(pairs) // 2


def test_jungk_12_drops_its_carries():
    assert evaluate("jungk.add12_as_printed(x, y)", 1, 1) == 0


@pytest.mark.parametrize(("width", "wrong"), [(3, 4), (5, 16), (9, 256), (17, 65536), (4, 0), (32, 0)])
def test_biryukov_3_is_a_level_short_just_above_a_power_of_two(width, wrong):
    assert evaluate("biryukov.subtract_as_printed(x, y)", 0, 0, width=width) == wrong
    assert evaluate("biryukov.subtract(x, y)", 0, 0, width=width) == 0


def test_biryukov_2_with_a_sharewise_xor_is_refused():
    with pytest.raises(duomask.DuomaskError, match="the result of gadget 'whole' depends on masks"):
        build("biryukov.add_sharewise(x, y)")


def test_gao_subtractions_add():
    assert evaluate("gao.subtract_as_printed(x, y)", 5, 3) == 9
    assert evaluate("gao.value(gao.arith_sub_as_printed(gao.bool2arith(x), gao.bool2arith(y)))", 5, 3) == 8
    assert evaluate("gao.value(gao.arith_sub(gao.bool2arith(x), gao.bool2arith(y)))", 5, 3) == 2


@pytest.mark.parametrize(
    ("printed", "corrected"),
    [
        ("gao.value_as_printed(gao.bool2arith(x))", "gao.value(gao.bool2arith(x))"),
        (
            "gao.arith2bool(gao.bool2arith(x), gao.subtract_as_printed)",
            "gao.arith2bool(gao.bool2arith(x), gao.subtract)",
        ),
    ],
)
def test_gao_conversions(printed, corrected):
    assert evaluate(printed, 5, width=32) != 5
    assert evaluate(corrected, 5, width=32) == 5


# One gadget


@pytest.mark.parametrize(
    ("gate", "line"),
    [
        ("jungk.algorithm5(x, {})", AND_XOR_FIRST),
        ("jungk.algorithm6(x, y, {})", AND_XOR_LAST),
        ("jungk.algorithm10(x, {})", AND_10),
    ],
)
def test_jungk_gates_leak_without_a_shift(gate, line):
    assert_leaks(gate.format(0), line)
    assert_proved(gate.format(1))


@pytest.mark.parametrize("add", ADDERS)
def test_one_addition_is_proved_bit_by_bit(add):
    generated = assert_proved(f"{add}(x, y)")
    if add.startswith(("biryukov", "bitsliced", "repaired")):
        assert generated.random_words == {"f": 0}


@pytest.mark.parametrize("add", ["repaired.lean", pytest.param("repaired.word_secure", marks=pytest.mark.slow)])
def test_repaired_adders_are_proved_at_32_bits(add):
    assert assert_proved(f"{add}(x, y)", width=32).random_words == {"f": 0}


@pytest.mark.parametrize("add", ["biryukov.add", "bitsliced.add", "repaired.word_secure", "repaired.carry_save"])
def test_adders_that_are_proved_for_whole_words(add):
    assert_proved(f"{add}(x, y)", probe="word")


@pytest.mark.parametrize(
    ("expression", "line"),
    [
        ("jungk.add8(x, y)", AND_XOR_FIRST),
        ("jungk.subtract14(x, y, jungk.borrow)", AND_XOR_FIRST),
        ("jungk.subtract15(x, y, jungk.borrow)", AND_10),
        ("repaired.lean(x, y)", AND_10),
        ("gao.add(x, y)", AND_00),
    ],
)
def test_a_word_that_meets_its_own_shift_holds_both_shares(expression, line):
    assert_leaks(expression, line, probe="word")


def test_jungk_11_fails_the_word_probe():
    trace = assert_leaks("jungk.add11(x, y)", AND_10, probe="word")
    cross_term = trace.first(AND_10, skip=1)  # p1 & (p0 << 1)
    assert trace.given(x=0, y=0).of_value(cross_term, 0) == HALF
    assert trace.given(x=15, y=0).of_value(cross_term, 0) == Fraction(5, 16)


def test_jungk_11_shows_its_secret_in_the_variance_of_a_hamming_weight():
    trace = Trace(assert_proved("jungk.add11(x, y)", width=32))
    cross_term = trace.first(AND_10, skip=1)
    for x, variance in ((0, Fraction(153, 16)), (2**32 - 1, Fraction(33, 16))):
        outcomes = trace.given(x=x, y=0)
        mean = sum(outcomes.of_each_bit(cross_term))
        mean_square = sum(outcomes.of_ones(cross_term, pair) for pair in product(range(32), repeat=2))
        assert mean == Fraction(31, 4)
        assert mean_square - mean**2 == variance


def test_biryukov_3_fails_the_word_probe_in_its_or():
    trace = assert_leaks("biryukov.subtract(x, y)", OR_00, probe="word")
    assert trace.given(x=0, y=0).of_value(trace.first(OR_00), 0) == Fraction(48, 256)
    assert trace.given(x=15, y=0).of_value(trace.first(OR_00), 0) == Fraction(81, 256)
    assert_proved("biryukov.subtract(x, y)")
    assert_proved("~biryukov.add(~x, y)", probe="word")


def test_biryukov_2_gives_p_and_h_one_mask():
    trace = assert_leaks("biryukov.add_as_printed(x, y)", AND_00)
    same, different = trace.given(x=0, y=0), trace.given(x=5, y=0)
    (line_11,) = (step for step in trace.at(AND_00, "and") if different.of_value(step, 0) == 1)
    assert [same.of_value(line_11, value) for value in range(16)] == [Fraction(1, 16)] * 16


def test_jungk_13_inherits_that_flaw():
    assert_leaks(JUNGK_13_AS_PRINTED, AND_00)
    assert_proved(JUNGK_13)


def test_the_radix_adder_needs_a_second_sharing_of_p_for_the_word_probe():
    text = (STANDARD_LIBRARY / "radix.duo").read_text()
    Path("short.duo").write_text(text.replace("select(p, twin.0, s), common", "select(p, p.0, s), select(p, p.1, s)"))
    assert_proved("short.limb_adder(x, y, 0, false)[0]", width=10, probe="bit")
    assert_leaks("short.limb_adder(x, y, 0, false)[0]", width=10, probe="word")
    assert_proved("radix.limb_adder(x, y, 0, false)[0]", width=10, probe="word")


# Compositions


@pytest.mark.parametrize(
    ("composition", "add", "line"),
    [
        ("({0}(x, y) ^ y) ^ (y << 1)", "jungk.add11", None),
        ("({0}(x, y) ^ y) ^ (y << 1)", "jungk.add11_rotated", None),
        ("{0}(x, y) ^ y", "jungk.add8", None),
        ("{0}({0}(x, y), y)", "jungk.add8", AND_XOR_FIRST),
    ],
)
def test_a_guard_bit_does_not_make_the_sum_independent_of_y(composition, add, line):
    expression = composition.format(add)
    assert_leaks(expression, line or f"return {expression}")
    assert_proved(expression, kind="fn")


@pytest.mark.parametrize("add", ["jungk.add11_repaired", "jungk.add11_fresh", "repaired.lean", "repaired.word_secure"])
def test_repaired_adders_chain(add):
    assert_proved(f"({add}(x, y) ^ y) ^ (y << 1)")
    assert_proved(f"{add}({add}(x, y), y)")


def test_jungk_11_returns_a_function_of_the_mask_of_y():
    expression = "(jungk.add11(x, y) ^ y) ^ (y << 1)"
    trace = Trace(build(expression))
    outcomes = trace.given(x=0, y=0)
    assert [1, 1, 1] in [outcomes.of_each_bit(step)[1:4] for step in trace.at(f"return {expression}", "xor")]


@pytest.mark.parametrize(
    "operation", ["biryukov.add(x, y)", "biryukov.subtract(x, y)", JUNGK_13, "bitsliced.add(x, y)"]
)
def test_a_result_under_the_mask_of_y_is_unmasked_by_y(operation):
    expression = f"{operation} ^ y"
    trace = assert_leaks(expression, f"return {expression}")
    outcomes, secret = trace.given(x=9, y=3), evaluate(expression, 9, 3)
    assert 1 in [outcomes.of_value(step, secret) for step in trace.at(f"return {expression}", "xor")]
    assert_proved(expression, kind="fn")


@pytest.mark.parametrize("add", ["biryukov.add", "bitsliced.add"])
def test_swapping_the_operands_repairs_that(add):
    assert_proved(f"{add}(y, x) ^ y")


def test_the_bitsliced_sum_and_carry_share_a_mask():
    assert_leaks("bitsliced.sum_xor_carry(x, y, z)", "return sum ^ carry")
    assert_proved("bitsliced.sum_xor_carry(x, y, z)", kind="fn")


@pytest.mark.parametrize("add", ADDERS)
def test_doubling_one_sharing_leaks(add):
    assert_leaks(f"{add}(x, x)")
    assert_proved(f"{add}(x, x)", kind="fn")


def test_the_shares_of_all_ones_have_no_bit_in_common():
    trace = assert_leaks("repaired.lean(x, x)", AND_10)
    assert trace.given(x=15).of_value(trace.first(AND_10), 0) == 1
    assert trace.given(x=0).of_value(trace.first(AND_10), 0) == Fraction(1, 16)


@pytest.mark.parametrize("add", [*KOGGE_STONE, "repaired.word_secure", "bitsliced.add"])
def test_a_public_operand_needs_a_mask(add):
    assert_leaks(f"{add}(x, shares(uN(5), uN(0)))")
    assert_proved(f"{add}(x, mask(uN(5)))")


def test_gao_refreshes_enough_for_a_public_operand():
    assert_proved("gao.add(x, shares(uN(5), uN(0)))")


@pytest.mark.parametrize("add", ["repaired.lean", "repaired.word_secure", "repaired.carry_save"])
def test_a_sum_that_keeps_the_mask_of_x_cannot_be_added_to_x(add):
    """The shortest form of ChaCha20's final addition."""
    assert_leaks(f"{add}({add}(x, y), x)", AND_10)
    assert_proved(f"{add}({add}(x, y), refresh(x))")


@pytest.mark.parametrize("example", sorted(ALGORITHMS.parent.glob("*.duo")), ids=lambda path: path.stem)
def test_verify_catches_each_printed_example(example, capsys):
    options = re.search(r"# duomask verify \S+ (.*)", example.read_text())[1].split()
    assert main(["verify", str(example), *options]) == 1
    assert "leak on channel 'value'" in capsys.readouterr().out
