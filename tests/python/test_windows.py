"""Long functions of every shape let interrupts in often enough, at little cost, and still compute the same."""

import random
from unittest import mock

import pytest
from running import Program, flatten

from duomask import Options, compile_file, interpret
from duomask.backend.windows import Windows
from duomask.backend.windows.code import WindowWriter
from duomask.backend.windows.placement import Outline, Point, Price, Repeated, WindowSite, place
from duomask.machine.options import MIN_WAIT

RISK = 150
CORES = ["cortex-m4", "rv32i", "rv32i-ise"]
MIX = "fn mix(a, b) { return b, a ^ rol(b, 5) }\n"
STIR = "outline fn stir(a, b) { for k in 0..3 { a, b = mix(a, b) }; return a, b }\n"
SHAPES = {
    "straight": "for k in 0..130 { s[k % 8] ^= ror(s[(k + 3) % 8], k % 31 + 1) }",
    "short loop": "a, b = s[0..2]; loop i in 0..101 { a, b = mix(a, b) }; s[0..2] = [a, b]",
    "nested loops": "loop i in 0..3 { loop j in 0..29 { s[i], s[4 + (j & 3)] = mix(s[i], s[4 + (j & 3)]) } }",
    "short inner loop": "loop i in 0..23 { loop j in 0..2 { s[j], s[2] = mix(s[j], s[2]) } }",
    "early exit": """a, b = s[0..2]
        loop i in 0..300 { a, b = mix(a, b) } while 77 - i
        s[0..2] = [a, b]""",
    "a run of calls": "a, b = s[0..2]; for k in 0..24 { a, b = stir(a, b) }; s[0..2] = [a, b]",
    "shares kept across a long call": """c, d = refresh(s[6..8])
        a, b = churn(s[0], s[1])
        a, b = churn(a ^ c, b)
        s[0..4] = [a, b, c, d]""",
    "a large frame": """buffer b: [u32; 1200]
        loop i in 0..40 { b[30 * i + 29] = refresh(s[i & 7]) }
        loop i in 0..8 { s[i] = b[1199 - 30 * i] }""",
}
CHURN = "outline fn churn(a, b) { loop i in 0..14 { a, b = stir(a, b) }; return a, b }\n"


def function(body, name="f"):
    return f"export fn {name}(independent inout s: [u32; 8]) {{\n{body}\n}}\n"


def compiled(source, text, options):
    """The report of each function, whose results have been checked."""
    path = source(MIX + STIR + CHURN + text)
    generated = compile_file(path, options)
    program, words = Program(generated, options.target), [random.Random(n).getrandbits(32) for n in range(8)]
    for report in generated.report.functions:
        name = report.signature.name
        assert program.call(name, words) == list(map(flatten, interpret(path, name, words, options=options)))
    return generated.report.functions


@pytest.mark.parametrize(
    ("shape", "target"),
    [  # the quick tests give each shape one core
        pytest.param(shape, target, marks=[pytest.mark.slow] * (target != CORES[number % len(CORES)]))
        for number, shape in enumerate(SHAPES)
        for target in CORES
    ],
)
def test_the_wait_is_within_the_shortest_limit(source, shape, target):
    (report,) = compiled(source, function(SHAPES[shape]), Options(target, interrupts=MIN_WAIT))
    assert report.longest_wait <= MIN_WAIT < report.cycles


@pytest.mark.parametrize(
    ("target", "leakage", "limit"),
    [
        ("cortex-m4", "value", 400),
        ("cortex-m4", "register", 333),
        ("rv32i-zbb", "value", 600),
        ("rv32i", "register", 400),
    ],
)
def test_other_levels_and_limits(source, target, leakage, limit):
    body = SHAPES["shares kept across a long call"] + "\n" + SHAPES["nested loops"]
    (report,) = compiled(source, function(body), Options(target, leakage, interrupts=limit))
    assert limit * 0.7 < report.longest_wait <= limit


@pytest.mark.parametrize("target", CORES)
def test_a_routine_serves_callers_with_other_registers(source, target):
    text = function(SHAPES["shares kept across a long call"]) + function("s[0..2] = churn(s[0], s[1])", "g")
    assert all(report.longest_wait <= 300 for report in compiled(source, text, Options(target, interrupts=300)))


