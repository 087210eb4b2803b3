"""Programs in the corners of the language, each with its result worked out apart from duomask."""

import pytest
from running import Program, flatten

from duomask import DuomaskError, Options, compile_file, interpret

HELPERS = """
const T: [u8; 4] = [3, 5, 7, 9]
fn next(inout n) { n += 1; return n - 1 }
fn clear(inout v) { v = v ^ v; return 1 }
fn first(a, b) { return a }
fn nothing(v) { }
gadget turn(a: u8, n) -> u8 { return rol(a, n + 1) }
outline fn pair(p: (u8, u8)) -> u8 { buffer t: [u8; 2]; t = mask([u8(64), u8(128)]); return p[0] ^ p[1] ^ t[0] }
outline fn fold(x: u8, t: [u8; 4]) -> u8 { loop i in 0..4 { x ^= t[i] << i }; return x }
outline fn table(x: u8) -> u8 { return ~x }
outline fn reveal(x: u8) -> u8 { return rol(x, 1) }
"""
# What each makes of a = [1, 2, 3, 4].
BODIES = {
    "loop i in 2..4 { a[i ^ 0] = ~a[i ^ 0] }": [1, 2, 252, 251],
    "loop i in 2..4 { a[i | 0] = a[(i >> 0) - 2] }": [1, 2, 1, 2],
    "loop i in 1..3 { a[u32(u40(i))] = a[limbs(i)[0] + 1] }": [1, 3, 4, 4],
    "loop i in 2..4 { loop r in 0..2 { a[i], a[0] = a[0], a[i] }; a[i] = ~a[i] }": [1, 2, 252, 251],
    "loop i in 5..7 { loop j in 3..5 { a[2 * i + j - 13] ^= u8(i) } }": [4, 7, 5, 2],
    "n = 0; a[next(n)] ^= 100; a[n] ^= 8": [101, 10, 3, 4],
    "n = 0; v = a; v[next(n)] ^= v[next(n)]; a = v": [3, 2, 3, 4],
    "n = 0; v = a; clear(v[next(n)]); v[n] = v[3]; a = v": [0, 4, 3, 4],
    "n = 0; v = [a[0..2], a[2..4]]; v[next(n)][1] = v[1][1]; a = v[0] ++ v[n]": [1, 4, 3, 4],
    "n = 0; v = [next(n) for i in 0..3]; a[n] = a[v[2]]": [1, 2, 3, 3],
    "i = 0; i, a[i] = 2, a[0]": [1, 2, 1, 4],
    "a[1] = first(a[0], clear(a[0]))": [0, 1, 3, 4],
    "a[1] = rol(a[0], clear(a[0]))": [0, 2, 3, 4],
    "v = a[3]; loop i in 0..2 { for g in [nothing, clear] { g(v) } }; a[0] = v": [0, 2, 3, 4],
    "g = nothing; v = a[3]; loop i in 0..2 { g = clear; g(v); g = nothing }; a[0] = v": [0, 2, 3, 4],
    "n = u32(0); loop i in 0..4 { a[i] = ~a[i] } while 2 - next(n); a[n] ^= u8(n)": [254, 253, 252, 7],
    "a = [a[3]; 4]; loop i in 0..4 { a[i] = ~a[i] } while 1 - i": [251, 251, 4, 4],
    "loop i in 0..4 { a[i] = turn(a[i], 2 * i) }": [2, 16, 96, 2],
    "loop i in 0..3 { public buffer b: u32; b = i << i; a[0] ^= u8(i) }": [2, 2, 3, 4],
    "buffer b: [u8; 2]; b = a[0..2]; a[0], a[1] = pair(b), pair(a[2..4])": [67, 71, 3, 4],
    "a[0] = fold(a[0], T)": [92, 2, 3, 4],
    "a[0] = table(reveal(a[0]))": [253, 2, 3, 4],
    "a[1] ^= a[3]; loop i in 0..3 { a[0] = rol(a[0], 1) ^ a[1] }": [26, 6, 3, 4],
}


def program(source, body):
    return source(f"{HELPERS}export fn f(inout a: [u8; 4]) {{ {body} }}")


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
@pytest.mark.parametrize("body", BODIES)
def test_the_result(source, body, target):
    path = program(source, body)
    assert interpret(path, "f", [1, 2, 3, 4]) == [BODIES[body]]
    assert Program(compile_file(path, Options(target)), target).call("f", [1, 2, 3, 4]) == [BODIES[body]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("loop i in 0..4 { a[0] = turn(a[0], 3 * i) }", "reaches 10, but must stay below 8"),
        ("loop i in 0..2 { a[0] = a[u64(i) << 32] }", "does not fit in 32 bits"),
        ("loop i in 0..2 { a[0] <<= u64(i) << 32 }", "does not fit in 32 bits"),
        ("loop i in 0..2 { a[0] = first(a[0], 0); first = clear }", "gives 'first' another meaning"),
        ("g = clear; g(T)", "cannot change 'T'"),
        ("a[0] = pair(a[0..2]); a[1] = stale(a[0], true) ^ stale(a[0], false)", "read before it is written"),
        ("a[0] = by_share(a[0])", "cannot depend on a share"),
        ("; ".join(f"buffer b{n}: [u32; 8192]" for n in range(17)), "buffers of one function take more than"),
        ("a[0] = u8(arith(a[0]) * a[0])", "cannot be multiplied by a secret"),
    ],
    ids=lambda text: text[:40],
)
def test_refusals(source, body, message):
    extra = """
        fn stale(x, fill) { buffer b: u8; if fill { b = x }; return b }
        gadget by_share(x: u8) -> u8 { return x << x.1 }
    """
    with pytest.raises(DuomaskError) as caught:
        compile_file(source(f"{HELPERS}{extra}export fn f(inout a: [u8; 4]) {{ {body} }}"), Options("c"))
    assert message in str(caught.value) and caught.value.status == 2


