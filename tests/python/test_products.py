"""Products of shares: the prover's rules against enumeration, and gadgets that multiply."""

import random
from itertools import combinations

import numpy as np
import pytest
from running import Program

from duomask import DuomaskError, Options, compile_file, interpret, verify_assembly
from duomask.machine.algebra import OPERATIONS
from duomask.machine.leakage import Probe
from duomask.machine.ports import JOINTLY
from duomask.proof import products
from duomask.proof.decide import Judge
from duomask.proof.space import Space
from duomask.proof.symbolic import run_meaning
from duomask.proof.words import Undecidable

M4 = Options("cortex-m4")
MODULUS = 4  # the low bits of a sum or a product follow from those of its operands, so they are hidden if it is
# One row for each value of the secrets x, y and z, and one column for each value of their masks.
X, Y, Z, M, N, K = (axis.reshape(MODULUS**3, -1) for axis in np.indices((MODULUS,) * 6))
ON_NUMBERS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


def random_words(seed):
    """Sums of products of three arithmetic sharings, as symbolic words and as numbers."""
    draw, judge = random.Random(seed), Judge(Space(), Probe.WORD)
    on, shares = judge.words, []
    for secret, mask in ((X, M), (Y, N), (Z, K)):
        fresh = on.fresh()
        shares += [(on.add(on.data(secret=True), fresh), secret + mask), (fresh, mask)]

    def apply(kind, a, b):
        return run_meaning(OPERATIONS[kind], on, (a[0], b[0]))[0], ON_NUMBERS[kind](a[1], b[1])

    total, made = draw.choice(shares[4:] + shares), []
    for a, b in draw.sample([(0, 2), (0, 3), (1, 2), (1, 3)], 4) + [(0, 0)] * (seed % 3 == 0):
        kind = "add" if a % 2 == b % 2 else "sub"
        if draw.random() < 0.1:
            a, b, kind = draw.randrange(6), draw.randrange(6), draw.choice(["add", "sub"])
        made.append(apply("mul", shares[a], shares[b]))
        made.append(total := apply(kind, draw.choice([total] * 9 + made), made[-1]))
    return judge, shares, made


def is_hidden(*numbers):
    joint = np.sort(sum(values % MODULUS * MODULUS**place for place, values in enumerate(numbers)), axis=1)
    return bool((joint == joint[0]).all())


def claims(seeds):
    """Whether each claim of the prover is true."""
    for judge, shares, made in map(random_words, seeds):
        space = judge.space
        for (a, first), (b, second) in combinations(shares + made, 2):
            if (a in space.opaque or b in space.opaque) and judge.may_meet(a, b, JOINTLY):
                yield "meeting", is_hidden(first, second)
        for word, values in made:
            if word in space.opaque and judge.is_safe(word):
                yield "value", is_hidden(values)
            if word in space.finished:
                _, mask = judge.words.as_masked_sum(word) or ((), None)
                rest = (values - next((numbers for share, numbers in shares if share == mask), 0)) % MODULUS
                yield "cancelling", bool((rest == rest[:, :1]).all())


def test_the_rules_agree_with_enumeration():
    found = list(claims(range(60)))
    assert set(found) == {("meeting", True), ("value", True), ("cancelling", True)}
    assert len(found) > 1000


def test_enumeration_catches_a_rule_that_overlooks_the_masks_in_a_product(monkeypatch):
    monkeypatch.setattr(products, "whole_atoms", lambda masks: masks & -masks)
    assert ("meeting", False) in claims(range(10))


def test_enumeration_catches_a_rule_that_overlooks_signs(monkeypatch):
    monkeypatch.setattr(products, "_MODULUS", 2)
    assert ("cancelling", False) in claims(range(60))


@pytest.mark.parametrize("kind", ["xor", "and", "shr", "mul"])
def test_nothing_but_a_sum_can_use_a_product(kind):
    on = Judge(Space(), Probe.WORD).words
    (product,) = run_meaning(OPERATIONS["mul"], on, (on.fresh(), on.data(secret=True)))
    with pytest.raises(Undecidable, match="before its masks have cancelled"):
        run_meaning(OPERATIONS[kind], on, (product, 3))


