"""A core is a file, and every command follows it."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from running import link, run

from duomask import DuomaskError, Options, compile_file, generate_adder, verify_assembly
from duomask.bench import measure_kernels
from duomask.cli import main
from duomask.machine import cores
from duomask.machine.elf import Firmware
from duomask.machine.isa import Route
from duomask.machine.leakage import Tap, Touch
from duomask.machine.targets import ASSEMBLY_TARGETS, TARGETS

ROOT = Path(__file__).parents[2]
BOARD = re.search(r"```toml\n(.*?)```", (ROOT / "docs/cores.md").read_text(), re.DOTALL)[1]
SLOW_JUMPS = '[cycles]\nsource = "a test"\nmodel = "cortex-m3"\nparameters.refill = 5\n'
CALL = "duo_add32 out:8 secret:x:u32 secret:y:u32 random:1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has an adder for the default core and one for the board's, each also linked."""
    folder = tmp_path_factory.mktemp("cores")
    (folder / "board.toml").write_text(BOARD + SLOW_JUMPS)
    for name, core, jobs in (("default", None, 1), ("board", folder / "board.toml", 2)):
        generate_adder(32, Options("cortex-m4", core=core), jobs=jobs).write(folder / name)
        link([folder / name / "duo_add32.S"], "cortex-m4")
    return folder


@pytest.fixture
def duomask(folder, monkeypatch, capsys):
    """Runs a command in that folder. Returns its status, and its report or its error."""
    monkeypatch.chdir(folder)

    def command(line):
        status = main([*line.split(), "--json"])
        printed = capsys.readouterr()
        return status, json.loads(printed.out) if status < 2 else printed.err

    return command


def test_default_code_leaks_in_the_added_channel(duomask):
    assert duomask("verify default/duo_add32.S")[0] == 0
    status, report = duomask("verify default/duo_add32.S --core board.toml --jobs 2")
    assert (status, report["verdict"], report["model"]) == (1, "leak", "board.toml")
    findings = report["functions"][0]["findings"]
    assert {finding["channel"] for finding in findings} == {"port"}
    assert any(finding["witness"] for finding in findings)


def test_code_for_the_core_avoids_its_channel(duomask):
    status, report = duomask("verify board/duo_add32.S --core board.toml")
    assert (status, report["verdict"], report["model"]) == (0, "proved", "board.toml")
    assert duomask("verify board/duo_add32.S --core cortex-m4")[1]["model"] == "Cortex-M3/M4"


def test_tvla_samples_the_added_channel(duomask):
    assert duomask(f"tvla default/duo_add32.elf {CALL} --traces 2000")[0] == 0
    status, report = duomask(f"tvla default/duo_add32.elf {CALL} --traces 2000 --core board.toml")
    assert status == 1 and {leak["channel"] for leak in report["leaks"]} == {"port"}
    assert duomask(f"tvla board/duo_add32.elf {CALL} --traces 2000 --core board.toml")[0] == 0


@pytest.mark.parametrize("what", ["default/duo_add32.S", f"default/duo_add32.elf {CALL}"])
def test_bench_counts_the_cycles_of_the_core(duomask, what):
    (usual,), (slow,) = (duomask(f"bench {what} {core}")[1]["measurements"] for core in ("", "--core board.toml"))
    assert slow["cycles"] == usual["cycles"] + 3  # its one jump is the return


@pytest.mark.parametrize(
    "line", ["verify board/duo_add32.S", "bench board/duo_add32.S", f"tvla board/duo_add32.elf {CALL}"]
)
def test_code_for_a_users_core_is_not_judged_in_another_unasked(duomask, line):
    status, error = duomask(line)
    assert status == 2 and "board.toml" in error and "--core" in error


def test_code_for_a_built_in_core_is_judged_in_it(tmp_path, monkeypatch, source):
    monkeypatch.setitem(cores.BUILT_IN, "newcomer", source('model = "New"\n' + BOARD, "newcomer.toml"))
    generated = generate_adder(4, Options("cortex-m3", core="newcomer"))
    generated.write(tmp_path)
    generate_adder(4, Options("cortex-m3"), name="usual").write(tmp_path)
    assert verify_assembly(tmp_path / "duo_add4.S").as_json()["model"] == "New"
    assert measure_kernels(generated)[0].model == "New"
    assert Firmware(link([tmp_path / "duo_add4.S"], "cortex-m3")).core.model == "New"
    mixed = link([tmp_path / "duo_add4.S", tmp_path / "usual.S"], "cortex-m3")
    with pytest.raises(DuomaskError, match="different cores"):
        Firmware(mixed)
    assert {routine.options.profile.model for routine in Firmware(mixed, "newcomer").routines} == {"New"}


