"""Target `c` compiles without a warning, and has no undefined behaviour."""

import pytest
from running import run

from duomask import Options, compile_file

PROGRAMS = {
    "forwarded buffer": """export fn f(public out z: u32, public a: [u32; 2]) {
        public buffer t: [u32; 2]
        t = a
        z = t[0] ^ t[1]
    }""",
    "buffer of the callee alone": """
        outline fn g(x) { public buffer t: [u32; 2]; loop i in 0..2 { t[i] = x }; return t[0] }
        export fn f(public inout z: u32) { public buffer u: [u32; 1]; u[0] = z; z = g(u[0]) }""",
    "unused table, result and parameter": """
        const T = [1, 2]
        outline fn g(x, y) { return x + 1, x + 2 }
        export fn f(public inout z: u32, x: u32) { loop i in 0..2 { unused = T[i]; z, unused = g(z, z) } }""",
    "nothing to do": "export fn f(x: u32) { loop i in 0..3 { y = x } }",
    "offsets below a pointer": """export fn f(public out z: u32, public a: [u32; 8]) {
        public buffer t: [u32; 8]
        t, z = a, 0
        loop i in 1..8 { z ^= t[i - 1] + a[7 - i] }
    }""",
    "rotations by nothing": """export fn f(public inout z: u32) {
        loop i in 0..32 { z = rol(z, i) ^ ror(z, i) ^ (z << i) }
    }""",
}
MAIN = """
#include <stdint.h>
#include "f.h"
int main(void) { static uint32_t w[4][16]; f(%s); return 0; }
"""


@pytest.mark.parametrize("name", PROGRAMS)
def test_strict_compilers_and_the_sanitiser_accept_it(source, tmp_path, name):
    generated = compile_file(source(PROGRAMS[name], "f.duo"), Options("c"))
    generated.write(tmp_path)
    strict = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-pedantic", tmp_path / "f.c"]
    run("clang", *strict, "-fsyntax-only")
    pointers = ", ".join(f"w[{n}]" for n in range(len(generated._signatures[0].pointers)))
    run("gcc", *strict, source(MAIN % pointers, "main.c"), "-fsanitize=undefined", "-o", tmp_path / "f")
    run(tmp_path / "f")
