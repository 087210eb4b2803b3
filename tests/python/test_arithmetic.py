"""Arithmetic sharings: the type, its conversions, and what the verifier makes of them."""

import pytest
from running import Program, flatten

from duomask import DuomaskError, Options, compile_file, interpret, verify_assembly
from duomask.proof.words import Words

SOURCE = """
    const N = 32
    outline fn twice(a: arithW) -> arithW { return a + a }
    export fn there(out z: [arithN; 2], x: uN, a: arithN, public p: uN) { z = [arith(x) - a + 1, p - twice(a)] }
    export fn back(out z: uN, public out shown: uN, independent a: [arithN; 3]) {
        sum = a[0]
        loop i in 1..3 { sum += refresh(a[i]) }
        z, shown = uN(a[1]), reveal(sum)
    }
"""


@pytest.mark.parametrize(
    ("target", "width"),
    [
        ("cortex-m4", 12),
        ("rv32i", 5),
        ("rv32i-ise", 32),
        ("rv32i-ise", 9),
        ("c", 1),
        pytest.param("cortex-m4", 32, marks=pytest.mark.slow),
    ],
)
def test_conversions_and_sums(source, target, width):
    path, ones, defines = source(SOURCE), (1 << width) - 1, {"N": width}
    program = Program(compile_file(path, Options(target), defines=defines), target)
    for x, a, p in [(0, ones, 1), (0x89ABCDEF & ones, 0x7654321F & ones, 0xF0E1D2C3 & ones)]:
        for name, inputs, expected in [
            ("there", (x, a, p), [[x - a + 1 & ones, p - 2 * a & ones]]),
            ("back", ([x, a, p],), [[a], [x + a + p & ones]]),
        ]:
            assert program.call(name, *inputs) == expected
            assert (
                list(map(flatten, interpret(path, name, *inputs, options=Options(target), defines=defines))) == expected
            )


@pytest.mark.parametrize("leak", ["x.0 - x.1", "x.0 ^ x.1"])
def test_shares_that_meet_are_caught(source, leak):
    path = source(f"""gadget g(x: arith4) -> arith4 {{ t = {leak}; return arith_shares(x.0 + t, x.1 + t) }}
        export fn f(independent x: arith4) -> arith4 {{ return g(x) }}""")
    assert compile_file(path, Options("cortex-m4", "value"), allow_leaks=True).report.verdict == "leak"


def test_the_verifier_knows_which_kind_a_parameter_is(source, tmp_path):
    path = source("export fn f(independent x: arith3, independent y: arith3) -> arith3 { return x - y }")
    code = compile_file(path, Options("rv32i")).code
    for old, new in [("", ""), ("result: arith3", "result: u3"), ("x: arith3", "x: u3"), ("independent ", "")]:
        (tmp_path / "f.S").write_text(code.replace(old, new))
        assert (verify_assembly(tmp_path / "f.S").verdict == "proved") == (old == "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("export fn f(a: arith8) -> arith8 { return a ^ a }", "does not apply to an arithmetic sharing"),
        ("export fn f(a: arith8, x: u8) -> arith8 { return a + x }", "expected an arith8, found a secret u8"),
        ("export fn f(a: arith8) -> u8 { return a }", "convert it"),
        ("export fn f(a: arith33) { }", "at most 32 bits"),
        ("export fn f(x: u40) -> u40 { return u40(arith(x)) }", "at most 32 bits"),
        ("export fn f(public a: arith8) { }", "cannot be public"),
        ("fn g(public p) { }\nexport fn f(a: arith8) { g(a + 1) }", "must be public"),
        ("export fn f(x: u8, out z: u8) { z = x; loop i in 0..3 { } while x }", "'while' takes a public word"),
    ],
)
def test_misuse_is_explained(source, text, message):
    with pytest.raises(DuomaskError, match=message):
        compile_file(source(text), Options("c"))


