"""`steady`: work on masks that recur is done once, and nothing else changes."""

import random

import pytest
from running import Program, flatten

from duomask import DuomaskError, Options, compile_file, interpret
from duomask.errors import InternalError
from duomask.masking import recurrence

ROUNDS = """
import gates
const STEADY = 1
outline fn round(inout x: [u32; 4], k: u32) {
    y = [x[i] ^ ror(x[i + 1 & 3], 7) ^ (x[i + 2 & 3] & x[i + 3 & 3]) for i in 0..4]
    x = gates.under(x, [y[0] ^ k] ++ y[1..4])
}
export fn f(public out z: [u32; 4], public input: [u32; 4], independent keys: [u32; 20] under 1 masks) {
    buffer x: [u32; 4]
    x = mask(input)
    if STEADY { x = steady(x ++ [keys[0]])[0..4] }
    loop i in 0..20 { round(x, keys[i]) }
    z = reveal(x)
}
"""


def rounds(x, keys):
    for key in keys:
        x = [x[i] ^ (x[i - 3] >> 7 | x[i - 3] << 25) % 2**32 ^ x[i - 2] & x[i - 1] ^ key * (i == 0) for i in range(4)]
    return x


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m0plus", "rv32i", "rv32e", "rv32i-ise", "c"])
def test_the_result_is_the_same_and_comes_sooner(source, target):
    block, keys = [3, 1 << 31, 0xDEADBEEF, 0], [0x9E3779B9 * i % 2**32 for i in range(20)]
    plain, hoisted = (compile_file(source(ROUNDS), Options(target), defines={"STEADY": n}) for n in (0, 1))
    for generated in plain, hoisted:
        assert Program(generated, target).call("f", block, keys) == [rounds(block, keys)]
    assert plain.random_words == hoisted.random_words
    if target != "c":
        assert hoisted.report.verdict == "proved"
        assert hoisted.report.functions[0].cycles < plain.report.functions[0].cycles


def test_masks_that_change_but_stay_equal_are_stored_once(source):
    text = """
    import gates
    const STEADY = 1
    outline fn mix(inout x: [u32; 16], y: [u32; 16]) { x = ror(x ^ y, 3) }
    export fn f(public out z: [u32; 16], independent a: [u32; 16], independent b: [u32; 16]) {
        buffer x: [u32; 16]
        buffer y: [u32; 16]
        masks = mask([u32(0); 4])
        if STEADY { masks = steady(masks) }
        x, y = gates.under(masks[0..2], a), gates.under(masks[2..4], b)
        loop i in 0..10 { mix(x, y) }
        z = reveal(x)
    }
    """
    plain, merged = (compile_file(source(text), Options("rv32i", "value"), defines={"STEADY": n}) for n in (0, 1))
    before, after = (generated.report.functions[0].executed for generated in (plain, merged))
    assert after["memory"] < 0.65 * before["memory"] and after["logic"] < 0.65 * before["logic"]


def random_source(seed):
    """Rounds in loops and calls, which keep, change, lend and renew the masks of a state in memory."""
    draw = random.Random(seed)

    def word(counter):
        x, y = (f"{draw.choice(['x', 'x', 'm', 'k'])}[{draw.choice([*'0123', counter + ' & 3'])}]" for _ in range(2))
        forms = ["{x}", "{x} ^ ror({y}, 5)", "{x} ^ {y} << 3", "{x} ^ ({y} & 0xff00ff)", "~{x}", "ror({x}, {n} & 7)"]
        return draw.choice([*forms, "{x} ^ {n}", "refresh({x})"]).format(x=x, y=y, n=counter)

    def statement(counter, depth, calls):
        index, kind = draw.choice([*"0123", counter + " & 3"]), draw.random()
        if kind < 0.2 and depth:
            inner = f"i{depth}"
            return f"loop {inner} in 0..{draw.randint(2, 4)} {{ {body(inner, depth - 1, calls)} }}"
        if kind < 0.4 and calls:
            return f"{draw.choice(calls)}(x, m, k, {counter})"
        if kind < 0.5:
            return draw.choice(["m = steady(m)", "m = steady(refresh(m))", "m = steady(m ++ k)[0..4]", "x = steady(x)"])
        if kind < 0.9:
            return f"x[{index}] = gates.change_mask(m[{draw.choice([index, '0'])}], {word(counter)})"
        return f"x[{index}] = {word(counter)}"

    def body(counter, depth, calls):
        return "; ".join(statement(counter, depth, calls) for _ in range(draw.randint(1, 4)))

    head = "(inout x: [u32; 4], inout m: [u32; 4], k: [u32; 4], n: u32)"
    exports = [
        f"""export fn {name}(independent inout x: [u32; 4], independent k: [u32; 4] under 2 masks) {{
            buffer m: [u32; 4]
            m = steady(mask([u32(0); 4]) ++ k)[0..4]
            x = gates.under(m, x)
            loop i in 0..3 {{ {body("i", 2, ["g", "h"])} }}
        }}"""
        for name in ("first", "second")
    ]
    outlined = [f"outline fn g{head} {{ {body('n', 1, [])} }}", f"outline fn h{head} {{ {body('n', 1, ['g'])} }}"]
    return "\n".join(["import gates", *outlined, *exports])


def check_random_source(source, seed):
    target = ("cortex-m4", "rv32i", "cortex-m0plus")[seed % 3]
    path, draw = source(random_source(seed)), random.Random(seed)
    program = Program(compile_file(path, Options(target, "value", "bit", interrupts="open"), allow_leaks=True), target)
    for name in "first", "second":
        x, k = ([draw.getrandbits(32) for _ in range(4)] for _ in range(2))
        assert program.call(name, x, k) == [flatten(interpret(path, name, x, k))]


@pytest.mark.parametrize("seed", [pytest.param(n, marks=pytest.mark.slow if n >= 9 else ()) for n in range(150)])
def test_random_rounds_compute_what_they_say(source, seed):
    check_random_source(source, seed)


def test_the_random_rounds_catch_a_table_that_is_out_of_date(source, monkeypatch):
    def term(walk, value):
        held = walk.content(value)
        return held if isinstance(held, int) else held[0].term

    monkeypatch.setattr(recurrence._TermWalk, "_term", term)
    with pytest.raises((InternalError, AssertionError)):
        for seed in range(20):
            check_random_source(source, seed)


def test_a_loop_that_may_end_early_keeps_its_meaning(source):
    path = source("""
        export fn f(independent inout x: u32, public n: u32) {
            y, left = steady(x), n
            loop i in 0..4 { y = ror(y, 1); left >>= 1 } while left
            x = y
        }
    """)
    program = Program(compile_file(path, Options("rv32i"), allow_leaks=True), "rv32i")
    assert [program.call("f", 16, n) for n in (1, 2, 255)] == [[[8]], [[4]], [[1]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("export fn f(public x: u32) -> u32 { return mask(steady(x)) }", "steady takes a secret word"),
        ("gadget g(x) { return steady(x) }\nexport fn f(x: u32) -> u32 { return g(x) }", "belongs in a function"),
    ],
)
def test_misuse_is_refused(source, text, message):
    with pytest.raises(DuomaskError, match=message):
        compile_file(source(text), Options("c"))