PRODUCT = """
    import arithmetic
    export fn f(inout z: [arith32; 2], {x}, independent y: [arith32; 2]) {{
        z = arithmetic.add_products(z, [x[0..2], x[1..3]], y)
    }}
"""


@pytest.mark.parametrize("x", ["x: [arith32; 3]", "public x: [u32; 3]"])
def test_a_matrix_times_a_vector(source, x):
    path, inputs = source(PRODUCT.format(x=x)), ([1, 2], [0x8765_4321, 7, 0xFFFF_FFFD], [0xFFFF_FFFF, 0x1_0001])
    (z0, z1), (x0, x1, x2), (y0, y1) = inputs
    expected = [[total % 2**32 for total in (z0 + x0 * y0 + x1 * y1, z1 + x1 * y0 + x2 * y1)]]
    generated = compile_file(path, M4)
    assert generated.report.verdict == "proved"
    assert Program(generated, "cortex-m4").call("f", *inputs) == interpret(path, "f", *inputs, options=M4) == expected


@pytest.mark.parametrize("rows", ["x[0..3], x[1..3]", "x[0..2], x[0..3]", "x[0..2], x[1..2]", "x[0..2]"])
def test_a_matrix_of_another_shape_is_refused(source, rows):
    text = PRODUCT.format(x="x: [arith32; 3]").replace("x[0..2], x[1..3]", rows)
    with pytest.raises(DuomaskError, match="a row for each sum"):
        compile_file(source(text), M4)


@pytest.mark.parametrize("target", ["cortex-m0plus", "rv32i", "c"])
def test_a_target_without_a_multiplier_says_so(source, target):
    with pytest.raises(DuomaskError, match="no multiplier for shares"):
        compile_file(source(PRODUCT.format(x="public x: [u32; 3]")), Options(target))


GADGET = """
    gadget g(z: arith32, x: arith32, y: arith32) -> arith32 {{ return arith_shares({}, z.1) }}
    export fn f(independent inout z: arith32, independent x: arith32, independent y: arith32) {{ z = g(z, x, y) }}
"""


@pytest.mark.parametrize(
    "first",
    [
        "z.0 + (x.0 * y.0 - x.0 * y.1 + x.1 * y.1 - x.1 * y.0)",  # nothing hides the partial sums
        "z.0 + x.0 * x.0 - x.0 * x.1 + x.1 * x.1 - x.1 * x.0",  # both shares enter the multiplier
        "z.0 + x.0 * y.0 - x.0 * y.1 - x.1 * y.1 - x.1 * y.0",  # masks stay in the result
        "z.0 + (x.0 * y.0 ^ x.1)",
    ],
)
def test_a_flawed_gadget_is_not_proved(source, first):
    with pytest.raises(DuomaskError):
        compile_file(source(GADGET.format(first)), M4)


def test_the_verifier_objects_if_both_shares_enter_the_multiplier(source, tmp_path):
    right = "z.0 + x.0 * y.0 - x.0 * y.1 + x.1 * y.1 - x.1 * y.0"
    assert compile_file(source(GADGET.format(right)), M4).report.verdict == "proved"
    compile_file(source(GADGET.format(right.replace("y", "x"))), Options("cortex-m4", "value"), allow_leaks=True).write(
        tmp_path
    )
    assert "multiplier" in {finding.channel for finding in verify_assembly(tmp_path / "main.S").functions[0].findings}


@pytest.mark.parametrize(("target", "words"), [("cortex-m4", 2), ("rv32i", 4)])
def test_a_type_may_depend_on_the_target(source, target, words):
    path = source("""
        export fn f(out z: arith32 if TARGET_MULTIPLIES else [u32; 2], x: u32) {
            buffer copy: arith32 if TARGET_MULTIPLIES else [u32; 2]
            copy = arith(x) if TARGET_MULTIPLIES else [x, ~x]
            z = copy
        }""")
    generated = compile_file(path, Options(target))
    assert f"#define F_Z_WORDS {words}\n" in generated.header
    assert Program(generated, target).call("f", 5) == [[5, 0xFFFF_FFFA][: words // 2]]
