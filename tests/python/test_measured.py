"""`duomask tvla --measured`: each format, bad files, and the way from a leak on the bench to code without it."""

import json
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import h5py
import numpy as np
import pytest
import trsfile
from scalib.metrics import Ttest
from simulation import link
from trsfile.parametermap import TraceParameterMap
from trsfile.traceparameter import ByteArrayParameter

from duomask import DuomaskError, Options, generate_adder
from duomask.cli import main
from duomask.machine.cores.timing import Clock
from duomask.sim import Firmware, Output, Random, Secret, trace, tvla_measured
from duomask.sim.experiments import Against, Experiments
from duomask.sim.measured import sums

COUNT, SAMPLES, MEAN_AT, VARIANCE_AT = 3000, 40, 11, 29
FIXED = bytes(range(16))


def campaign(count=COUNT, leaks=True):
    """Samples, classes and plaintexts."""
    source = np.random.default_rng(5)
    classes = source.integers(2, size=count)
    samples = source.normal(0, 20, (count, SAMPLES))
    if leaks:
        samples[:, MEAN_AT] += 15 * classes
        samples[:, VARIANCE_AT] *= 1 + classes
    texts = np.where(classes[:, None], source.integers(256, size=(count, 16)), list(FIXED)).astype(np.uint8)
    return (samples + 3000).astype(np.int16), classes, texts


def as_numpy(folder, samples, classes, _):
    np.save(folder / "t.npy", samples)
    np.save(folder / "c.npy", classes)
    return folder / "t.npy", {"classes": folder / "c.npy"}


def as_hdf5(folder, samples, _, texts):
    metadata = np.zeros(len(texts), dtype=[("plaintext", np.uint8, 16), ("key", np.uint8, 16)])
    metadata["plaintext"] = texts
    with h5py.File(folder / "t.h5", "w") as file:
        file["set/traces"], file["set/metadata"] = samples, metadata
    return folder / "t.h5", {"dataset": "set/traces", "classes": "set/metadata/plaintext"}


def as_trs(folder, samples, _, texts):
    with trsfile.trs_open(str(folder / "t.trs"), "w") as file:
        for row, text in zip(samples, texts, strict=True):
            parameters = TraceParameterMap({"INPUT": ByteArrayParameter(text.tolist())})
            file.append(trsfile.Trace(trsfile.SampleCoding.SHORT, row, parameters))
    return folder / "t.trs", {"classes": "INPUT"}


def as_project(folder, samples, _, texts):
    """As saved on Windows, with a spare row, and with a second segment that is switched off."""
    (data := folder / "t_data/traces").mkdir(parents=True)
    np.save(data / "a_traces.npy", np.vstack([samples, samples[:1] * 0]))
    np.save(data / "a_textin.npy", texts)
    (data / "a.cfg").write_text(f'[Trace Config]\nnumTraces = {len(samples)}\nprefix = a_\nnotes = "100%"\n')
    listed = ["tracefile0 = t_data\\traces\\a.cfg", "enabled0 = True", "tracefile1 = gone.cfg", "enabled1 = False"]
    lines = ["[Trace Management]", *listed, "[ChipWhisperer]", "[[General Settings]]", ""]
    (folder / "t.cwp").write_text("\r\n".join(lines), encoding="utf-8-sig")
    return folder / "t.cwp", {}


FORMATS = [as_numpy, as_hdf5, as_trs, as_project]


@pytest.mark.parametrize("save", FORMATS)
def test_every_format_gives_the_t_of_scalib(tmp_path, save):
    samples, classes, texts = campaign()
    path, keywords = save(tmp_path, samples, classes, texts)
    report = tvla_measured(path, second_moment=True, **keywords)
    assert [(peak.sample, peak.moment) for peak in report.leaks] == [(MEAN_AT, 1), (VARIANCE_AT, 2)]
    assert report.traces == (COUNT - classes.sum(), classes.sum())
    first_half = np.arange(COUNT) * (5**0.5 - 1) / 2 % 1 < 0.5
    theirs = Ttest(d=2)
    theirs.fit_u(samples[first_half], classes[first_half].astype(np.uint16))
    assert np.allclose(report.t, theirs.get_ttest(), atol=1e-6)


def test_neither_noise_nor_the_unit_makes_a_leak(tmp_path):
    path, keywords = as_numpy(tmp_path, *campaign(leaks=False))
    assert tvla_measured(path, second_moment=True, **keywords).passed
    samples, *labels = campaign()
    expected = tvla_measured(as_numpy(tmp_path, samples, *labels)[0], second_moment=True, **keywords).t
    as_numpy(tmp_path, samples * 1e-9 + 1e-3, *labels)
    assert np.allclose(tvla_measured(path, second_moment=True, **keywords).t, expected, atol=1e-5)


def test_a_hit_in_one_half_is_not_a_leak(tmp_path):
    samples, classes, texts = campaign(leaks=False)
    samples[:, 3] += 30 * classes * (np.arange(COUNT) * (5**0.5 - 1) / 2 % 1 < 0.5)
    path, keywords = as_numpy(tmp_path, samples, classes, texts)
    report = tvla_measured(path, **keywords)
    assert report.passed and report.unconfirmed == 1


@pytest.mark.parametrize("order", ["alternating", "sorted"])
def test_the_order_of_capture_does_not_matter(tmp_path, order):
    samples, classes, texts = campaign()
    others, fixed = np.flatnonzero(classes)[:1400], np.flatnonzero(classes == 0)[:1400]
    rows = np.array([others, fixed]).ravel("F" if order == "alternating" else "C")
    path, keywords = as_numpy(tmp_path, samples[rows], texts[rows], None)
    report = tvla_measured(path, **keywords)
    assert report.fixed == FIXED and [peak.sample for peak in report.leaks] == [MEAN_AT]


