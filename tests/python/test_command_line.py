"""`duomask adder`, `compile` and `verify`, as a shell sees them."""

import json
import os
import subprocess
import sys

import pytest

from duomask.cli import main
from duomask.cli.common import table

LEAKY = "gadget open(a) { return shares(a.0 ^ a.1, 0) }\nexport fn f(x: u8) -> u8 { return open(x) }\n"
GOOD = "export fn f(x: u8, y: u8) -> u8 { return x & y }\n"


def duomask(*arguments):
    return main(list(map(str, arguments)))


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i-ise", "c"])
def test_output_is_the_same_on_every_run(tmp_path, target):
    outputs = []
    for seed in ("1", "2"):
        folder = tmp_path / seed
        command = [
            sys.executable,
            "-m",
            "duomask",
            "adder",
            "--width",
            "45",
            "--rolled",
            "--target",
            target,
            "-o",
            folder,
        ]
        subprocess.run(command, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
        outputs.append({file.name: file.read_bytes() for file in folder.iterdir()})
    assert outputs[0] == outputs[1]
    assert outputs[0].keys() == {"duo_add45.h", "duo_add45.c" if target == "c" else "duo_add45.S"}


def test_header_states_the_report(tmp_path, capsys):
    assert duomask("adder", "--width", 8, "--name", "plus", "--target", "rv32i", "--json", "-o", tmp_path) == 0
    report = json.loads(capsys.readouterr().out)
    (function,) = report["functions"]
    assert (report["verdict"], report["leakage"], report["probe"]) == ("proved", "pipeline", "word")
    for text in ((tmp_path / "plus.S").read_text(), (tmp_path / "plus.h").read_text()):
        assert (
            "verdict: proved" in text
            and "pipeline (Ibex/CV32E40P/Hazard3/SCARV model)" in text
            and "1 random word" in text
        )
        assert f"{function['cycles']} modelled cycles, {function['stack_bytes']} stack bytes" in text
    assert "void plus(uint32_t *z, const uint32_t *x, const uint32_t *y, const uint32_t *random);" in text
    assert "#define PLUS_RANDOM_WORDS 1\n" in text
    assert duomask("verify", tmp_path / "plus.S", "--json") == 0
    assert function["result"]["verdict"] == "proved"
    function["result"] = {"verdict": "not checked", "method": "no source was given"}
    assert json.loads(capsys.readouterr().out) == report


def test_leaky_code_is_written_only_on_request(source, tmp_path, capsys):
    out = tmp_path / "out"
    assert duomask("compile", source(GOOD), "--target", "cortex-m4", "-o", out) == 0
    before = {file: file.read_bytes() for file in out.iterdir()}
    assert duomask("compile", source(LEAKY), "--target", "cortex-m4", "-o", out) == 1
    assert "main.duo:1: leak on channel 'value'" in capsys.readouterr().err
    assert {file: file.read_bytes() for file in out.iterdir()} == before
    assert duomask("compile", source(LEAKY), "--target", "cortex-m4", "--allow-leaks", "-o", out) == 0
    assert "verdict: leak" in (out / "main.S").read_text()
    assert duomask("verify", out / "main.S") == duomask("verify", source(LEAKY), "--target", "rv32i") == 1


def test_a_failed_write_changes_nothing(source, tmp_path):
    (tmp_path / "out/main.h").mkdir(parents=True)
    assert duomask("compile", source(GOOD), "--target", "c", "-o", tmp_path / "out") == 2
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["main.h"]


def test_depfile_names_the_imports(source, tmp_path):
    source("const K = 1", "a b/k.duo")
    path = source("import k\n" + GOOD, "a b/main.duo")
    assert duomask("compile", path, "--target", "c", "--depfile", tmp_path / "d", "-o", tmp_path) == 0
    assert "a\\ b/k.duo" in (tmp_path / "d").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("adder --width 0 --target c", "widths run from 1 to 4096"),
        ("adder --width 4097 --target c", "widths run from 1 to 4096"),
        ("adder --width 8 --target cortex-m5", "did you mean 'cortex-m"),
        ("adder --width 8 --target c --roled", "did you mean '--rolled'?"),
        ("adder --width 8 --targ=c", "did you mean '--target'?"),
        ("adder --width 8 --target c --probe words", "choose from"),
        ("ader --width 8 --target c", "did you mean 'adder'?"),
        ("adder --width 8 --target c --name a-b", "not a C identifier"),
        ("adder --width 8 --target c --name loop", "keyword"),
        ("adder --width 8 --target rv32i --variant native", "needs target rv32i-ise"),
        ("adder --width 8 --target cortex-m4 --reserve r0", "cannot reserve r0"),
        ("adder --width 8 --target cortex-m4 --reserve tp", "has no register 'tp'"),
        ("adder --width 8 --target cortex-m4" + "".join(f" --reserve r{n}" for n in range(4, 12)), "too few registers"),
        ("compile missing.duo --target c", "cannot read missing.duo"),
        ("compile missing.duo --target c -D N", "NAME=27"),
    ],
)
def test_bad_arguments(tmp_path, capsys, arguments, message):
    assert duomask(*arguments.split(), "-o", tmp_path) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_table_keeps_its_cells_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    name = "x[i] [red] :key: " + "long " * 60 + "end"
    lines = table(["name", "n"], [[name, 12345], ["b", "-"]]).split("\n")
    assert lines == [f"{a:{len(name)}}  {b:>6}" for a, b in [("name", "n"), (name, "12,345"), ("b", "-")]]


def test_a_reader_that_has_gone_is_no_traceback(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "duomask", "adder", "--width", "2", "--target", "c", "--json", "-o", tmp_path]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
