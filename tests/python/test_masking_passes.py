"""Each pass of `masking` by itself, on the IR of a small source."""

import pytest

from duomask import DuomaskError, Options, ir
from duomask.lang.exports import elaborate
from duomask.lang.modules import Loader
from duomask.machine.leakage import Probe
from duomask.masking import find_amendments
from duomask.masking.aliasing import parameters_to_copy
from duomask.masking.bounds import check_bounds
from duomask.masking.liveness import elements_to_rewrite, find_usage
from duomask.masking.planning import plan
from duomask.masking.walk import Walk

_LOADER = Loader()  # parses the standard library once


@pytest.fixture
def program_of(tmp_path):
    """The IR of `export fn f`, given the rest of its text."""

    def build(text, amendments=None):
        module = _LOADER.declare(f"const T = [u32(2), u32(0), u32(5)]\nexport fn f{text}", "main.duo", tmp_path)
        return elaborate(_LOADER, module, Options("rv32i"), {}, amendments or {})

    return build


def ops_of(program, kind):
    return [op for block in ir.blocks(program.exports[0].body) for op in block.ops if op.kind == kind]


@pytest.mark.parametrize(
    ("body", "offsets"),
    [
        ("loop i in 0..3 { z[2 * i + 1] = 7 }", [4, 12, 20]),
        ("loop i in 0..3 { z[T[i]] = 7 }", [8, 0, 20]),
        ("public buffer b: [u32; 2]; loop i in 0..2 { b[i] = 3 - i }; loop i in 0..2 { z[b[i]] = 7 }", [12, 8]),
        ("loop i in 0..3 { z[i] = 7 } while T[i]", [0, 4]),
        ("loop i in 0..3 { z[i] = 7 } while p", [0, 4, 8]),
    ],
)
def test_the_walk_knows_every_address(program_of, body, offsets):
    seen = []

    class Recording(Walk):
        def on_block(self, block, accesses, stores):
            seen.extend(offset for region, offset in stores if region == "z")

    program = program_of(f"(public inout z: [u32; 6], public p: u32) {{ {body} }}")
    Recording(program, *program.exports).run()
    assert seen == offsets


def test_the_walk_refuses_a_long_path_before_it_starts(program_of):
    program = program_of("(public inout z: u32) { loop i in 0..60000 { loop j in 0..60000 { z ^= j } } }")
    with pytest.raises(DuomaskError, match="runs more than"):
        Walk(program, *program.exports).run()


@pytest.mark.parametrize(
    ("body", "good", "bad", "message"),
    [
        ("z = x; loop i in 0..{} {{ z[i] = x[0] }}", 4, 5, "reaches 4, but must stay below 4"),
        ("z = x; loop i in 0..{} {{ z[T[i]] = x[0] }}", 2, 3, "reaches 5"),
        ("z = x; loop i in 0..{} {{ z[0] ^= x[0] << i }}", 32, 33, "must stay below 32"),
        ("z = x; loop i in 0..2 {{ z[0] = x[u64(i) << {}] }}", 1, 32, "does not fit in 32 bits"),
        ("z = x; loop i in 0..2 {{ z[0] = x[{} & 3] }}", "i", "p", "cannot depend on an input"),
        ("z = x; n = u32(0); loop i in 0..2 {{ n += 1 }} {}; z[0] = x[n]", "", "while p", "cannot depend on an input"),
        ("loop i in 0..{} {{ z[i] = x[i] }}", 4, 3, "does not write all of 'z'"),
        ("loop i in 0..4 {{ z[i] = x[i] }} {}", "", "while p", "does not write all of 'z'"),
        ("buffer b: [u32; 4]; loop i in 0..{} {{ b[i] = x[i] }}; z = b", 4, 3, "read before it is written"),
        ("z[0] = x[0]; z[1] = z[{}]; z[2..4] = x[2..4]", 0, 2, "read before it is written"),
    ],
)
def test_bounds(program_of, body, good, bad, message):
    head = "(out z: [u32; 4], x: [u32; 4], public p: u32)"
    check_bounds(program_of(f"{head} {{ {body.format(good)} }}"))
    with pytest.raises(DuomaskError, match=message):
        check_bounds(program_of(f"{head} {{ {body.format(bad)} }}"))


