"""The check of results: what it catches, and when it is a proof."""

import json
import operator
import random
import re

import pytest

from duomask import DuomaskError, InternalError, Options, compile_file, generate_adder, verify_assembly
from duomask.cli import main
from duomask.lang import modules, wide
from duomask.lang.variants import variants_for
from duomask.results.bits import Formulas, value_at


@pytest.mark.parametrize("target", ["c", "cortex-m4", "rv32i-ise"])
@pytest.mark.parametrize("op", ["add", "sub"])
def test_adders_are_proved_to_add(target, op):
    generated = generate_adder(70, Options(target), op=op, name="f")
    assert generated.results["f"].verdict == "proved" and "result:  proved" in generated.header


@pytest.mark.parametrize("variant", variants_for(Options("c")))
def test_every_variant_is_checked_against_plain_arithmetic(variant):
    generated = generate_adder(8, Options("c"), op="sub", variant=variant, rolled=True, name="f", allow_leaks=True)
    assert generated.results["f"].verdict == ("tested" if variant == "csa-vartime" else "proved")


def test_what_is_too_large_to_prove_is_called_tested(source):
    path = source("export fn f(public inout x: u32) { loop i in 0..8 { x += ror(x, 13) } }")
    report = compile_file(path, Options("rv32i")).report
    assert "  result: tested (" in str(report) and report.as_json()["functions"][0]["result"]["verdict"] == "tested"


@pytest.mark.parametrize("target", ["c", "cortex-m4", "rv32i"])
def test_a_miscompilation_writes_nothing(source, tmp_path, monkeypatch, capsys, target):
    monkeypatch.setattr(wide, "_rotate", lambda code, width, limbs, right: [code.compute("ror", limbs[0], right ^ 1)])
    path = source("export fn f(inout x: u32) { x = ror(x, 8) }")
    assert main(["compile", str(path), "--target", target, "--allow-leaks", "-o", str(tmp_path / "out")]) == 3
    assert "the fault is the compiler's" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_wrong_adder_is_caught_although_its_source_agrees_with_it(monkeypatch):
    read = modules.read_text
    monkeypatch.setattr(modules, "read_text", lambda *a: read(*a).replace("N if carry_out else N - 1", "N - 2"))
    with pytest.raises(InternalError, match=r"z is 0x\w+ and should be"):
        generate_adder(6, Options("c"))


@pytest.mark.parametrize("target", ["c", "rv32i"])
def test_code_that_is_wrong_only_in_place_is_caught(source, monkeypatch, target):
    monkeypatch.setattr("duomask.masking.parameters_to_copy", lambda *arguments: set())
    path = source("export fn f(out z: [u8; 3], x: [u8; 3]) { loop i in 0..3 { z[i] = x[2 - i] } }")
    with pytest.raises(InternalError, match="x is the same memory as z"):
        compile_file(path, Options(target), allow_leaks=True)


def test_a_source_whose_result_depends_on_masks_is_the_users_fault(source, tmp_path):
    generated = compile_file(source("export fn f(inout x: u8) { x = ~x }"), Options("rv32i"))
    generated.write(tmp_path)
    bad = source("gadget g(a) { return shares(a.0, 0) }\nexport fn f(inout x: u8) { x = g(x) }", "bad.duo")
    with pytest.raises(DuomaskError, match="depends on masks") as caught:
        verify_assembly(tmp_path / "main.S", against=bad)
    assert caught.value.status == 2


@pytest.fixture
def edited(source, tmp_path):
    """Compiles a function for rv32i, edits it, and gives the arguments that verify it against its source."""

    def arguments(text, old="^$", new=""):
        path, options = source(text), Options("rv32i", interrupts="open")  # so that edits hit the function's own work
        code, count = re.subn(old, new, compile_file(path, options).code, count=1, flags=re.MULTILINE)
        assert count
        (tmp_path / "main.S").write_text(code)
        return ["verify", str(tmp_path / "main.S"), "--against", str(path), "--json"]

    return arguments


ONE_INPUT_IN_2_32 = """    lui t3, 0x12345
    xor t3, t3, {0}
    addi t4, t3, -1
    not t3, t3
    and t3, t3, t4
    srli t3, t3, 31
    xor {0}, {0}, t3
"""


@pytest.mark.parametrize(
    ("kind", "old", "new", "found"),
    [
        ("inout x: u32", r"(xori .*), 90", r"\1, 91", r"x is 0x5b and should be 0x5a, where x = 0x0"),
        ("public inout x: u8", r"^ +andi .*\n", "", "above the width of x"),
        ("public inout x: u32", r"^ +lw .*\(a0\).*\n", "", "x is"),
        ("public inout x: u32", r"(sw \w+), 0\(a0\)", r"\1, 4(a0)", "writes outside"),
        (
            "public inout x: u32",
            r"^ +xori (\w+), .*\n",
            lambda m: m[0] + ONE_INPUT_IN_2_32.format(m[1]),
            "x = 0x1234505a",
        ),
    ],
    ids=["constant", "upper bits", "garbage", "stray store", "one input"],
)
def test_a_slip_in_edited_assembly_is_wrong(edited, capsys, kind, old, new, found):
    assert main(edited(f"export fn f({kind}) {{ x ^= 90 }}", old, new)) == 3
    report = json.loads(capsys.readouterr().out)
    (function,) = report["functions"]
    assert report["verdict"] == function["verdict"] == function["result"]["verdict"] == "wrong"
    assert found in function["result"]["method"]


def test_verify_says_whether_it_checked_the_result(edited, capsys):
    arguments = edited("const K = 90\nexport fn f(inout x: u32) { x ^= K }")
    for given, status, verdict in [
        (arguments, 0, "proved"),
        ([*arguments, "-DK=3"], 3, "wrong"),
        ([*arguments[:2], "--json"], 0, "not checked"),
    ]:
        assert main(given) == status
        assert json.loads(capsys.readouterr().out)["functions"][0]["result"]["verdict"] == verdict


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("export fn f(public inout x: u32) { }", "but .* has f.public"),
        ("export fn g() { }", "no exported function 'f'"),
    ],
)
def test_another_source_is_refused(edited, source, other, message):
    arguments = edited("export fn f(inout x: u32) { x ^= 90 }")
    with pytest.raises(DuomaskError, match=message):
        verify_assembly(arguments[1], against=source(other, "other.duo"))


@pytest.mark.parametrize("name", ["xor", "and_", "or_", "add", "sub"])
def test_bits_behave_as_ints(name):
    rng, apply, names = random.Random(0), getattr(operator, name), [[f"{v}{bit}" for bit in range(6)] for v in "xy"]
    formulas = Formulas([name for pair in zip(*names, strict=True) for name in pair], budget=10**9)
    symbols = list(map(formulas.variables, names))

    def mix(x, y, constant):
        return apply(apply(constant, ~x * 5 << 2), apply(y, constant) >> 1) & 0xFFFF

    for _ in range(40):
        numbers, constant = [rng.getrandbits(6) for _ in names], rng.randrange(-300, 300)
        example = {2 * bit + which for which, n in enumerate(numbers) for bit in range(6) if n >> bit & 1}
        assert value_at(example, mix(*symbols, constant)) == mix(*numbers, constant)
