"""Files that version 0.1.0 read or wrote, in format 1. They are never regenerated."""

import json
from pathlib import Path

import pytest

from duomask import Options, compile_file, interpret, verify_assembly

RELEASED = Path(__file__).parents[1] / "released"
SOURCE = RELEASED / "sample.duo"


def test_a_source_means_what_it_did():
    assert interpret(SOURCE, "sample", [0x12, 0xC4], 0xA1B2C3D4) == [210]
    assert compile_file(SOURCE, Options("cortex-m4")).report.verdict == "proved"


def fields(report):
    return {*report, *(f"functions.{key}" for key in report["functions"][0])}


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_assembly_is_still_read_and_its_report_keeps_every_field(target):
    stored = json.loads((RELEASED / f"{target}.json").read_text())
    report = verify_assembly(RELEASED / f"{target}.S", against=SOURCE).as_json()
    (function,), (before,) = report["functions"], stored["functions"]
    assert function["result"]["verdict"] == "tested"
    assert (report["interrupts"], function["longest_wait"]) == ("open", None)
    assert fields(stored) <= fields(report)
    assert {key for key in stored if stored[key] != report[key]} == {"verdict", "functions"}
    assert {key for key in before if before[key] != function[key]} <= {"verdict", "findings", "cycles"}
    assert function["cycles"] == {"cortex-m4": 475, "rv32i": 466}[target]
    assert "open, so an interrupt may see shares" in str(verify_assembly(RELEASED / f"{target}.S"))


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_assembly_leaks_only_on_channels_that_its_model_lacked(target):
    (function,) = verify_assembly(RELEASED / f"{target}.S").functions
    assert function.verdict == "leak"
    assert {finding.channel for finding in function.findings if "port" not in finding.channel} == set()
    assert verify_assembly(RELEASED / f"{target}.S", leakage="register").verdict == "proved"