@pytest.mark.parametrize(
    ("text", "copied"),
    [
        ("(out z: [u32; 4], x: [u32; 4]) { loop i in 0..4 { z[i] = x[i] } }", set()),
        ("(out z: [u32; 4], x: [u32; 4]) { loop i in 0..4 { z[i] = x[3 - i] } }", {"z"}),
        ("(inout z: [u32; 4], x: [u32; 4]) { loop i in 0..4 { z[i] = x[3 - i] } }", {"x"}),
        ("(inout z: [u32; 4], independent x: [u32; 4]) { loop i in 0..4 { z[i] = x[3 - i] } }", set()),
        ("(out z: [u32; 4], x: u32, y: [u32; 4]) { loop i in 0..4 { z[i] = x ^ y[i] } }", {"x"}),
        ("(public out z: [u32; 2], public unaligned x: [u8; 4]) { z[0] = 1; z[1] = u32(x[3]) }", {"x"}),
        (
            """(public inout z: [u32; 2], public x: [u32; 2], public out y: u32) {
                loop i in 0..2 { z[i] = x[i] } while x[1]
                y = x[1]
            }""",
            {"x"},
        ),
    ],
)
def test_aliasing(program_of, text, copied):
    program = program_of(text)
    assert parameters_to_copy(program, *program.exports) == copied
    assert find_amendments(program_of(text, find_amendments(program))) == {}, "one amendment is enough"


@pytest.mark.parametrize(
    ("body", "live"),
    [
        ("b[0] = 1; b[1] = 2; loop i in 0..2 { z[i] = b[0] }", [True, False, True]),
        ("z[0] = 1; loop i in 0..2 { z[i] = 2 }", [False, True]),
        ("z[1] = 1; loop i in 0..2 { z[i] = 2 } while p", [True, True]),
        ("z[0] = 1; loop i in 0..2 { z[i] = 2 } while p", [False, True]),
    ],
)
def test_a_store_is_live_if_its_word_may_be_read(program_of, body, live):
    program = program_of(f"(public inout z: [u32; 2], public p: u32) {{ public buffer b: [u32; 2]; {body} }}")
    assert [op in find_usage(program).live_stores for op in ops_of(program, "store")] == live


@pytest.mark.parametrize(("qualifier", "blind"), [("out", [True, True, False, False]), ("inout", [False] * 4)])
def test_only_the_first_store_to_an_output_is_blind(program_of, qualifier, blind):
    program = program_of(f"({qualifier} z: u32, x: u32) {{ z = x; loop i in 0..2 {{ z = ~z }} }}")
    assert [op in find_usage(program).blind_stores for op in ops_of(program, "store")] == blind


def test_a_store_follows_the_loads_that_may_be_of_its_word(program_of):
    program = program_of("(public out z: u32, public x: [u32; 2]) { z = x[0] ^ x[1] }")
    (store,), (first, _) = ops_of(program, "store"), ops_of(program, "load")
    assert list(find_usage(program).after[store]) == [first]


def test_runs_are_counted(program_of):
    program = program_of("(public inout z: u32) { loop i in 0..3 { loop j in 0..5 { z ^= j } } }")
    runs = find_usage(program).runs
    assert [runs[block] for block in ir.blocks(program.exports[0].body)] == [1, 3, 15, 3, 1]


@pytest.mark.parametrize(
    ("parameter", "elements"),
    [
        ("inout z: [u32; 3]", {"z": [0, 2]}),
        ("independent inout z: [u32; 3]", {}),
        ("public inout z: [u32; 3]", {}),
        ("public inout z: [u40; 3]", {"z": [0, 2]}),
    ],
)
def test_elements_that_no_store_reaches(program_of, parameter, elements):
    program = program_of(f"({parameter}) {{ z[1] = ~z[1] }}")
    assert elements_to_rewrite(program, *program.exports) == elements


def planners_of(program):
    return plan(program, Probe.WORD).values()


@pytest.mark.parametrize(("other", "refreshes"), [("k[2]", False), ("k[1]", True)])
def test_planning_refreshes_for_any_turn_that_needs_it(program_of, other, refreshes):
    text = f"(independent k: [u32; 3], out z: [u32; 2]) {{ loop i in 0..2 {{ z[i] = k[i] & {other} }} }}"
    (only,) = (chosen for planner in planners_of(program_of(text)) for chosen in planner.plans.values())
    assert bool(only.remedy.refreshed) == refreshes


@pytest.mark.parametrize(("body", "sealed"), [("z = x", 0), ("z = [x[0], x[0]]", 1)])
def test_planning_seals_an_output_whose_masks_repeat(program_of, body, sealed):
    program = program_of(f"(independent x: [u32; 2], out z: [u32; 2]) {{ {body} }}")
    assert sum(len(planner.sealed) for planner in planners_of(program)) == sealed


def test_turns_that_are_alike_are_planned_once(program_of):
    program = program_of("(independent inout z: [u32; 50]) { loop i in 0..50 { z[i] ^= i } }")
    assert [len(planner.situations) for planner in planners_of(program) if planner.plans] == [1]