def count_windows(path, target, interrupts):
    generated = compile_file(path, Options(target, interrupts=interrupts))
    body = generated.code.partition("\nf:")[2]
    restores = body.count("msr primask" if target == "cortex-m4" else "csrs ")
    return max(0, restores - 1), generated.report.functions[0]


@pytest.mark.parametrize("target", ["cortex-m4", pytest.param("rv32i", marks=pytest.mark.slow)])
def test_only_a_function_that_is_too_long_gets_a_window(source, target):
    path = source(MIX + function(SHAPES["short inner loop"]))
    assert count_windows(path, target, "open")[0] == 0
    count, whole = count_windows(path, target, 100_000)
    assert count == 0
    assert count_windows(path, target, whole.longest_wait)[0] == 0
    count, report = count_windows(path, target, whole.longest_wait - 1)
    assert (
        count in (1, 2) and report.longest_wait < whole.longest_wait
    )  # two beside a loop may cost less than one in it


def test_a_wait_that_was_underestimated_is_placed_again(source, monkeypatch):
    monkeypatch.setattr(WindowWriter, "price", lambda *_: Price(1, 1, 10))
    with mock.patch.object(Windows, "tighten", autospec=True, side_effect=Windows.tighten) as tighten:
        (report,) = compiled(source, function(SHAPES["straight"]), Options("cortex-m4", interrupts=MIN_WAIT))
    assert report.longest_wait <= MIN_WAIT and 1 <= tighten.call_count <= 3


ROUNDS = """export fn f(independent inout s: [u32; 2], independent keys: [u32; 64]) {
    x, y = s
    loop i in 0..64 { x = (ror(x, 8) & y) ^ keys[i]; y = rol(y, 3) ^ x }
    s = [x, y]
}"""


@pytest.mark.parametrize(("target", "budget"), [("cortex-m4", 135), ("rv32i", 135), ("rv32i-ise", 136)])
def test_the_cycles_that_windows_cost(source, target, budget):
    path = source(ROUNDS)
    (_, without), (count, report) = (count_windows(path, target, limit) for limit in (100_000, 1000))
    assert count == 1 and report.cycles - without.cycles <= budget, (without.cycles, report.cycles)


def point(line, cycles):
    return Point(line, Price(cycles, 0, 0))


def exported(*parts):
    return Outline(list(parts), 100, True, False)


def test_two_cheap_windows_beat_a_dear_one():
    parts = [30, point(1, 5), 30, point(2, 20), 30, point(3, 5), 30]
    assert place({"f": exported(*parts, 20)}, RISK) == {"f": (WindowSite(3),)}
    assert place({"f": exported(40, *parts[:2], 5, *parts[2:], 40)}, RISK) == {"f": (WindowSite(1), WindowSite(3))}


def test_a_window_goes_in_the_routine_if_that_is_cheaper_than_at_its_calls():
    calls = [point(0, 20), 1, "g", point(1, 20), 1, "g", point(2, 20), 1, "g", point(3, 20)]
    routine = Outline([30, point(7, 5), 30], 100, False, False)
    assert place({"g": routine, "f": exported(*calls)}, RISK) == {"g": (WindowSite(7),), "f": ()}


def test_a_loop_that_may_end_early_opens_before_its_first_turns():
    def loop(may_end_early):
        return exported(Repeated(point(0, 10), 40, may_end_early, False, [10]))

    assert place({"f": loop(False)}, RISK) == {"f": (WindowSite(0, 8, skips_first=True),)}
    assert place({"f": loop(True)}, RISK) == {"f": (WindowSite(0, 8),)}


@pytest.mark.parametrize(("turns", "lines"), [(2, [1, 2]), (1000, [2])])
def test_a_wait_close_to_the_budget_is_risked_only_if_it_saves_much(turns, lines):
    loop = Repeated(point(0, 90), turns, False, False, [40, point(1, 6), 53, point(2, 5)])
    assert [site.line for site in place({"f": exported(loop)}, RISK)["f"]] == lines


def test_a_budget_that_cannot_be_kept():
    assert place({"f": exported(60, point(1, 50), 60)}, RISK) is None
