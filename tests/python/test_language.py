"""The language: what it computes, and what it says of bad programs."""

import cProfile
import re

import pytest

from duomask import DuomaskError, Options, compile_file, interpret
from duomask.lang.runtime import Runtime

C = Options("c")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("x + y", 0x03B),
        ("y - x", 0x0D5),
        ("x ^ y & 0xf0", 0xF33),
        ("x | y << 4 + 4", 0xFB3),
        ("~x", 0x04C),
        ("-y", 0xF78),
        ("rol(x, 4)", 0xB3F),
        ("ror(x, 16)", 0x3FB),
        ("x >> 12", 0),
        ("u12(u4(x))", 3),
        ("u12(u40(x) << 30 >> 30)", 0x3B3),
        ("u12(limbs(u40(x) << 28)[1])", 0xFB),
        ("u12(from_limbs([u32(x), u8(y)]) >> 30)", 0x220),
        ("([x, y] ++ [x] ^ [1, 2, 3])[1] if false else (([x, y] ++ [x]) ^ [1, 2, 3])[2]", 0xFB0),
        ("[x << i for i in 0..4][1..3][1]", 0xECC),
        ("x if 7 / 2 == 3 and not 7 % 2 == 0 else y", 0xFB3),
        ("u12(gf_mul(u32(x) ^ 0xfe4, u32(y) ^ 0x0b))", 0x0C1),
        ("mask(u12(5) * 3)", 15),
    ],
)
def test_expressions(source, expression, expected):
    path = source(f"export fn f(x: u12, y: u12) -> u12 {{ return {expression} }}")
    assert interpret(path, "f", 0xFB3, 0x088) == [expected]


def test_field_operations_match_fips_197(source):
    path = source("""export fn f(x: u32, y: u32, out z: [u32; 2]) {
        z = [gf_mul(x, y), gf_affine(x, [0x1f, 0x3e, 0x7c, 0xf8, 0xf1, 0xe3, 0xc7, 0x8f]) ^ 0x63636363]
    }""")
    # {57}{83} = {c1}, {57}{13} = {fe}, and {ca} is the inverse of {53}, whose S-box entry is {ed}.
    product, image = interpret(path, "f", 0x00CA5757, 0x00531383)[0]
    assert (product, image >> 16) == (0x0001FEC1, 0x63ED)


def test_imports_defines_and_references(source):
    source("const STEP = 3\nfn bump(inout v: [uN; n]) { for i in 0..n { v[i] += STEP } }", "common/tools.duo")
    path = source("""
        import "common/tools.duo" as tools
        export const TIMES = 2
        export fn f(inout a: [u8; 3]) {
            copy = a
            loop i in 0..TIMES { tools.bump(copy[1..3]) }
            tools.bump(a)
            a[2] = copy[2]
        }""")
    assert interpret(path, "f", [1, 2, 3]) == [[4, 5, 9]]
    assert interpret(path, "f", [1, 2, 3], defines={"TIMES": 5}) == [[4, 5, 18]]
    assert "#define TIMES 5\n" in compile_file(path, C, defines={"TIMES": 5}).header


def body(text):
    return f"export fn f(x: u32, public p: u32, k: [u32; 4], out z: u32) {{ {text} }}"


# A program, what the caret points at, and part of the message.
BAD = [
    (body("z = x +"), "}", "unexpected '}'"),
    (body("z = x $ 1"), "$", "unexpected character"),
    ("exprot fn f() { }", "exprot", "did you mean 'export'?"),
    (body("z = rorr(x, 1)"), "rorr", "did you mean 'ror'?"),
    (body("z = x ^ u8(x)"), "^ u8", "expected a u32, found a u8"),
    (body("z = x ^ 0x100000000"), "^ 0x", "does not fit in u32"),
    (body("z = p"), "z = p", "write mask(...)"),
    ("export fn f(x: u8, public out z: u8) { z = x }", "z = x", "write reveal(...)"),
    (body("z = k[x]"), "k[x]", "an index cannot be secret"),
    (body("z = k[p]"), "k[p]", "cannot depend on an input"),
    (body("z = x << p"), "<< p", "cannot depend on an input"),
    (body("z = k[4]"), "k[4]", "outside an array of 4"),
    (body("loop i in 0..4 { z = k[i + 1] }"), "k[i + 1]", "reaches 4, but must stay below 4"),
    (body("loop i in 0..4 { z = k[i - 1] }"), "k[i - 1]", "must stay below 4"),
    (body("v = [x, x]; loop i in 0..2 { z = v[i] }"), "v[i]", "keep it in a 'buffer'"),
    (body("t = p; loop i in 0..2 { t ^= x }; z = t"), "loop", "changes 't' from a public u32 to a secret u32"),
    (body("if x { z = x }"), "x { z", "a branch on a secret"),
    (body("z = x.0"), "x.0", "belongs in a gadget"),
    (body("z = x * x"), "* x", "does not apply"),
    (body("buffer b: [u32; 2]; z = b[1]"), "b[1]", "read before it is written"),
    (body("y = x"), "export", "does not write all of 'z'"),
    (body("z = ror(x)"), "ror", "wrong number of arguments"),
    (body('assert 1 > 2, "too small"'), "assert", "too small"),
    (body("z = u5000(x)"), "u5000", "widths run from 1 to 4096"),
    ("gadget g(a) { return a & a }\n" + body("z = g(x)"), "& a", "name the shares"),
    ("gadget g(a) { return a.0 }\n" + body("z = g(x)"), "gadget", "must return only secrets"),
    ("gadget g(a) { return shares(a.0, 0) }\n" + body("z = g(x)"), "g(x)", "depends on masks"),
    ("fn g(a) { return g(a) }\n" + body("z = g(x)"), "g(a) }", "nest more than 64 deep"),
    ("const A = B\nconst B = A\n" + body("z = x ^ A"), "A", "depends on itself"),
    ("import radx", "import", "did you mean 'radix'?"),
    ("import main", "import", "import cycle: main.duo -> main.duo"),
    ("fn g() { }\nfn g() { }", "fn", "declared twice"),
    ("export fn f(x) { }", "x", "needs a type"),
    ("export fn f(random: u8) { }", "export", "appears twice"),
    ("export fn int(x: u8) { }", "export", "taken in C"),
    ("export fn f(out z: [u8; 99999]) { }", "[u8", "more than 16384 words"),
    (body("z = " + "~" * 500 + "x"), "~", "nested more than 400 deep"),
    (body("z = x; loop i in 0..60000 { loop j in 0..60000 { z = z } }"), "export", "runs more than"),
]


