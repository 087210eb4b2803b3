"""Any number of jobs gives the same bytes, and a worker that fails ends the command as any failure does."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from duomask import DuomaskError, Options, compile_file
from duomask.cli import main
from duomask.driver import inspection
from duomask.errors import Position
from duomask.support.team import Task, Team

SEVERAL = """
outline fn mix(x: u8, y: u8) -> u8 { return (x & y) ^ (x >> 1 | y) }
export fn first(x: u8, y: u8) -> u8 { return mix(mix(x, y), x) }
export fn apart(x: u6, y: u6) -> u6 { return x - y }
export fn second(inout x: [u8; 4], y: u8) {
    loop i in 0..20 { x = [x[1], x[2], x[3], mix(y, ~x[0])] }
}
"""
LEAKY = "gadget open(x) { return shares(x.0 ^ x.1, 0) }\nexport fn leaky(x: u2) -> u2 { return open(x) }\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    source(SEVERAL), source(SEVERAL + LEAKY, "leaky.duo")
    before = psutil.Process().children()
    yield
    assert psutil.Process().children() == before


@pytest.fixture
def delegating(monkeypatch):
    """Workers get every task. Otherwise a small job would be over before they are ready."""
    take = Team._take
    monkeypatch.setattr(Team, "_take", lambda team, who: None if who is team and team._workers else take(team, who))
    monkeypatch.setattr(os, "cpu_count", lambda: 3)


@pytest.mark.parametrize(
    "command",
    [
        "compile main.duo --target cortex-m4 --interrupts 200 -o out",
        "compile main.duo --target c -o out",
        "verify leaky.duo --target rv32i --json",
        "verify leaky.S --against leaky.duo",
        pytest.param("adder --list --width 1 --target rv32i", marks=pytest.mark.slow),
    ],
)
def test_the_outcome_is_the_same(delegating, capsys, command):
    def outcome(jobs):
        status = main([*command.split(), "--jobs", jobs])
        return status, capsys.readouterr(), {file.name: file.read_bytes() for file in Path().glob("out/*")}

    if "leaky.S" in command:
        compile_file("leaky.duo", Options("cortex-m4"), allow_leaks=True).write(".")
    alone = outcome("1")
    assert alone[0] == ("leaky" in command) and outcome("3") == alone


def test_functions_with_logic_in_common_are_proved_together():
    text = compile_file("main.duo", Options("rv32i")).code
    groups = inspection._groups(*inspection.Inspector().read(inspection.Assembly(text, "main.S")))
    assert sorted(groups) == [["apart"], ["first", "second"]]


def test_a_script_needs_no_guard(source):
    script = """if True:
        import duomask, duomask.support.team
        print("once")
        take = duomask.support.team.Team._take
        duomask.support.team.Team._take = lambda team, who: None if who is team else take(team, who)
        print(duomask.compile_file("main.duo", duomask.Options("rv32i"), jobs=2).report.verdict)
    """
    source("raise SystemExit(9)", "pickle.py")  # the working folder is not on a worker's path
    done = subprocess.run([sys.executable, source(script, "tools/script.py")], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once\nproved\n", "")


def meet(own, other):
    Path(own).touch()
    deadline = time.monotonic() + 120
    while not Path(other).exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    return Path(other).exists()


def note(log, item):
    log.append(item)
    return os.getpid(), list(log)


def test_tasks_run_at_once_and_a_chain_stays_in_its_process():
    with Team(2) as team:
        log = team.start(list)
        met = team.run("", [Task(own, partial(meet, own, other), chain=own) for own, other in ("ab", "ba")])
        noted = team.run("", [Task(item, partial(note, log, item), chain=item[0]) for item in ("b1", "a1", "b2", "a2")])
    assert met == {"a": True, "b": True} and noted["a2"][0] != noted["b2"][0]
    assert (noted["a2"][1], noted["b2"][1]) == (["a1", "a2"], ["b1", "b2"])


def fail(error, after=0):
    time.sleep(after)
    raise error


def test_the_first_tasks_error_is_raised_whole(delegating):
    first = DuomaskError("first", Position("main.duo", 3, 2, "text"), "a hint")
    with pytest.raises(DuomaskError) as raised, Team(3) as team:
        team.start(object)
        team.run("", [Task("a", partial(fail, first, 1)), Task("b", partial(fail, DuomaskError("second")))])
    assert str(raised.value) == str(first)


@pytest.mark.parametrize(
    ("do", "status", "message"),
    [
        (partial(signal.raise_signal, signal.SIGKILL), 2, "a worker process was killed by signal 9"),
        (partial(os._exit, 1), 2, "a worker process ended with status 1"),
        (partial(bytearray, 1 << 60), 2, "error: out of memory"),
        (partial(fail, KeyError("k")), 3, "the fault is the compiler's"),
    ],
)
def test_a_worker_that_fails(delegating, monkeypatch, capsys, do, status, message):
    monkeypatch.setattr("duomask.driver.compiler.Task", lambda name, _: Task(name, do))
    assert main(["compile", "main.duo", "--target", "c", "-o", "out", "--jobs", "2"]) == status
    assert message in capsys.readouterr().err and not Path("out").exists()


@pytest.mark.parametrize(("kill", "number", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(kill, number, status):
    command = [sys.executable, "-m", "duomask", "adder", "--width", "512", "--target", "rv32i", "-o", "out", "--jobs=2"]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, process_group=0, preexec_fn=interruptible) as process:
        while not (workers := [w for w in psutil.Process(process.pid).children() if w.cpu_times().user > 0.2]):
            assert process.poll() is None
            time.sleep(0.01)
        kill(process.pid, number)
        assert (process.stderr.read(), process.wait()) == (b"", status)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive) and not Path("out").exists()


def test_there_must_be_a_job(capsys):
    assert main(["compile", "main.duo", "--target", "c", "-o", "out", "--jobs", "0"]) == 2
    assert "jobs must be at least 1" in capsys.readouterr().err
