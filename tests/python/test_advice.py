"""Each error that a source can cause, with its message, and the program that follows its advice.

A case of tests/data/advice.txt is a program, then what it prints. «wrong→right» marks each repair. What follows `::`
is the body of `MAIN`, and what comes before it are declarations.
"""

import ast
import re
import traceback
from functools import cache
from pathlib import Path

import pytest
from random_programs.harness import parsing_once

import duomask
from duomask import DuomaskError, Options, compile_file
from duomask.lang.modules import MAX_FILE_BYTES
from duomask.lang.runtime import Runtime

PACKAGE = Path(duomask.__file__).parent
TEXT = (Path(__file__).parents[1] / "data/advice.txt").read_text(encoding="utf-8")
CASES = dict(case.split("\n", 1) for case in TEXT.strip().split("\n\n"))
MAIN = "export fn f(inout x: u32, y: u32, independent inout a: [u32; 4], public p: u32) {{ {} }}"
TOO_LONG = {"LONGWORD": "1" * 5000, "LONGNAME": "g" * 300, "DEEP": "~" * 500 + "y"}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("advice")
    (folder / "other.duo").write_text("")
    (folder / "large.duo").write_text(" " * (MAX_FILE_BYTES + 1))

    @cache
    def compiled(case, is_repaired):
        """The report, or the error."""
        text = re.sub("«(.*?)→(.*?)»", r"\2" if is_repaired else r"\1", case)
        declarations, _, body = re.sub("|".join(TOO_LONG), lambda word: TOO_LONG[word[0]], text).rpartition("::")
        (folder / "main.duo").write_text(f"{declarations}\n{MAIN.format(body)}", encoding="utf-8")
        with parsing_once, pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            patch.setattr(Runtime, "max_steps", 100_000)
            try:
                return compile_file("main.duo", Options("rv32i-ise" if "instruction(" in case else "cortex-m4")).report
            except DuomaskError as error:
                return error

    return compiled


def printed(error):
    return f"error: {error.message}" + f"\nhelp: {error.hint}" * bool(error.hint)


@pytest.mark.parametrize("case", CASES, ids=lambda case: CASES[case].partition("\n")[0].removeprefix("error: "))
def test_the_advice_compiles(compiled, case):
    assert printed(compiled(case, False)) == CASES[case]
    repaired = compiled(case, True)
    assert not isinstance(repaired, DuomaskError), str(repaired)
    assert repaired.verdict == "proved"


def advising_places():
    """The file and the lines of each error that gives advice, in the stages that read a source."""
    for file in [*PACKAGE.glob("lang/*.py"), *PACKAGE.glob("masking/*.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            call = node.exc if isinstance(node, ast.Raise) else None
            is_ours = isinstance(call, ast.Call) and ast.unparse(call.func) == "DuomaskError"
            if is_ours and (call.keywords or len(call.args) > 2):
                yield file, range(node.lineno, node.end_lineno + 1)


# Other tests cause these, which take options or thousands of declarations.
ELSEWHERE = (
    "there is no constant",
    "there is no exported function",
    'needs target rv32i-ise", hint="use',
    "_MAX_REGIONS",
)


def test_no_advice_is_left_out(compiled):
    frames = (traceback.extract_tb(compiled(case, False).__traceback__)[-1] for case in CASES)
    reached = {(Path(frame.filename), frame.lineno) for frame in frames}
    missing = []
    for file, lines in advising_places():
        around = "".join(file.read_text().splitlines()[lines.start - 3 : lines.stop - 1])
        if reached.isdisjoint((file, line) for line in lines) and not any(text in around for text in ELSEWHERE):
            missing.append(f"{file.name}:{lines.start}")
    assert missing == []
