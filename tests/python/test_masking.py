"""The compiler refreshes where it must, and only there."""

import pytest
from running import Program, flatten

from duomask import LeakError, Options, compile_file, interpret

HAZARDS = [
    "x + x",
    "x & x",
    "(x & y) ^ (x & y) ^ (x | y)",
    "(x + y) ^ y",
    "x & ror(x, 1)",
    "x + 5",
    "x + p",
    "(x << 4) + y",
]
HEAD = "export fn f(independent x: u8, independent y: u8, public p: u8) -> u8"


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i", "rv32i-ise"])
@pytest.mark.parametrize("probe", ["bit", "word"])
@pytest.mark.parametrize("expression", HAZARDS)
def test_hazards_come_out_safe(source, expression, probe, target):
    path = source(f"{HEAD} {{ return {expression} }}")
    generated = compile_file(path, Options(target, probe=probe))
    assert generated.report.verdict == "proved"
    assert Program(generated, target).call("f", 0xB7, 0x5E, 0xF1) == [flatten(interpret(path, "f", 0xB7, 0x5E, 0xF1))]


@pytest.mark.parametrize(
    ("body", "probe"),
    [
        ("radix.limb_adder(x, gates.and_keeping(x, y), 0, 0)[0]", "bit"),
        ("gates.and2(x, x)", "bit"),
        ("gates.and_under(x, y, y.1) ^ y", "bit"),
        ("gates.and2(x, ror(x, 1))", "word"),
        ("radix.limb_adder(x, shares(u4(5), 0), 0, 0)[0]", "bit"),
    ],
)
def test_hazards_leak_where_the_compiler_cannot_help(source, body, probe):
    """The control: inside one gadget nothing is refreshed."""
    path = source(f"""
        import gates
        import radix
        gadget g(x, y) {{ return {body} }}
        export fn f(independent x: u4, independent y: u4) -> u4 {{ return g(x, y) }}
    """)
    with pytest.raises(LeakError) as caught:
        compile_file(path, Options("cortex-m4", "value", probe))
    assert caught.value.report.verdict == "leak"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("export fn f(independent x: u32, independent y: u32) -> u32 { return x & y }", 0),
        ("export fn f(independent x: u32, independent y: u32) -> u32 { return (x + y) ^ y }", 0),
        ("export fn f(x: u32, y: u32) -> u32 { return x ^ y }", 1),
        ("export fn f(independent x: u32) -> u32 { return x + x }", 1),
        ("export fn f(independent x: u32, out z: [u32; 3]) { z = [x, x, x] }", 2),
        ("export fn f(inout k: [u32; 5]) { loop i in 0..5 { k[i] = refresh(k[i]) } }", 5),
        (
            """export fn f(independent inout b: [u32; 2], independent k: [u32; 27]) {
                y, x = b
                loop i in 0..27 { x = (ror(x, 8) + y) ^ k[i]; y = rol(y, 3) ^ x }
                b = [y, x]
            }""",
            0,
        ),
    ],
)
def test_random_words(source, text, words):
    assert compile_file(source(text), Options("cortex-m4", "value")).random_words == {"f": words}


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_a_hazard_in_a_later_iteration(source, target):
    """Only the third iteration adds a word to itself."""
    path = source("""export fn f(independent k: [u8; 4]) -> u8 {
        total = k[0]
        loop i in 0..4 { total = total ^ (k[i] + k[2]) }
        return total
    }""")
    generated = compile_file(path, Options(target))
    assert generated.report.verdict == "proved"
    assert Program(generated, target).call("f", [1, 2, 3, 4]) == [[1 ^ 4 ^ 5 ^ 6 ^ 7]]


def test_field_multiplier_gets_independent_masks(source):
    path = source("export fn f(independent x: u32) -> u32 { return gf_mul(x, x) }")
    generated = compile_file(path, Options("rv32i-ise"))
    assert "mask.b.remask" in compile_file(path, Options("rv32i-ise", core="scarv-ideal")).code
    assert generated.report.functions[0].signature.random_words == 1
    assert Program(generated, "rv32i-ise").call("f", 0x53) == [[0xB5]]