def test_equal_requests_give_one_core(source):
    assert Options("rv32i", core="rv32") == Options("rv32i")
    first, second = (Options("cortex-m4", core=source(BOARD, f"{place}/board.toml")) for place in "ab")
    assert first.profile is second.profile is not Options("cortex-m4").profile


def test_the_cache_and_the_depfile_cover_what_a_core_extends(tmp_path, monkeypatch, source):
    monkeypatch.delenv("DUOMASK_NO_CACHE")
    monkeypatch.setenv("DUOMASK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    top, cycles = source('extends = "below/base.toml"', "top.toml"), []
    for extra in ("", SLOW_JUMPS, ""):
        base = source('extends = "cortex-m4"\n' + extra, "below/base.toml")
        generated = generate_adder(2, Options("cortex-m4", core=top))
        assert {top, base} <= set(generated.sources)
        cycles.append(generated.report.functions[0].cycles)
    assert cycles[0] == cycles[1] - 3 == cycles[2]
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_a_special_class_follows_its_general_one_unless_it_is_named(source):
    text = BOARD + 'writes.indexed_load = ["possible old result", "likely mirrored source 1"]\nwrites.short_load = []\n'
    text += 'writes.pop = "memory"\n'
    latches = Options("cortex-m4", core=source(text, "x.toml")).profile.pipeline.latches
    added = {route: [touch for touch in touches if touch.latch == "port"] for route, touches in latches.items()}
    assert added[Route.POP_AS_LOAD] == added[Route.POP] == [Touch("port", Tap.MEMORY)]
    assert added[Route.SHORT_LOAD] == []
    assert added[Route.INDEXED_LOAD] == [
        Touch("port", Tap.OLD_RESULT, sure=False, likely=False),
        Touch("port", Tap.SOURCE, 1, sure=False, mirrored=True),
    ]


def test_the_hazard_belongs_to_the_core(tmp_path, source):
    patient = source('extends = "scarv"\nhazards.wait_state.slots = 0', "patient.toml")
    program = source("export fn f(independent x: [u32; 2], y: u32) -> [u32; 2] { return [x[0] & y, x[1] & y] }")
    compile_file(program, Options("rv32i-ise", "value", core=patient)).write(tmp_path)
    (function,) = verify_assembly(tmp_path / "main.S", core="scarv").functions
    assert {finding.channel for finding in function.findings} == {"hazard"}


CHANNEL = 'extends = "cortex-m4"\n[channels.x]\nsource = "s"\n'
PORT = 'extends = "cortex-m4"\n[ports.p]\nsource = "s"\nlag = 1\n'
BAD_FILES = {
    "extends = ?": "cannot read .*line 1",
    "a = " + "[" * 5000: "cannot read",
    "#" * 70_000: "larger than the limit",
    "": "family: this key is missing",
    "extends = 3": "extends: must be a string",
    'extends = "scarf"': "extends: unknown core 'scarf'.*did you mean 'scarv'",
    'extends = "bad.toml"': "extends itself",
    'extends = "gone.toml"': "extends: cannot read .*gone.toml",
    'extends = "scarv"': "runs rv32 code, and this code is thumb2.*cortex-m4",
    'extends = "cortex-m4"\nchanels = {}': "no key 'chanels'",
    'extends = "cortex-m4"\nchannels = 3': "channels: must be a table",
    'extends = "cortex-m4"\nshadow = "none"': "shadow: must be a table",
    'extends = "cortex-m4"\nmodel = "a */ b"': "model: .* is not a name",
    'extends = "cortex-m4"\nfamily = "z80"': "family: 'z80' is unknown",
    'extends = "cortex-m4"\nshadow.slots = -1': "shadow.slots: must be from 0 to 8",
    'extends = "cortex-m4"\nshadow.slots = 1.5': "shadow.slots: must be an integer",
    'extends = "cortex-m4"\nshadow.executes = "no"': "shadow.executes: must be true or false",
    'extends = "cortex-m4"\n' + SLOW_JUMPS.replace("m3", "m9"): "cycles.model: 'cortex-m9' is unknown",
    'extends = "cortex-m4"\n' + SLOW_JUMPS.replace("refill", "jump"): "cycles.parameters: 'jump' is unknown",
    'extends = "scarv"\nhazards.wait_state.instructions = "add"': "instructions: 'add' is unknown",
    'extends = "cortex-m4"\nchannels.x.writes.load = "result"': r"'x'\].source: this key is missing",
    CHANNEL: r"'x'\].writes: this key is missing",
    CHANNEL + 'writes.lode = "result"': "writes: 'lode' is unknown.*did you mean 'load'",
    CHANNEL + "writes.load = [1]": r"writes\['load'\]: must be a string",
    CHANNEL + 'writes.load = "maybe result"': "writes.load: 'maybe result' is not a write",
    CHANNEL + 'writes.move = "source 1"': "writes.move: these instructions have no 'source 1'",
    CHANNEL + 'writes.move = "memory"': "writes.move: these instructions have no 'memory'",
    CHANNEL.replace(".x]", ".control]") + "writes = {}": "reports use 'control'",
    'extends = "cortex-m4"\n' + "".join(f'channels.c{n} = {{source = "s", writes = {{}}}}\n' for n in range(11)): "17",
    'extends = ["cortex-m4", "ibex"]': "extends: these cores are of different families",
    "extends = " + json.dumps(["cortex-m4"] * 17): "more than 16 files",
    CHANNEL + 'writes.load = "base plus port 9"': "writes.load: 'port 9' is unknown",
    CHANNEL + 'writes.move = "base plus decode port 1"': "writes.move: these instructions have no 'base plus",
    PORT: r"'p'\].selects: this key is missing",
    PORT + 'selects.lode = "none"': "selects: 'lode' is unknown.*did you mean 'load'",
    PORT + 'selects.load = "rs1"': "selects.load: 'rs1' does not name a register",
    PORT + 'selects.load = "bits 3:0"': "selects.load: in this family only `short` can name bits",
    PORT + 'selects = {}\nhalf = "upper"': "half: 'upper' is unknown",
    PORT.replace("1", "5") + "selects = {}": "lag: must be from 0 to 4",
    PORT + 'selects = {}\nshort.01- = "none"': "short: '01-' is not a pattern",
    PORT + 'selects = {}\nshort.---------------- = "bits 16:14"': "at most 5 of the bits from 15 to 0",
    PORT + 'selects = {}\nshort.---------------- = "bits 0:2"': "with the highest first",
    PORT.replace(".p]", ".result]") + "selects = {}": "ports: reports use 'result'",
    'extends = "rp2350-arm"\nload_buffers.count = 9': "load_buffers.count: must be from 0 to 8",
}


@pytest.mark.parametrize(("text", "message"), BAD_FILES.items(), ids=BAD_FILES.values())
def test_a_bad_file_is_explained(source, text, message):
    with pytest.raises(DuomaskError) as raised:
        Options("cortex-m4", core=source(text, "bad.toml"))
    assert "bad.toml" in str(raised.value) and re.search(message, str(raised.value), re.DOTALL), str(raised.value)


@pytest.mark.parametrize(("target", "core"), [("c", "scarv"), ("rv32i", "cortex-m4"), ("rv32i", ""), ("rv32i", 3)])
def test_a_core_must_fit(target, core):
    with pytest.raises(DuomaskError, match="core"):
        Options(target, core=core)


@pytest.mark.parametrize("target", ASSEMBLY_TARGETS)
def test_a_printed_core_is_the_core(target, source, capsys):
    assert main(["cores", TARGETS[target].facts["core"]]) == 0
    copy, original = Options(target, core=source(capsys.readouterr().out, "copy.toml")).profile, Options(target).profile
    assert replace(copy.file.description, model=original.model) == original.file.description


def test_the_lists_of_targets_agree(source):
    script = f'include("{ROOT}/cmake/Targets.cmake")\n_duomask_list_targets(names)\nmessage(STATUS "${{names}}")'
    assert run("cmake", "-P", source(script, "list.cmake")) == f"-- {';'.join(TARGETS)}\n"
    kernels = {name: target.facts["kernels"] for name, target in TARGETS.items()}
    listed = run("env", "DUOMASK_RUN_CACHE=unused", "bash", "-c", f"source {ROOT}/scripts/common.sh; targets kernels")
    assert dict(map(str.split, listed.splitlines())) == kernels
    assert {folder.name for folder in (ROOT / "lib/generated").iterdir()} == set(kernels.values())
    toolchains = {f"{target}-{compiler}" for target in ASSEMBLY_TARGETS for compiler in ("gcc", "clang")}
    assert {file.stem for file in (ROOT / "toolchains").iterdir()} == {"common", *toolchains}
    probed = set(re.findall(r"duomask-fits\[(.*)]", (ROOT / "cmake/core_probe.c").read_text()))
    assert probed == {name for name, target in TARGETS.items() if "unannounced" not in target.facts}


@pytest.mark.parametrize("name", ASSEMBLY_TARGETS)
def test_cmake_numbers_registers_as_the_compiler_does(name):
    target = TARGETS[name]
    numbers = [{target.isa.register(n) for n in names.split(",")} for names in target.facts["register_names"].split()]
    assert numbers == [{number} for number in range(len(target.isa.registers))]