@pytest.mark.parametrize(("text", "culprit", "message"), BAD, ids=[case[2] for case in BAD])
def test_errors_name_the_place_and_the_cause(source, text, culprit, message):
    path = source(text)
    with pytest.raises(DuomaskError) as caught:
        compile_file(path, C)
    heading, line, caret, *_ = str(caught.value).split("\n")
    assert message in str(caught.value)
    assert re.match(rf"{re.escape(str(path))}:\d+:\d+: error: ", heading)
    assert line[caret.index("^") :].startswith(culprit)


def test_errors_show_their_callers(source):
    path = source("fn g(a) {\n    return a ^ u8(a)\n}\n" + body("z = g(x)"))
    with pytest.raises(DuomaskError, match=r"(?s)main.duo:2:14: .*called from .*main.duo:4:"):
        compile_file(path, C)


PLAIN = "# a comment\nexport fn f(x: u8, y: u8) -> u8 {\n    t = (x &\n        y)\n    return t\n}\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r\n").encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("    ", "\t").rstrip().encode(),
        PLAIN.replace("a comment", "größe ⊕").encode(),
        PLAIN.replace("a comment", "größe").encode("latin-1"),
    ],
)
def test_how_a_file_was_saved_does_not_matter(source, text):
    options = Options("cortex-m4")
    assert compile_file(source(text, "a b/main.duo"), options).code == compile_file(source(PLAIN), options).code


@pytest.mark.parametrize(
    ("text", "message"),
    [("#" * (2**20 + 1), "larger than the limit"), (body("for i in 0..9999 { for j in 0..9999 { z = x } }"), "steps")],
    ids=["file size", "unrolling"],
)
def test_a_program_past_a_limit_is_refused(source, text, message):
    with pytest.raises(DuomaskError, match=message):
        compile_file(source(text), C)


@pytest.mark.parametrize(
    "text",
    [
        "for i in 0..2000 { a = k ^ k }",
        "y = u4096(p); for i in 0..100 { y = y + y }",
        "a = [0; 60000] + 1",
        "a = [0; 60000]; for i in 0..500 { a[i] = 1 }",
        "a = [[0; 60000]; 60000]",
        "a = [x]; for i in 0..64 { a = [a, a] }",
        "a = [x, x]; for i in 0..64 { a[i % 2] = a }",
        "a = [0; 4096]; a[0] = [0; 4096]; for i in 0..12 { a[1 << i..2 << i] = a[0..1 << i] }",
    ],
)
def test_a_few_nodes_that_are_much_work_count_towards_the_limit(source, monkeypatch, text):
    monkeypatch.setattr(Runtime, "max_steps", 50_000)
    with pytest.raises(DuomaskError, match="steps"):
        compile_file(source(body(text)), C)


@pytest.mark.slow
def test_ten_times_the_program_is_about_ten_times_the_work(source):
    """In Python calls, which do not depend on the machine's load."""

    step = "y ^= x & rol(y, 1); x = rol(x, 3) ^ y"

    def calls(count):
        path = source(f"export fn f(inout x: u32, inout y: u32) {{ for i in 0..{count} {{ {step} }} }}")
        with cProfile.Profile() as profile:
            compile_file(path, Options("cortex-m4"))
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(400) < 15 * calls(40)


def test_file_names_stay_text(source):
    generated = compile_file(source(PLAIN, "a*\n#error é.duo"), Options("rv32i"))
    plain = compile_file(source(PLAIN, "plain.duo"), Options("rv32i"))
    text = generated.code + generated.header
    assert text.count("#error") == (plain.code + plain.header).count("#error") and text.isascii()
