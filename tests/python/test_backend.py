"""Corners of code generation: aliasing, far addresses, many parameters, and what a call leaves behind."""

import random

import pytest
from running import STACK_TOP, Program, flatten

from duomask import Options, compile_file, generate_adder, interpret, verify_assembly

CORES = ["cortex-m4", "rv32i", "rv32i-ise"]


def check(path, target, *inputs, **call):
    program = Program(compile_file(path, Options(target)), target)
    assert program.call("f", *inputs, **call) == list(map(flatten, interpret(path, "f", *inputs)))


@pytest.mark.parametrize("target", [*CORES, "c"])
@pytest.mark.parametrize("body", ["z[0] = x[1]; z[1] = x[0]; z[2] = x[2] ^ x[0]", "loop i in 0..3 { z[i] = x[2 - i] }"])
def test_output_may_be_the_input(source, target, body):
    check(source(f"export fn f(out z: [u32; 3], x: [u32; 3]) {{ {body} }}"), target, [11, 22, 33], alias={"z": "x"})


@pytest.mark.parametrize("target", [*CORES, "c"])
def test_more_parameters_than_registers(source, target):
    names = "abcdefghij"
    parameters = ", ".join(f"independent {name}: u32" for name in names)
    path = source(f"export fn f({parameters}) -> u32 {{ return refresh({' ^ '.join(names)}) }}")
    check(path, target, *(1 << n for n in range(len(names))))


@pytest.mark.parametrize("target", [*CORES, "c"])
def test_far_offsets_and_a_large_frame(source, target):
    path = source("""export fn f(independent x: [u32; 600], out z: [u32; 2]) {
        buffer b: [u32; 600]
        loop i in 0..6 { b[100 * i + 99] = x[599 - 100 * i] }
        z = [b[599] & x[598], b[99] ^ x[0]]
    }""")
    check(path, target, [random.Random(n).getrandbits(32) for n in range(600)])


@pytest.mark.parametrize("target", [*CORES, "c"])
def test_long_loop_body_and_nested_calls(source, target):
    path = source("""
        const TABLE = [[3, 1], [0, 2]]
        outline fn inner(x, y) { return y, x ^ rol(y, 5) }
        outline fn outer(inout pair: [u32; 2]) { pair = inner(pair[0], pair[1]) }
        export fn f(independent inout s: [u32; 4]) {
            loop i in 0..2 {
                for k in 0..45 { s[k % 4] ^= ror(s[(k + 1) % 4], k % 31 + 1) }
                loop j in 0..2 { s[TABLE[i][j]] ^= 0x12345678 + j; outer(s[2 * j .. 2 * j + 2]) }
            }
        }""")
    check(path, target, [1, 0xFFFF_0000, 77, 0x8000_0001])


@pytest.mark.parametrize("target", [*CORES, "c"])
def test_split_and_unaligned(source, target):
    path = source("""export fn f(split out z: u40, split unaligned x: u40, public unaligned p: u40) { z = x ^ p }""")
    check(path, target, 0xAB_CDEF_0123, 0x11_2233_4455)


@pytest.mark.parametrize("target", [*CORES, "c"])
def test_unaligned_outputs(source, target):
    path = source("""
        export fn f(split unaligned out z: [u29; 2], public unaligned out q: u64, split x: u29, public p: u64) {
            z[0] = x
            z[1], q = ~z[0], p
        }""")
    check(path, target, 0x1A_BCDE, 0x11_2233_4455)


@pytest.mark.parametrize(("target", "store"), [("cortex-m4", "strb"), ("rv32i", "sb")])
def test_a_byte_of_a_share_may_not_overwrite_what_the_caller_left(source, tmp_path, target, store):
    path = source("export fn f(split unaligned out z: u8, independent x: u8) { z = x }")
    compile_file(path, Options(target)).write(tmp_path)
    lines = (tmp_path / "main.S").read_text().splitlines(keepends=True)
    (tmp_path / "main.S").write_text("".join(x for x in lines if not (f" {store} " in x and "clear" in x)))
    assert "overwrite" in {finding.channel for finding in verify_assembly(tmp_path / "main.S").functions[0].findings}


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
@pytest.mark.parametrize("leakage", ["value", "pipeline"])
def test_a_call_leaves_nothing_behind(target, leakage):
    """With the same noise and addresses but other shares, registers and stack end up the same."""
    reserve = (
        ("r7", "r8", "r9", "r10", "r11")
        if target == "cortex-m4"
        else (*(f"s{n}" for n in range(12)), "t2", "t3", "t4", "t5", "t6")
    )
    generated = generate_adder(64, Options(target, leakage, reserve=reserve), name="f")
    assert generated.report.functions[0].executed["spill"] > 0
    remains = []
    for seed in (1, 2):
        program = Program(generated, target, seed)
        program.call("f", seed, 5 * seed)
        cpu = program.machine.cpu
        remains.append(([cpu.reg_read(r) for r in program.machine.registers], cpu.mem_read(STACK_TOP - 1024, 1024)))
    assert remains[0] == remains[1]


def test_all_22_instructions_are_reachable(source):
    path = source("""
        import ise
        gadget arithmetic(x: u32, y: u32, p: u32) {
            total = ise.a_remask(ise.a_sub(ise.a_add(ise.b2a(x), ise.a_mask(p)), ise.b2a(y)))
            return ise.a2b(total), ise.b_mask(ise.a_unmask(ise.a_mask(p)) ^ ise.b_unmask(ise.b_mask(~p)))
        }
        export fn f(out z: [u32; 4], x: u32, y: u32, public p: u32) {
            z[0..2] = arithmetic(x, y, p)
            z[2] = ((x + y) - (x & y)) ^ (x | ~y) ^ (x << 3) ^ (y >> 5) ^ ror(refresh(x), 7)
            z[3] = gf_affine(gf_mul(gf_square(x), y), [1, 3, 5, 7, 11, 13, 17, 19])
        }""")
    options = Options("rv32i-ise", core="scarv-ideal")  # on `scarv`, a refresh takes a software mask
    generated = compile_file(path, options)
    assert len({word for word in generated.code.split() if word.startswith("mask.")}) == 22
    outputs = Program(generated, "rv32i-ise").call("f", 1000, 58, 7)
    assert outputs == interpret(path, "f", 1000, 58, 7, options=options)
    assert outputs[0][:2] == [1000 + 7 - 58, 0xFFFF_FFFF]


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_an_address_far_into_a_table(source, target):
    path = source(f"""
        const TABLE: [u32; 9000] = {list(range(9000))}
        outline fn second(public row: [u32; 4]) {{ return row[1] }}
        export fn f(public inout x: u32) {{ x = second(TABLE[(x & 0) + 8500 .. (x & 0) + 8504]) }}""")
    assert Program(compile_file(path, Options(target)), target).call("f", 5) == [[8501]]


def test_half_of_a_constant_is_not_taken_for_the_whole(source):
    """The second pass builds the constant in two registers, and both outlive the block."""
    path = source("""
        outline fn g(x) { return ror(x, 3) }
        export fn f(public inout s: [u32; 2]) {
            a, b = s
            loop i in 0..200 { a = g(a); a += b; a = 0; a ^= b; a ^= b; b += 0x12345678; a = g(a); b ^= 0x12345678 }
            s = [a, b]
        }""")
    b = 2
    for _ in range(200):
        b = (b + 0x12345678) % 2**32 ^ 0x12345678
    assert Program(compile_file(path, Options("rv32i", "value")), "rv32i").call("f", [1, 2]) == [[0, b]]
