"""Compiles random programs, runs what comes out, and compares it with their model."""

import random
import re
import signal
import subprocess
import tempfile
import traceback
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from unittest import mock

from running import RAM, Emulator, link, run

from duomask import DuomaskError, compile_file
from duomask.lang import modules
from duomask.machine.options import MIN_WAIT, OPEN

from .calls import Call
from .model import Undefined

_CALLS = 4  # of each program; in every second one, outputs are inputs too
_CPU_SECONDS = 120  # to compile one program, so that a hang is a failure like any other
_WAITS = (MIN_WAIT, 1000, MIN_WAIT, 350, OPEN)  # short ones, so that small programs get windows
_C_FLAGS = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-ftrivial-auto-var-init=pattern"]
_DRIVER = """
#include <stdio.h>
#include <stdlib.h>
static uint32_t memory[1 << 14];
#define P(n) (void *)((char *)memory + atoi(argv[2 + n]))
int main(int argc, char **argv)
{
    size_t size = fread(memory, 1, sizeof memory, stdin);
    switch (atoi(argv[1])) {
    %s
    }
    return argc < 2 || fwrite(memory, 1, size, stdout) != size;
}
"""

# Half the time for a small program would go to parsing the standard library again.
parsing_once = mock.patch.object(modules, "parse", lru_cache(modules.parse))


@contextmanager
def time_limit(seconds):
    def expire(*_):
        raise TimeoutError(f"more than {seconds} s of CPU time")

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


def _on_host(codes, folder):
    """One executable for all programs. Each call is a process, so that a crash is only a failure."""
    cases = []
    for program in codes:
        count = sum(1 + ("split" in parameter.qualifiers) for parameter in program.interface) + 1
        cases.append(f"case {program.seed}: {program.main.name}({', '.join(f'P({n})' for n in range(count))}); break;")
    units = [re.sub(r"\bduo_", f"duo{program.seed}_", code) for program, code in codes.items()]
    (folder / "all.c").write_text("".join(units) + _DRIVER % "\n".join(cases))
    run("cc", *_C_FLAGS, folder / "all.c", "-o", folder / "all")

    def execute(program, call):
        command = [folder / "all", *map(str, [program.seed, *call.pointers])]
        return subprocess.run(command, input=call.memory, capture_output=True, check=True, timeout=60).stdout

    return execute


def _on_core(codes, folder, target):
    sources = {folder / f"{program.main.name}.S": code for program, code in codes.items()}
    for source, code in sources.items():
        source.write_text(code)
    emulator = Emulator(link(list(sources), target), target)

    def execute(program, call):
        emulator.cpu.mem_write(RAM, bytes(call.memory))
        emulator.run(program.main.name, *(RAM + offset for offset in call.pointers))
        return emulator.cpu.mem_read(RAM, len(call.memory))

    return execute


@parsing_once
def _compile(program, options, folder):
    path = folder / "random.duo"
    path.write_text(str(program))
    options = replace(options, interrupts=_WAITS[program.seed % len(_WAITS)])
    with time_limit(_CPU_SECONDS):
        return compile_file(path, options, allow_leaks=program.path_depends_on_inputs)


def _run(generated, target, folder):
    codes = {program: output.code for program, output in generated.items()}
    try:
        execute = _on_host(codes, folder) if target == "c" else _on_core(codes, folder, target)
    except AssertionError as error:
        if len(generated) == 1:
            return dict.fromkeys(generated, f"the output does not build\n{error}")
        alone = [_run({program: output}, target, folder) for program, output in generated.items()]
        return {program: fault for faults in alone for program, fault in faults.items()}
    faults = {program: _first_fault(program, output.header, execute) for program, output in generated.items()}
    return {program: fault for program, fault in faults.items() if fault}


def _first_fault(program, header, execute):
    random_words = int(re.search(rf"#define {program.main.name.upper()}_RANDOM_WORDS +(\d+)", header)[1])
    noise = random.Random(program.seed)
    for number in range(_CALLS):
        try:
            call = Call(program, random_words, noise, aliased=number % 2)
        except Undefined:
            continue  # on the path that a `while` takes for these inputs
        try:
            after = execute(program, call)
        except Exception as error:
            return f"the output crashes\n{error!r}"
        if fault := call.fault(after):
            return fault
    return None


def failures(programs, options, tamper=lambda generated: generated):
    """For each program that fails, why. The first line of that names the kind of failure."""
    generated, faults = {}, {}
    with tempfile.TemporaryDirectory() as name:
        for program in programs:
            try:
                generated[program] = tamper(_compile(program, options, Path(name)))
            except DuomaskError as error:
                faults[program] = f"refused: {error.message.splitlines()[0]}\n{error}"
            except Exception as error:
                faults[program] = f"duomask crashes with {type(error).__name__}\n{traceback.format_exc(-4)}"
        return faults | (_run(generated, options.target, Path(name)) if generated else {})


def report(program, fault):
    """A source file that says what is wrong with it."""
    return "".join(f"# {line}\n" for line in f"seed {program.seed}: {fault}".splitlines()) + str(program)
