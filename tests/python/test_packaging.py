"""The package works away from the checkout, and so do the sources that it exports."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from simulation import ROOT, run

from duomask import DuomaskError, Options, export_library
from duomask.cli import main

AES_CIPHERTEXT = "69c4e0d86a7b0430d8cdb78070b4c55a"  # FIPS 197, appendix C.1
MAKEFILE = """include vendor/duomask.mk
app: main.c $(DUOMASK_SOURCES)
\t$(CC) $(CFLAGS) $(DUOMASK_CFLAGS) $^ -Wl,--gc-sections -o $@
"""


def make(folder, *variables):
    (folder / "Makefile").write_text(MAKEFILE)
    shutil.copy(ROOT / "examples/find-package/main.c", folder)
    return subprocess.run(["make", "-C", folder, *variables], capture_output=True, text=True)


def git_url(folder):
    """Of a repository of the working tree as it is now."""
    for name in ("gen", "templates", "cmake", "include", "lib"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "."],
    ):
        run("git", "-C", folder, *command)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_runs_the_main_job(tmp_path, origin):
    site, pip, offline = (
        tmp_path / "site",
        [sys.executable, "-m", "pip", "--quiet"],
        ["--no-deps", "--no-build-isolation"],
    )
    if origin == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if origin == "wheel" else git_url(tmp_path / "repository")
    run(*pip, "install", *offline, "--target", site, package)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert Path(python("-c", "import duomask; print(duomask.__file__)").strip()).is_relative_to(site)
    python("-m", "duomask", "adder", "--width", "8", "--target", "rv32i", "-o", ".")
    assert "verdict: proved" in (tmp_path / "duo_add8.S").read_text()
    (tmp_path / "own.duo").write_text(
        "import aes\nexport fn f(k: [u32; 4]) -> [u32; 4] { return aes.encrypt(k, u32([0; 4])) }"
    )
    encrypted = python("-c", "import duomask; print(hex(duomask.interpret('own.duo', 'f', [0] * 4)[0][0]))")
    assert encrypted.strip() == "0xd44be966"  # the zero block under the zero key starts 66 e9 4b d4
    python("-m", "duomask", "export", "--target", "c", "-o", "vendor")
    assert make(tmp_path).returncode == 0
    assert run(tmp_path / "app").strip() == AES_CIPHERTEXT


@pytest.mark.parametrize(
    ("target", "compiler", "fit", "unfit"),
    [
        ("cortex-m4", "arm-none-eabi-gcc", "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16", "-mcpu=cortex-m0"),
        ("cortex-m0plus", "arm-none-eabi-gcc", "-mcpu=cortex-m0 -mthumb", "-mcpu=cortex-m4 -mthumb"),
        ("rv32e", "riscv64-unknown-elf-gcc", "-march=rv32ec -mabi=ilp32e", "-march=rv32i -mabi=ilp32"),
        ("rv32i", "riscv64-unknown-elf-gcc", "-march=rv32imac -mabi=ilp32", "-march=rv32e -mabi=ilp32e"),
    ],
)
def test_exported_sources_build_for_their_core_alone(tmp_path, target, compiler, fit, unfit):
    export_library(tmp_path / "vendor", Options(target))
    common = "CFLAGS=--specs=picolibc.specs --oslib=semihost -Wl,--defsym=__flash_size=0x100000"
    assert f"was exported for {target}" in make(tmp_path, f"CC={compiler}", f"{common} {unfit}").stderr
    built = make(tmp_path, f"CC={compiler}", f"{common} {fit}")
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize(
    ("macro", "expected"), [("", {"cpsid"}), ("-DDUO_INTERRUPTS_OPEN", set()), ("-DDUO_INTERRUPTS_HOOKS", {"basepri"})]
)
def test_a_macro_switches_the_interrupts_of_exported_sources(tmp_path, macro, expected):
    export_library(tmp_path / "vendor", Options("cortex-m4"))
    flags = "-mcpu=cortex-m4 --specs=picolibc.specs --oslib=semihost -Wl,--defsym=__flash_size=0x100000"
    built = make(tmp_path, "CC=arm-none-eabi-gcc", f"CFLAGS={flags} {macro} {ROOT / 'tests/tvla/hooks.c'}")
    assert built.returncode == 0, built.stderr
    assert set(re.findall("cpsid|basepri", run("arm-none-eabi-objdump", "-d", tmp_path / "app").lower())) == expected


def test_exported_sources_meet_no_file_of_the_project(tmp_path):
    """Its objects share one folder, and its headers come last on the include path."""
    written = export_library(tmp_path / "vendor", Options("c"))
    stems = [file.stem for file in written if file.suffix == ".c"]
    assert len(set(stems)) == len(stems) and all(stem.startswith("duo") for stem in stems)
    (tmp_path / "own/core").mkdir(parents=True)
    (tmp_path / "own/core/memory.h").write_text("#define OURS 1\n")
    (tmp_path / "own.c").write_text('#include "core/memory.h"\nint ours = OURS;\n')
    built = make(tmp_path, "CFLAGS=own.c -idirafter own")
    assert built.returncode == 0, built.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "platforms",
    [
        "manylinux_2_28_x86_64 manylinux_2_17_x86_64",
        "manylinux_2_28_aarch64 manylinux_2_17_aarch64",
        "macosx_14_0_x86_64",
        "macosx_14_0_arm64",
        "win_amd64",
    ],
)
def test_every_dependency_has_a_wheel(tmp_path, platforms):
    """pip would judge the markers by this machine, so they are judged here."""
    system, machine = platforms.split()[0].partition("_")[0], re.search(r"x86_64|aarch64|arm64|amd64", platforms)[0]
    marks = {"sys_platform": {"macosx": "darwin", "win": "win32"}.get(system, "linux"), "platform_machine": machine}
    listed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    wanted = [f"{one.name}{one.specifier}" for one in listed if not one.marker or one.marker.evaluate(marks)]
    options = ["--only-binary=:all:", "--python-version=3.12", *(f"--platform={name}" for name in platforms.split())]
    run(sys.executable, "-m", "pip", "download", "--quiet", "--dest", tmp_path, *options, *wanted)
    assert len(list(tmp_path.glob("*.whl"))) > len(wanted)


def test_export_refuses_to_work_without_jobs(tmp_path, capsys):
    assert main(["export", "--target", "c", "--no-cache", "--jobs", "0", "-o", str(tmp_path)]) == 2
    assert "jobs must be at least 1" in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.slow
def test_export_follows_the_options(tmp_path):
    written = export_library(tmp_path, Options("rv32i-ise", "register", reserve=("s11",)), jobs=2)
    kernels = [file.read_text() for file in written if file.suffix == ".S"]
    assert len(kernels) == len(list(ROOT.glob("lib/*/duo_*.duo")))
    assert all("leakage: register" in text and "reserve: s11" in text for text in kernels)
    assert "-ffixed-x27 -fomit-frame-pointer -fno-lto" in (tmp_path / "duomask.mk").read_text()


@pytest.mark.parametrize(("target", "register"), [("cortex-m4", "ip"), ("rv32i", "t1"), ("rv32i", "r9")])
def test_export_refuses_a_register_that_c_cannot_keep_free(tmp_path, target, register):
    with pytest.raises(DuomaskError, match=register):
        export_library(tmp_path, Options(target, reserve=(register,)))
    assert not list(tmp_path.iterdir())