A, B, C = 0x89AB_CDEF, 0x7654_F21F, 0xF0E1_D2C3
SUMS = {  # the function, its inputs, and its result
    "returned": ("(a: uW, b: uW) -> arithW { return arith(a) + arith(b) }", (A, B), A + B),
    "revealed": (
        "(a: uW, b: uW, public p: uW, public out z: uW) { z = reveal(arith(a + b + p) - arith(a ^ b)) }",
        (A, B, C),
        A + B + C - (A ^ B),
    ),
    "in a loop": (
        "(w: [uW; 3]) -> arithW { s = arith(w[0]); loop i in 1..3 { s -= arith(w[i]) }; return s }",
        ([A, B, C],),
        A - B - C,
    ),
    "converted": ("(a: uW, b: arithW) -> uW { return uW(7 - arith(a) - b) }", (A, B), 7 - A - B),
    "of public values": (
        "(public p: uW, public q: uW) -> uW { return uW(arith(mask(p)) + arith(mask(q))) }",
        (A, B),
        A + B,
    ),
}


@pytest.mark.parametrize(
    ("name", "width", "target", "probe"),
    [
        ("returned", 32, "cortex-m4", "word"),
        ("revealed", 8, "c", "bit"),
        ("in a loop", 17, "rv32i", "bit"),
        ("in a loop", 23, "rv32i-ise", "word"),
        ("converted", 5, "rv32i", "word"),
        ("of public values", 6, "cortex-m4", "bit"),
        pytest.param("converted", 32, "cortex-m4", "word", marks=pytest.mark.slow),
    ],
)
def test_sums_are_proved(source, name, width, target, probe):
    (function, inputs, result), modulus = SUMS[name], 1 << width
    generated = compile_file(source(f"const W = {width}\nexport fn f{function}"), Options(target, probe=probe))
    inputs = [[n % modulus for n in x] if isinstance(x, list) else x % modulus for x in inputs]
    assert Program(generated, target).call("f", *inputs) == [[result % modulus]]


def test_revealing_the_shares_of_different_secrets_blames_the_gadget(source):
    path = source("""gadget g(a: arith8, b: arith8) -> arith8 { return arith_shares(a.0, b.1) }
        export fn f(a: arith8, b: arith8, public out z: u8) { z = reveal(g(a, b)) }""")
    with pytest.raises(DuomaskError, match=r"(?s)a revealed word depends on masks.*help: a gadget"):
        compile_file(path, Options("c"))


RELATED = """
    gadget negated(x: arithN) -> arithN { return arith_shares(x.1, x.0) }
    gadget doubled(x: arithN) -> arithN { return x + x }
    export fn f(independent x: arithW, independent y: arithW) -> arithW { return %s }
"""


@pytest.mark.parametrize(
    ("expression", "result", "refreshes", "width", "target"),
    [
        ("x + y - (7 - y)", A + 2 * B - 7, 0, 9, "cortex-m4"),
        ("x - negated(x)", 2 * A, 1, 32, "cortex-m4"),
        ("x - negated(x)", 2 * A, 1, 5, "rv32i-ise"),
        ("(x + y) - x", B, 1, 8, "rv32i"),
        ("doubled(x) + y", 2 * A + B, 1, 6, "cortex-m4"),
    ],
)
def test_sharings_are_refreshed_where_their_masks_are_related(source, expression, result, refreshes, width, target):
    modulus = 1 << width
    generated = compile_file(source(f"const W = {width}\n{RELATED % expression}"), Options(target))
    assert Program(generated, target).call("f", A % modulus, B % modulus) == [[result % modulus]]
    if target != "rv32i-ise":  # which draws its own masks
        assert generated.report.functions[0].signature.random_words == 1 + refreshes


@pytest.mark.parametrize(
    ("target", "width"), [("cortex-m4", 32), ("cortex-m0plus", 4), ("rv32i", 13), ("rv32i-ise", 32)]
)
def test_a_loop_that_carries_a_sharing_is_proved_once(source, monkeypatch, target, width):
    additions = []
    add = Words.add
    monkeypatch.setattr(Words, "add", lambda *operands: additions.append(0) or add(*operands))

    def work(terms):
        additions.clear()
        path = source(f"""export fn f(w: [u{width}; {terms}]) -> arith{width} {{
            s = arith(w[0]); loop i in 1..{terms} {{ s = 1 + s - arith(w[i]) }}; return s }}""")
        program = Program(compile_file(path, Options(target)), target)
        assert program.call("f", list(range(terms))) == [[(terms - 1 - sum(range(terms))) % (1 << width)]]
        return len(additions)

    assert work(80) < 2 * work(8)  # the longer one has a window for interrupts, which adds a little
