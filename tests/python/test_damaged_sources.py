"""Whatever a source file holds, the compiler soon gives a result or an error that blames the input."""

import random
import shutil
from pathlib import Path
from unittest import mock

import pytest
from random_programs.damage import damaged
from random_programs.harness import parsing_once, time_limit
from random_programs.writer import random_program

from duomask import DuomaskError, Options, compile_file
from duomask.driver import compiler

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["benchmarks", "examples", "gen/duomask/std", "lib"]
CPU_SECONDS = 20


@parsing_once
def outcome(path):
    """The message of the error, or None."""
    try:
        with time_limit(CPU_SECONDS):
            assert "void" in compile_file(path, Options("c"), allow_leaks=True).header
    except DuomaskError as error:
        assert error.status in (1, 2) and str(error), error
        return error.message
    return None


def damaged_program(seed, folder):
    path = folder / f"damaged{seed}.duo"
    path.write_bytes(damaged(str(random_program(seed // 8, 2)), random.Random(seed)))
    return path


@pytest.mark.parametrize("start", [0, 200])
def test_damaged_random_programs(tmp_path, start):
    outcomes = {outcome(damaged_program(seed, tmp_path)) for seed in range(start, start + 200)}
    assert None in outcomes and len(outcomes) > 40


def test_damaged_files_of_the_repository(tmp_path):
    """Unrolling a whole cipher takes seconds, so only the slow test goes further than checking one."""
    with mock.patch.object(compiler, "elaborate", side_effect=DuomaskError("checked")):
        outcomes = {outcome(path) for path in damaged_files(tmp_path, range(200))}
    assert "checked" in outcomes and len(outcomes) > 20


@pytest.mark.slow
def test_damaged_files_of_the_repository_unrolled(tmp_path):
    with mock.patch.object(compiler, "mask_program", side_effect=DuomaskError("unrolled")):
        outcomes = {outcome(path) for path in damaged_files(tmp_path, range(200, 400))}
    assert "unrolled" in outcomes and len(outcomes) > 20


def damaged_files(folder, seeds):
    """Each beside the files that it imports."""
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("generated", "build"))
    originals = sorted(folder.rglob("*.duo"))
    for seed in seeds:
        noise = random.Random(seed)
        original = noise.choice(originals)
        path = original.with_name(f"damaged{seed}.duo")
        path.write_bytes(damaged(original.read_text(encoding="utf-8"), noise))
        yield path


def exported(body, declarations=""):
    return f"{declarations}\nexport fn f(public inout x: u32) {{\n{body}\n}}\n"


def chain(pattern, count):
    return "\n".join(pattern.format(n=n + 1, previous=n) for n in range(count))


HUGE = "(1 << 60000)"
EXTREMES = {
    "parentheses": exported(f"x = {'(' * 20_000}x{')' * 20_000}"),
    "unclosed brackets": exported(f"x = {'[' * 20_000}"),
    "negations": exported(f"x = {'~' * 20_000}x"),
    "a long sum": exported(f"x = x{' + x' * 10_000}"),
    "indices": exported(f"x = x{'[0]' * 10_000}"),
    "blocks": exported("if 1 {" * 5000 + "}" * 5000),
    "else if": exported("if 0 { } else " * 5000 + "{ }"),
    "nested loops": exported(chain("loop i{n} in 0..2 {{", 100) + "\nx += 1\n" + "}" * 100),
    "nested fors": exported(chain("for i{n} in 0..2 {{", 100) + "}" * 100),
    "nested types": f"export fn f(out x: {'[' * 300}u8{'; 1]' * 300}) {{ }}",
    "a chain of constants": exported("x ^= C5000", "const C0 = 1\n" + chain("const C{n} = C{previous}", 5000)),
    "doubling calls": exported(
        "x = g50(x)", "fn g0(x) { return x }\n" + chain("fn g{n}(x) {{ return g{previous}(g{previous}(x)) }}", 50)
    ),
    "doubling outlined calls": exported(
        "x = g40(x)",
        "fn g0(x) { return x + 1 }\n" + chain("outline fn g{n}(x) {{ return g{previous}(g{previous}(x)) }}", 40),
    ),
    "doubling arrays": exported("a = [x]\nfor i in 0..60 { a = [a, a] }\na = ~a"),
    "endless recursion": exported("x = g(x)", "outline fn g(x) { return g(x) }"),
    "squaring": exported("n = 3\nfor i in 0..100 { n *= n }"),
    "a long number": exported(f"x = {'9' * 100_000}"),
    "a long name": exported(f"x = {'y' * 100_000}"),
    "a long width": exported(f"x = u{'9' * 4000}(x)"),
    "a long loop": exported("loop i in 0..1 << 31 { x += i }"),
    **{
        f"a huge {what}": exported(body.replace("N", HUGE))
        for what, body in {
            "word": "x ^= N",
            "width": "x = u(N)(x)",
            "index": "x = [x][N]",
            "slice": "x = [x][0..N][0]",
            "length": "y = [x; N]",
            "buffer": "buffer b: [u8; N]",
            "shift": "x = x << N ^ ror(x, N)",
            "factor": "x *= N",
            "range": "for i in 0..N { }",
            "start of a loop": "loop i in N..N + 2 { x += i }",
            "argument": "x = g(N)",
            "value in an error": "y = N\nloop i in 0..2 { y = x }",
        }.items()
    },
    "a huge exported constant": exported("", f"export const C = {HUGE}"),
    "a huge parameter": f"export fn f(x: [[u8; {HUGE}]; {HUGE}]) {{ }}",
    "many parameters": f"export fn f({chain('public x{n}: u8,', 3000)}) {{ }}",
    "an import of itself": 'import "main.duo" as me\n' + exported(""),
    "an import of a folder": 'import "." as here\n' + exported(""),
    "an import with a null": 'import "a\0b" as it\n' + exported(""),
    "an import with a long name": f'import "{"a" * 3000}" as it\n' + exported(""),
    "other digits": exported("x = u\u0663\u0662(x) ^ \xb2"),
    "nothing": "",
}
SLOW = ["doubling calls", "nested fors", "many parameters"]


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SLOW)) for name in EXTREMES])
def test_extremes(source, name):
    message = outcome(source(EXTREMES[name]))
    assert message is None or message.strip()


def test_a_crash_and_a_hang_are_caught(source):
    with mock.patch.object(compiler, "elaborate", side_effect=KeyError), pytest.raises((KeyError, AssertionError)):
        outcome(source(exported("")))
    with pytest.raises(TimeoutError), time_limit(0.01):
        sum(1 for _ in range(1 << 40))
