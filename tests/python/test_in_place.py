"""An output that may be an input's memory: the result is right, and only what needs it is copied."""

import pytest
from running import Program, flatten

from duomask import Options, compile_file, interpret

REVERSED = "loop i in 0..N { z[i] = x[N - 1 - i] }"


def stack_for_each_element(source, text):
    """It also requires that twice the elements take about the same code."""
    paths = (source(f"const N = {length}\nexport fn f{text}") for length in (20, 40))
    short, long = (compile_file(path, Options("rv32i", interrupts="open")).report.functions[0] for path in paths)
    assert long.code_bytes < 1.1 * short.code_bytes
    return (long.stack_bytes - short.stack_bytes) / 20


@pytest.mark.parametrize(
    "text",
    [
        "(inout z: [u32; N], public x: [u32; N]) { loop i in 0..N { z[i] ^= x[i] } }",
        "(public inout z: [u32; N], x: [u32; N]) { loop i in 0..N { z[i] ^= reveal(x[N - 1 - i]) } }",
        "(inout z: [u32; N], inout x: [u32; N]) { loop i in 0..N { z[i] = ~z[i]; x[i] = ~x[i] } }",
        "(out z: [u32; N], x: [u32; N]) { loop i in 0..N { z[i] = ~x[i] } }",
        "(inout z: [u32; N], x: u32) { loop i in 0..N { z[i] ^= x } }",
        "(out z: [u32; N], x: [u32; 2]) { loop i in 0..N { z[i] = x[i & 1] } }",
        "(out z: u32, x: [u32; N]) { z = x[1]; loop i in 0..N { z ^= x[i] } }",
        f"(inout z: [u32; N], independent x: [u32; N]) {{ {REVERSED} }}",
    ],
)
def test_a_longer_array_takes_no_more_stack_or_code(source, text):
    assert stack_for_each_element(source, text) == 0


@pytest.mark.parametrize("qualifier", ["out", "inout"])
def test_a_copy_takes_stack_but_no_more_code(source, qualifier):
    assert stack_for_each_element(source, f"({qualifier} z: [u32; N], x: [u32; N]) {{ {REVERSED} }}") == 8


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i-ise", "c"])
@pytest.mark.parametrize(
    "parameters",
    [
        "out z: [u32; N], x: [u32; N]",
        "inout z: [u40; N], x: [u40; N]",
        "split inout z: [u32; N], split unaligned x: [u32; N]",
        "public inout z: [u32; N], public unaligned x: [u32; N]",
    ],
)
def test_a_copy_gives_the_same_result_in_place(source, target, parameters):
    path = source(f"const N = 6\nexport fn f({parameters}) {{ {REVERSED} }}")
    inputs = [[11, 22, 33, 44, 55, 66]] * (1 + ("inout" in parameters))
    alias = {"z0": "x0", "z1": "x1"} if "split" in parameters else {"z": "x"}
    program = Program(compile_file(path, Options(target)), target)
    assert program.call("f", *inputs, alias=alias) == list(map(flatten, interpret(path, "f", *inputs)))


def test_a_short_input_may_be_the_start_of_a_long_output(source):
    path = source("export fn f(inout z: [u32; 6], x: u32) { loop i in 0..6 { z[i] ^= x } }")
    program = Program(compile_file(path, Options("rv32i")), "rv32i")
    assert program.call("f", [1, 2, 4, 8, 16, 32], 0, alias={"x": "z"}) == [[0, 3, 5, 9, 17, 33]]
