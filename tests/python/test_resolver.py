"""What is refused before anything is unrolled, and the look-alikes that are not."""

from pathlib import Path

import pytest

from duomask import DuomaskError, interpret
from duomask.lang.modules import STANDARD_LIBRARY, Loader
from duomask.lang.resolver import resolve

PRELUDE = "import gates\nconst C = 1\nfn bump(inout n) { n += 1 }\nfn twice(v) { return v + v }\n"

# The body of a function that nothing calls, what the caret points at, and part of the message.
REFUSED = [
    ("if false { y = nothing }", "nothing", "is not defined"),
    ("y = uQ(x)", "uQ", "is not defined"),
    ("loop i in 0..2 { y = x }; z = y", "y }", "is not defined"),
    ("loop i in 0..2 { z = i }; z = i ^ 0", "i ^ 0", "is not defined"),
    ("z = [k for k in 0..2][k ^ 0]", "k ^ 0", "is not defined"),
    ("z = gates.and3(x, x)", "gates", "did you mean 'and2'?"),
    ("z = twice(x, x)", "twice", "wrong number of arguments"),
    ("C = 2", "C = 2", "is a constant"),
    ("loop i in 0..2 { C <<= 1 }", "C <<=", "is a constant"),
    ("y, C[0] = x, x", "C[0]", "is a constant"),
    ("bump(C)", "C)", "is a constant"),
    ("true = 0", "true", "is a constant"),
    ("for x in 0..2 { }; z = x ^ 0", "x ^ 0", "hides it"),
    ("loop x in 0..2 { }; z = x ^ 0", "x ^ 0", "hides it"),
    ("for C in 0..2 { }; z = C ^ 0", "C ^ 0", "hides it"),
    ("for i in 0..2 { for i in 0..3 { }; z = i ^ 0 }", "i ^ 0", "hides it"),
    ("loop i in 0..2 { z = x ^ 0; for x in 0..2 { } }", "x ^ 0", "hides it"),
    ("for i in 0..2 { z = x ^ 0; if i { for x in 0..2 { } } }", "x ^ 0", "hides it"),
    ("for j in 0..2 { }; loop i in 0..2 { for j in 0..5 { } }; z = j ^ 0", "j ^ 0", "hides it"),
    ("buffer b: u8; loop i in 0..2 { z = b ^ 0; buffer b: u8; b = x }", "b ^ 0", "hides it"),
    ("for z in 0..2 { }", "for", "which is an output"),
    ("buffer z: u8", "buffer", "which is an output"),
    ("buffer b: u8; loop b in 0..2 { }", "loop", "which is a buffer"),
    ("return; z = x", "z = x", "never reached"),
    ("if C { return } else { return }; z = x", "z = x", "never reached"),
    ("return x\n - x", "- x", "put it in ()"),
    ("if false { x + x }", "x + x", "does nothing"),
    ("loop i in 0..2 { for j in 0..2 { return } }", "return", "inside a 'loop'"),
]


@pytest.mark.parametrize(("body", "culprit", "message"), REFUSED, ids=[case[0] for case in REFUSED])
def test_refusals(source, body, culprit, message):
    with pytest.raises(DuomaskError) as caught:
        resolve(Loader().load(source(f"{PRELUDE}fn unused(x, out z) {{ {body} }}")), set())
    at = caught.value.position
    assert message in str(caught.value) and at.text[at.column - 1 :].startswith(culprit)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("twice = twice(x); z = twice", 6),
        ("loop i in 0..2 { twice = twice(x); z = twice }; z = twice(z)", 12),
        ("for i in 0..3 { if i { x += last }; last = x }; z = x", 12),
        ("for i in 0..3 { }; for i in 0..5 { }; z = x + i", 7),
        ("for i in 0..3 { }; loop i in 0..2 { x += u8(i) }; z = x", 4),
        ("y = x; for x in 0..2 { y += x }; x = y; z = x", 4),
        ("if C { for x in 0..2 { z = u8(x) } } else { z = x }", 1),
        ("z = [x for x in [x, x + 1]][1] + x", 7),
        ("loop r in 0..2 { for j in 0..2 { x += j }; j = x; x += j }; z = x", 18),
    ],
)
def test_names_may_be_reused_where_nothing_is_lost(source, body, expected):
    assert interpret(source(f"{PRELUDE}export fn f(public x: u8, public out z: u8) {{ {body} }}"), "f", 3) == [expected]


def test_a_parameter_may_have_the_name_of_a_constant(source):
    path = source(PRELUDE + "fn g(C) { C += 1; return C }\nexport fn f(x: u8) -> u8 { return g(x) + C }")
    assert interpret(path, "f", 3) == [5]


def test_imported_modules_are_checked_too(source):
    source("fn unused() { return nothing }", "other.duo")
    with pytest.raises(DuomaskError, match=r"other\.duo:1:22: error: 'nothing' is not defined"):
        resolve(Loader().load(source("import other")), set())


def test_every_source_of_the_project_resolves():
    loader, root, done = Loader(), Path(__file__).parents[2], set()
    for path in [*STANDARD_LIBRARY.glob("*.duo"), *root.glob("lib/*/*.duo"), *root.glob("examples/**/*.duo")]:
        resolve(loader.load(path), done)
    assert len(done) > 60
