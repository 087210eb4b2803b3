"""`duomask search`: the published optima, gadgets that work, and clean stops."""

import json
import re

import pytest
from running import Program

from duomask import Options, compile_file
from duomask.cli import main
from duomask.search import LimitReached, search

FULL_ADDER = ["a ^ b ^ c", "a & b ^ c & (a ^ b)"]
TRUTH = {"a": 0xAA, "b": 0xCC, "c": 0xF0}


def check_gadget(source, found, expressions, target):
    """It is proved with the pipeline, and computes the functions on every row of their truth table."""
    names = re.findall(r"(\w+): uN", found.source)
    results = f"[u8; {len(expressions)}]" if len(expressions) > 1 else "u8"
    parameters = ", ".join(f"independent {name}: u8" for name in names)
    path = source(f"{found.source}export fn f({parameters}) -> {results} {{ return found({', '.join(names)}) }}")
    outputs = Program(compile_file(path, Options(target)), target).call("f", *map(TRUTH.get, names))
    assert outputs == [[eval(expression, dict(TRUTH)) & 0xFF for expression in expressions]]
    assert found.source.count(" = ") == found.operations


@pytest.mark.parametrize(
    ("expression", "target", "optimum"),
    [
        ("a & b", "rv32i", 7),
        ("a & b", "cortex-m4", 6),
        ("a | b", "rv32i", 6),
        ("a | b", "cortex-m4", 6),
        ("~a ^ b", "rv32i-zbb", 2),
        ("a", "rv32i", 0),
    ],
)
def test_exhaustive_search_finds_the_optimum(source, expression, target, optimum):
    """AND and OR as in Table 1 of Biryukov et al."""
    found = search([expression], target)
    assert (found.operations, found.optimal) == (optimum, True)
    check_gadget(source, found, [expression], target)


@pytest.mark.parametrize(
    ("expressions", "linear_masks", "most"), [(FULL_ADDER, False, 12), (["c ^ a & b"], True, 8), (["a & b"], False, 6)]
)
def test_layered_search(source, expressions, linear_masks, most):
    found = search(expressions, "cortex-m4", mode="layered", linear_masks=linear_masks)
    assert found.operations <= most and not found.optimal
    check_gadget(source, found, expressions, "cortex-m4")


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"seconds": 0.01}, "stopped after 0.01 s"),
        ({"megabytes": 1}, "stopped at 1 MB"),
        ({"mode": "layered", "megabytes": 1}, "stopped at 1 MB"),
    ],
)
def test_it_reports_progress_and_stops_at_a_limit(how, message):
    shown = []
    with pytest.raises(LimitReached, match=message):
        search(FULL_ADDER, "cortex-m4", progress=shown.append, **how)
    assert shown


def test_command_line(capsys):
    assert main(["search", "x ^ y", "--target", "rv32i", "--name", "plus", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["operations"] == 2 and "gadget plus(x: uN, y: uN) -> uN" in result["source"]
    assert main(["search", *FULL_ADDER, "--target", "rv32i", "--time-limit", "0.01"]) == 2
    assert "operations or fewer" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a + b"], "not a Boolean function"),
        (["a &"], "unexpected"),
        (["a & b & c & d"], "more than 3 inputs"),
        (["a ^ a"], "constant"),
        (["a; const b = 1"], "more than one function"),
        (["a & b & c", "--mode", "layered"], "degree 2"),
        (["a & b", "--time-limit", "0"], "positive"),
    ],
)
def test_bad_input(capsys, arguments, message):
    assert main(["search", *arguments, "--target", "rv32i"]) == 2
    assert message in capsys.readouterr().err
