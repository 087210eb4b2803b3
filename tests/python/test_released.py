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


@pytest.mark.parametrize("target", ["cortex-m4", "rv32i"])
def test_assembly_is_still_proved_and_its_report_keeps_every_field(target):
    stored = json.loads((RELEASED / f"{target}.json").read_text())
    report = verify_assembly(RELEASED / f"{target}.S", against=SOURCE).as_json()
    assert report["functions"][0].pop("result")["verdict"] == "tested"
    assert (report.pop("interrupts"), report["functions"][0].pop("longest_wait")) == ("open", None)
    assert report == stored
    assert "open, so an interrupt may see shares" in str(verify_assembly(RELEASED / f"{target}.S"))