def test_the_report_is_the_same_on_any_executor(tmp_path, monkeypatch):
    from distributed import Client

    monkeypatch.setattr(sums, "_TASK", 500 * SAMPLES)
    path, keywords = as_hdf5(tmp_path, *campaign())
    alone = tvla_measured(path, **keywords).t
    with ProcessPoolExecutor(2) as pool:
        assert np.array_equal(tvla_measured(path, jobs=2, executor=pool, **keywords).t, alone)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert np.array_equal(tvla_measured(path, jobs=2, executor=cluster.get_executor(), **keywords).t, alone)


def test_memory_does_not_grow_with_the_traces(tmp_path):
    peaks = []
    for count in (30_000, 300_000):
        path, keywords = as_numpy(tmp_path, *campaign(count))
        tracemalloc.start()
        tvla_measured(path, **keywords)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("save", FORMATS)
def test_a_truncated_file_is_named(tmp_path, save):
    path, keywords = save(tmp_path, *campaign(500))
    largest = max((file for file in tmp_path.rglob("*.*")), key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-1000])
    with pytest.raises(DuomaskError, match=f"cannot read .*{largest.name}: it is cut short"):
        tvla_measured(path, **keywords)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s, c: (s, c[:-1]), "500 traces, but there are 499 labels"),
        (lambda s, c: (s[:, 0], c), "has the shape"),
        (lambda s, c: (s[:0], c[:0]), "has no traces"),
        (lambda s, c: (s[:1], c[:1]), "no label is common"),
        (lambda s, c: (s.astype(object), c), "pickled"),
        (lambda s, c: (s, c.astype(object)), "pickled"),
        (lambda s, c: (s.astype(str), c), "not real numbers"),
        (lambda s, c: (np.where(np.arange(500)[:, None] == 499, np.nan, s), c), "trace 499 .* not a number"),
        (lambda s, c: (s, c + 0.5), "not bytes"),
        (lambda s, c: (s, c * 0), "500 traces have the label 00, and 0 have another"),
        (lambda s, c: (s, np.arange(500) % 256), "no label is common"),
    ],
)
def test_a_mismatched_file_is_explained(tmp_path, change, message):
    path, keywords = as_numpy(tmp_path, *change(*campaign(500)[:2]), None)
    with pytest.raises(DuomaskError, match=message):
        tvla_measured(path, **keywords)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give an ELF file and a function, or --measured"),
        ("--measured t.npy", "does not say the class"),
        ("--measured t.npy --classes gone.npy", "gone.npy: No such file"),
        ("--measured t.pkl", "is not a file of traces"),
        ("--measured t.h5", "give one of these with --dataset: set/metadata, set/metadata/plaintext"),
        ("--measured t.npy --sweep 2", "--sweep applies only to simulated traces"),
        ("--measured t.npy --offset 2", "give the ELF file, its call, and --samples-per-cycle"),
        ("a.elf f --classes c.npy", "--classes applies only to --measured"),
    ],
)
def test_a_wrong_command_is_explained(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    for save in (as_numpy, as_hdf5):
        save(tmp_path, *campaign(500))
    assert main(["tvla", *words.split()]) == 2
    assert message in capsys.readouterr().err


BOARD = """extends = "cortex-m4"
[channels.port]
source = "Planted"
writes.two_register = ["source 0", "source 1"]
"""


def bench_traces(folder, elf, arguments, count=1500, samples_per_cycle=4, offset=-6):
    """What a noisy oscilloscope would see of a chip that has the planted channel. Returns where that channel is."""
    call = trace(Firmware(elf, folder / "board.toml"), "duo_add8", arguments)
    stimulus = Experiments(call._inputs, tuple(call._inputs), Against.RANDOM, 0).stimulus(0)
    weights = np.hstack([call._program.replay(stimulus, range(n, n + 1)).moments.sums[..., 0] for n in range(count)])
    clock = Clock(call.firmware.core.costs, call.executed)
    power = np.random.default_rng(1).normal(0, 3, (2 * count, (call.cycles + 4) * samples_per_cycle))
    for step, _, sample in call._sites.tolist():
        power[:, clock(step) * samples_per_cycle + 1 - offset] += weights[sample]
    as_numpy(folder, power, np.arange(2 * count) % 2, None)
    return {call.executed[step].address for step, channel, _ in call._sites if call._channels[channel] == "port"}


def test_from_a_leak_on_the_bench_to_code_without_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "board.toml").write_text(BOARD)

    def measure(core):
        adder = generate_adder(8, Options("cortex-m4", core=core))
        adder.write(tmp_path / "code" if core else tmp_path)
        elf = link(tmp_path / "f.elf", "cortex-m4", [(tmp_path / "code" if core else tmp_path) / "duo_add8.S"])
        words = Firmware(elf, core).routines[-1].signature.random_words
        planted = bench_traces(tmp_path, elf, [Output(8), Secret("x", 8), Secret("y", 8), Random(words)])
        call = f"f.elf duo_add8 out:8 secret:x:u8 secret:y:u8 random:{words}" + f" --core {core}" * bool(core)
        command = f"tvla --measured t.npy --classes c.npy {call} --samples-per-cycle 4 --offset -6".split()
        status = main([*command, "--json", "--plot", "t.svg"])
        report = json.loads(capsys.readouterr().out)
        assert main(command) == status and ("duo_add8+" in capsys.readouterr().out) == bool(status)
        return status, report, planted

    status, report, planted = measure(None)
    assert status == 1 and (tmp_path / "t.svg").exists()
    for leak in report["leaks"]:
        assert planted & {near["address"] for near in leak["instructions"] if near["cycle"] == leak["cycle"]}
    assert measure("board.toml")[0] == 0
