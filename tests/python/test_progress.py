"""Progress is shown on a terminal, after a while, and nowhere else."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from duomask import Options, compile_file, verify_assembly

SOURCE = "export fn gate(x: u2, y: u2) -> u2 { return x & y }\n"
# The command, with a proof that takes a second and a given patience.
SCRIPT = """if True:
    import sys, time
    from duomask.cli import main, progress
    from duomask.proof.verifier import Verifier
    report, progress._PATIENCE = Verifier.report, float(sys.argv[1])
    Verifier.report = lambda *arguments: time.sleep(1) or report(*arguments)
    sys.exit(main(sys.argv[2:]))
"""


def stderr_of(path, connect, patience, *more):
    ours, theirs = connect()
    command = [sys.executable, "-c", SCRIPT, str(patience), "verify", path, "--target", "rv32i", *more]
    environment = os.environ | {"TERM": "xterm", "FORCE_COLOR": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as stream:  # a terminal ends with an error
            while part := stream.read(4096):
                shown += part
        report = process.stdout.read()
    assert process.returncode == 0 and b"proved" in report and b"\x1b" not in report
    return shown


def test_a_terminal_shows_the_stage_and_function_and_is_left_clean(source):
    shown = stderr_of(source(SOURCE), pty.openpty, 0)
    shows_cursor, erases_line = b"\x1b[?25h", b"\x1b[2K"
    assert b"proving: gate" in shown and shows_cursor in shown and shown.endswith(erases_line)


@pytest.mark.parametrize("how", [(os.pipe, 0), (pty.openpty, 0, "--json"), (pty.openpty, 600)])
def test_nothing_is_shown_in_a_pipe_with_json_or_soon(source, how):
    assert stderr_of(source(SOURCE), *how) == b""


def test_python_is_told_each_stage(source, tmp_path):
    told = []
    compile_file(source(SOURCE), Options("rv32i"), progress=lambda *step: told.append(step)).write(tmp_path)
    assert list(dict.fromkeys(stage for stage, _ in told)) == ["masking", "scheduling", "proving", "checking results"]
    verify_assembly(tmp_path / "main.S", progress=lambda *step: told.append(step))
    assert told[-2:] == [("checking results", "gate"), ("proving", "gate")]
