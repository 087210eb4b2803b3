"""Status 1 means a leak. Every other failure ends with a message of our own, in the shell and in Python."""

import errno
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import duomask
from duomask import DuomaskError, Options, bench, sim
from duomask.cli import main
from duomask.driver import api
from duomask.search import search

C = Options("c")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    source("const N = 1\nexport fn f(inout x: [u32; 2]) { x ^= N }\n", "f.duo")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (MemoryError(), 2, "out of memory"),
        (RecursionError(), 2, "nests too deeply"),
        (OSError(errno.EMFILE, "Too many open files", "x"), 2, "cannot use x: Too many open files"),
        (ImportError("failed to map segment"), 2, "cannot load a library"),
        (KeyError("k"), 3, "the fault is the compiler's"),
        (AssertionError(), 3, "test_exits.py"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_any_failure_has_its_status(monkeypatch, capsys, error, status, message):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(api, "verify_assembly", fail)
    assert main(["verify", "f.S"]) == status
    assert message in capsys.readouterr().err


def test_any_failure_while_memory_is_short_is_put_down_to_that(monkeypatch, capsys):
    monkeypatch.setattr(api, "verify_assembly", None)
    monkeypatch.setattr("duomask.cli.memory._BYTES_TO_LOAD", 1 << 60)
    assert main(["verify", "f.S"]) == 2
    assert "out of memory" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("compile f.duo --target c -o . >/dev/full", "No space left"),
        ("--help >/dev/full", "No space left"),
        ("compile f.duo --target c -o . >&-", "standard output is closed"),
        ("verify missing.S 2>/dev/full", ""),
    ],
)
def test_a_stream_that_takes_nothing(rest, message):
    done = subprocess.run(f"'{sys.executable}' -m duomask {rest}", shell=True, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr


@pytest.mark.parametrize("megabytes", [50, 90, 130])
def test_too_little_memory_to_start(megabytes):
    command = f"ulimit -v {megabytes}000; '{sys.executable}' -m duomask verify f.duo --target rv32i"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 2 and "memory" in done.stderr and "Traceback" not in done.stderr


def test_a_search_that_runs_out_of_time_is_no_leak():
    assert main(["search", "a & b & c", "--target", "rv32i", "--time-limit", "0.01"]) == 2


def test_a_path_need_not_fit_the_terminals_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["export", "--target", "c", "-o", "ключ\udcff"]) == 0
    assert b"duomask.mk" in sys.stdout.buffer.getvalue()


@pytest.mark.parametrize(
    "call",
    [
        lambda: Options(None),
        lambda: Options("c", leakage=3),
        lambda: Options("cortex-m4", reserve="r9"),
        lambda: Options("cortex-m4", reserve=(9,)),
        lambda: duomask.generate_adder("32", C),
        lambda: duomask.generate_adder(8.0, C),
        lambda: duomask.generate_adder(8, "c"),
        lambda: duomask.generate_adder(8, C, name=5),
        lambda: duomask.generate_adder(8, C, allow_leaks="no"),
        lambda: duomask.generate_adder(8, C, roled=True),
        lambda: duomask.compile_file(None, C),
        lambda: duomask.compile_file(b"f.duo", C),
        lambda: duomask.compile_file("a\0b.duo", C, name="a"),
        lambda: duomask.compile_file(Path("\ud800.duo"), C),
        lambda: duomask.compile_file("f.duo", C, defines={"N": "2"}),
        lambda: duomask.compile_file("f.duo", C, defines=["N=2"]),
        lambda: duomask.compile_file("f.duo", C).write(None),
        lambda: duomask.compile_file("f.duo", C).write("f.duo"),
        lambda: duomask.verify_assembly(None),
        lambda: duomask.verify_assembly("."),
        lambda: duomask.export_library(None, C),
        lambda: duomask.export_library("lib", "c"),
        lambda: search([1], "rv32i"),
        lambda: search(["a & b"], "rv32i", seconds="1"),
        lambda: sim.trace(None, "f"),
        lambda: sim.tvla("f"),
        lambda: sim.parse_argument(4),
        lambda: bench.measure_kernels(None),
        lambda: bench.measure_function("a.elf", "f", ["out:4"]),
        lambda: duomask.interpret("f.duo", None, [1, 2]),
        *(
            lambda x=x: duomask.interpret("f.duo", "f", x)
            for x in (None, 1.5, "12", [1, None], {1, 2}, [1], [1, 2, 3], [[1], [2]], [1, 1 << 32])
        ),
    ],
)
def test_a_bad_argument_is_an_error_of_ours(call):
    with pytest.raises(DuomaskError):
        call()


def test_what_stands_for_the_right_type_is_taken():
    assert Options("cortex-m4", reserve=["r9"]) == Options("cortex-m4", reserve=("r9",))
    assert duomask.generate_adder(np.int64(2), C).name == "duo_add2"
    for words in ((4, 6), b"\4\6", np.array([4, 6])):
        assert duomask.interpret(Path("f.duo"), "f", words, defines={"N": np.uint8(1)}) == [[5, 7]]