@pytest.mark.parametrize("target", ["c", "cortex-m4", "rv32i"])
def test_an_early_exit_keeps_what_was_stored_before(source, target):
    path = source("""export fn f(public out z: [u32; 4], public inout y: [u8; 4], public last: u32) {
        z = [u32(7); 4]
        loop i in 0..4 { z[i], y[i], z[0] = u32(9), u8(1), i } while last - i
    }""")
    run = Program(compile_file(path, Options(target), allow_leaks=True), target)
    assert run.call("f", [5] * 4, 1) == [[1, 9, 7, 7], [1, 1, 5, 5]]
    assert run.call("f", [5] * 4, 3) == [[3, 9, 9, 9], [1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("loop i in 0..4 { z[i] = i } while last - i", "does not write all of"),
        ("z = [last; 4]; n = u32(0); loop i in 0..4 { n = i } while last - i; z[n] = n", "cannot depend on an input"),
        (
            "z = [last; 4]; public buffer n: u32; loop i in 0..4 { n = i } while last - i; z[n] = n",
            "cannot depend on an input",
        ),
    ],
)
def test_what_later_turns_do_is_not_relied_on(source, body, message):
    with pytest.raises(DuomaskError, match=message):
        compile_file(source(f"export fn f(public out z: [u32; 4], public last: u32) {{ {body} }}"), Options("c"))


@pytest.mark.parametrize("target", ["c", "rv32i"])
@pytest.mark.parametrize("length", [2, 12])
def test_untouched_elements_get_new_masks_and_clean_upper_bits(source, target, length):
    path = source(f"export fn f(inout x: [u8; {length}]) {{ x[1] = ~x[1] }}")
    run = Program(compile_file(path, Options(target)), target)
    assert run.call("f", list(range(length))) == [[0, 254, *range(2, length)]]
    assert max(run.memory["x"]) < 256 and run.signatures["f"].random_words == length


def test_untouched_words_under_independent_masks_cost_nothing(source):
    generated = compile_file(source("export fn f(independent inout x: [u32; 64]) { x[1] = ~x[1] }"), Options("rv32i"))
    assert generated.random_words == {"f": 0} and generated.report.functions[0].executed["memory"] == 4


@pytest.mark.parametrize("width", [8, 12, 24, 40])
def test_unaligned_elements_are_packed_bytes(source, width):
    path = source(f"export fn f(public out z: [u{width}; 3], public unaligned m: [u{width}; 3]) {{ z = m }}")
    run, size = Program(compile_file(path, Options("cortex-m4")), "cortex-m4"), (width + 7) // 8
    data, z = bytes(range(0xF0, 0x100)), [0] * 3 * ((width + 31) // 32)
    run.machine.call("f", [z, [int.from_bytes(data[at : at + 4], "little") for at in range(0, 16, 4)], []])
    elements = [int.from_bytes(data[size * n : size * n + size], "little") % 2**width for n in range(3)]
    assert z == flatten([[element >> low & 0xFFFF_FFFF for low in range(0, width, 32)] for element in elements])


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_a_routine_may_rotate_data_in_one_call_and_a_number_in_another(source, target):
    path = source("""outline fn g(p: u32, at: u32) { loop i in 3..6 { p = rol(p, (at | 1) + 1) }; return mask(p) }
        export fn f(public a: u32, out z: [u32; 2]) { z = [g(a, 1), g(3, 1)] }""")
    assert Program(compile_file(path, Options(target)), target).call("f", 5) == [[320, 192]]


def test_an_output_mask_need_not_be_linear_under_its_fresh_word(source):
    path = source("""import biryukov
        export fn f(out p: [u3; 4], x: [u3; 4]) {
            p = refresh(x)
            loop i in 0..4 { p[3 - i] = mask(u3(i)) & mask(u3(i)) }
            p[2] = biryukov.sec_or(p[3], p[2])
            p[2] = (p[2] | 4) | refresh(p[0])
        }""")
    assert Program(compile_file(path, Options("cortex-m3")), "cortex-m3").call("f", [0] * 4) == [[3, 2, 7, 0]]


def test_an_arithmetic_output_may_be_computed_from_a_later_one(source):
    path = source("export fn f(out a: [arith3; 2], x: u3) { a = [arith(x); 2]; loop j in 0..2 { a[0] += a[1] } }")
    assert Program(compile_file(path, Options("rv32i")), "rv32i").call("f", 2) == [[6, 2]]
