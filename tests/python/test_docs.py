"""The manual's examples. A page's blocks run in order, in one folder.

A `duo`, `c` or `toml` block whose first line is a file name is saved under it. In a `console` block, each line of
output must be part of what its command prints. `sh` blocks are scripts that other tests cover, and `text` blocks do
not run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from duomask import Options, compile_file

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def shell(command):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "200"}
    done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, check=False)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def run_console(text):
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *expected = step.splitlines()
        status, printed = shell(command)
        assert status == any("leak" in line.lower() for line in expected), f"{command}\n{printed}"
        assert [line for line in expected if " ".join(line.split()) not in printed] == [], printed


def run_block(language, text):
    if named := re.match(r"(?:#|/\*) (\w+\.(?:duo|c|toml))\b", text):
        Path(named[1]).write_text(text)
    elif language == "duo":
        Path("block.duo").write_text(text)
        assert compile_file("block.duo", Options("rv32i-ise")).report.verdict == "proved"
    elif language == "c":  # a prototype that differs from the header's is an error
        Path("block.c").write_text("#include <duomask/duomask.h>\n" + text.replace("duo_X", "duo_sm4"))
        assert shell("cc -std=c99 -Wall -Wextra -Wno-array-parameter -Iinclude -fsyntax-only block.c") == (0, "")
    elif language == "python":
        Path("block.py").write_text(text)
        status, printed = shell("python block.py")
        assert status == 0, printed
    elif language == "console":
        run_console(text)
    else:
        assert language in ("sh", "cmake", "text")


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("examples", "include", "lib", "tests"):
        Path(folder).symlink_to(ROOT / folder)
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        run_block(language, text)


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in [h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", target.read_text(), re.M)]


def test_a_wrong_example_is_noticed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("include").symlink_to(ROOT / "include")
    for language, text in [("console", "$ echo 1\n2\n"), ("console", "$ false\n"), ("c", "int duo_X_wipe(void);")]:
        with pytest.raises(AssertionError):
            run_block(language, text)
