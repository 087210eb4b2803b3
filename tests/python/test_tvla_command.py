"""`duomask tvla` as users run it."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from simulation import HARNESSES, link

from duomask.cli import main

DUOMASK = Path(sys.executable).with_name("duomask")
SHARES = ["out:8", "secret:x:u32", "random:1"]


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return str(link(tmp_path_factory.mktemp("controls") / "controls.elf", "cortex-m4", [HARNESSES / "controls.c"]))


def command(capsys, *words):
    status = main(["tvla", *words, "--traces", "1000"])
    return status, *capsys.readouterr()


def test_a_pass(capsys, elf):
    status, out, _ = command(capsys, elf, "copy_shares", *SHARES, "--leakage", "value")
    assert status == 0
    assert "Cortex-M3/M4 model" in out
    assert "no leak found" in out


def test_a_leak_names_the_instruction_its_line_and_an_input(capsys, elf):
    status, out, _ = command(capsys, elf, "copy_shares", *SHARES)
    assert status == 1
    assert any(
        all(part in line for part in ("copy_shares+0x", "controls.c:", "ldr", "load bus")) for line in out.split("\n")
    )
    assert "the first shows at x=0x" in out


def test_json(capsys, elf):
    status, out, _ = command(capsys, elf, "copy_shares", *SHARES, "--json", "--against", "fixed", "--sweep", "1")
    report = json.loads(out, parse_constant=pytest.fail)
    assert (status, report["format"], report["verdict"], report["leakage"]) == (1, 1, "leak", "pipeline")
    assert report["leaks"][0]["inputs"] == {"x": "0x0/0xffffffff"}
    assert report["max_t"] == abs(report["leaks"][0]["t"]) > 1e300


def test_the_reported_input_reproduces_the_leak(capsys, elf):
    leak = json.loads(command(capsys, elf, "copy_shares", *SHARES, "--json")[1])["leaks"][0]
    pinned = ["out:8", f"secret:x:u32={leak['inputs']['x']}", "random:1", "--sweep", "1", "--json"]
    again = json.loads(command(capsys, elf, "copy_shares", *pinned)[1])["leaks"][0]
    assert (again["place"], again["inputs"]) == (leak["place"], leak["inputs"])


def test_a_finding(capsys, elf):
    status, out, _ = command(capsys, elf, "compare_early_exit", "unmasked:tag:4", "public:guess:4", "4")
    assert status == 1
    assert "the path depends on a secret" in out


@pytest.mark.parametrize(("stuck", "expected"), [([], 0), (["--stuck", "random"], 1)])
def test_the_simulator_provides_the_random_source(capsys, elf, stuck, expected):
    arguments = ["out:7", "split:key:7", "rng", "7"]  # the last two words go on the stack
    assert command(capsys, elf, "join_under_pad", *arguments, "--leakage", "value", *stuck)[0] == expected


def test_plots(capsys, elf, tmp_path):
    for name in "t.png", "t.svg":
        command(capsys, elf, "copy_shares", *SHARES, "--second-moment", "--plot", str(tmp_path / name))
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert ElementTree.parse(tmp_path / "t.svg").getroot().tag.endswith("svg")
    assert all(label in (tmp_path / "t.svg").read_text() for label in ("load bus", "threshold", "variances"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["copy_share", *SHARES], "did you mean 'copy_shares'"),
        (["copy_shares", "out:4", "secret:x:u32"], "past the 4 bytes of argument 1"),
        (["copy_shares", "out:8", "secret:x"], "cannot read the argument"),
        (["copy_shares", *SHARES, "--plot", "t.jpg"], ".png or .svg"),
        (["copy_shares", *SHARES, "--plot", "absent/t.png"], "no such folder"),
        (["copy_shares", *SHARES, "--reveal", "copy_shares+z"], "not an address"),
    ],
)
def test_bad_input(capsys, elf, words, message):
    status, out, err = command(capsys, elf, *words)
    assert (status, out) == (2, "")
    assert message in err


def test_a_terminal_gets_a_progress_bar_and_a_pipe_the_report(elf):
    ours, theirs = pty.openpty()
    words = [DUOMASK, "tvla", elf, "copy_shares", *SHARES, "--json", "--jobs", "2"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        report = json.load(process.stdout)
    shown = os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    assert (process.returncode, report["verdict"]) == (1, "leak")
    assert b"following the call" in shown or b"simulating" in shown


def test_other_commands_do_not_load_the_simulator():
    probe = "import sys, duomask.cli.verify; sys.exit(bool({'numba', 'matplotlib', 'duomask.sim'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0
