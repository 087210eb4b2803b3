"""Names stay text in a header, and cannot collide."""

import pytest
from running import gnu_command, llvm_command, run

from duomask import DuomaskError, Options, compile_file

C = Options("c")


def function(name="f", parameters=""):
    return f"export fn {name}(inout v: u32{', ' * bool(parameters)}{parameters}) {{ v = ~v }}\n"


def test_headers_can_be_included_together(source, tmp_path):
    names = ["шифр", "ключ", "a/round", "b/round", "x-y", "x_y", "c/X_Y"]
    for number, name in enumerate(names):
        path = source(function(f"f{number}"), f"{name}.duo")
        compile_file(path, C).write(path.parent)
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    uses = " + ".join(f"F{number}_V_WORDS" for number in range(len(names)))
    user = source(f"{includes}{includes}int words = {uses};\n", "user.c")
    for language in ("c", "c++"):
        run("clang", "-Werror", "-fsyntax-only", "-x", language, user)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (function("f", "RANDOM: [u32; 9]"), "F_RANDOM_WORDS"),
        (function("f", "V: u64"), "F_V_WORDS"),
        (function("f", "a_b: u64") + function("f_a", "b: u32"), "F_A_B_WORDS"),
        (function("f", "a_random: [u32; 9]") + function("f_a"), "F_A_RANDOM_WORDS"),
        (function("f", "k: u64") + function("F", "k: u32"), "F_K_WORDS"),
        (function("f", "F_V_WORDS: u32"), "F_V_WORDS"),
        (function("f") + function("F_V_WORDS"), "F_V_WORDS"),
        (function() + "export const F_RANDOM_WORDS = 99", "F_RANDOM_WORDS"),
        (function("f", "public unaligned k: u8") + "export const F_K_BYTES = 4", "F_K_BYTES"),
        (function("f", "split k: u8") + "export const k0 = 1", "k0"),
        (function() + "export const random = 1", "random"),
        ("outline fn g(x: u32) -> u32 { return ~x }\nexport fn duo_g_0(inout x: u32) { x = g(x) }", "duo_g_0"),
        (function("f", "random: u32"), "random"),
        (function("f", "split k: u32, k1: u32"), "k1"),
        *((function("f", f"{name}: u32"), name) for name in ("compl", "requires", "UINT32_MAX", "SIZE_MAX", "NULL")),
        *((function(name), name) for name in ("memcpy", "DUO_WORD", "UINT32_C", "static_assert", "std")),
        (function() + "export const defined = 1", "defined"),
    ],
)
def test_a_collision_is_refused_at_the_users_line(source, text, name):
    with pytest.raises(DuomaskError, match=rf"main\.duo:\d+:\d+: error: .*{name}"):
        compile_file(source(text), C)


def test_names_that_agree_on_a_macro_may_share_it(source):
    assert compile_file(source(function("f", "V: u32")), C).header.count("#define F_V_WORDS 2\n") == 1


def test_unaligned_inputs_are_measured_in_bytes(source):
    header = compile_file(source(function("f", "split unaligned k: [u8; 5], public unaligned n: u24")), C).header
    assert "#define F_K_BYTES 5\n" in header and "#define F_N_BYTES 3\n" in header and "F_V_BYTES" not in header
    assert "No byte of k0 may lie in the same aligned word as a byte of k1" in header


@pytest.mark.parametrize(("target", "names"), [("cortex-m4", "r0 sp pc lsl d0"), ("rv32i", "a0 x1 ra zero sp")])
def test_a_function_may_be_called_as_a_register_is(source, tmp_path, target, names):
    compile_file(source("".join(map(function, names.split()))), Options(target, "value")).write(tmp_path)
    calls = "".join(f"{name}(v, v);" for name in names.split())
    user = source(f'#include "main.h"\nvoid _start(uint32_t *v) {{ {calls} }}\n', "user.c")
    for command in (gnu_command(target), [*llvm_command(target), "-fuse-ld=lld"]):
        run(*command, "-O2", "-ffreestanding", "-nostdlib", user, tmp_path / "main.S", "-o", tmp_path / "a.elf")
        symbols = run("llvm-nm", tmp_path / "a.elf")
        assert all(f" T {name}\n" in symbols for name in names.split())
