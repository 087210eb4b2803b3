"""The t-tests against SCALib, and what a campaign adds to them: sweeps, confirmation and merging."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scalib.metrics import Ttest
from simulation import assemble

from duomask.sim import Random, Secret, Unmasked, campaign, trace, tvla
from duomask.sim.moments import Moments, threshold
from duomask.sim.program import Replayer, Stimulus
from duomask.sim.tape import Tape

STIMULUS = Stimulus(*np.array([[[0x0101_0003], [0]], [[0], [0xFFFF_FFFF]]], dtype=np.uint32), key=9)
LOAD = "ldr r4, [r0]; ldr r5, [r0, #4];"
# Masks with a word of weight 24 on average, so the secret shows, but faintly.
FAINT = LOAD + "ldr r6, [r1]; ldr r7, [r1, #4]; orrs r6, r7; eors r4, r6; eors r4, r5"


@pytest.fixture(scope="module")
def program():
    on = Tape()
    x, mask, other = on.input(0), on.draw(), on.draw()
    share = on.xor(x, mask)
    pairs = [(share, 0), (share, other), (share, on.and_(mask, other)), (on.and_(share, on.shl(mask, 1)), 0xFF)]
    pairs += [(on.join([on.field(share, 0, 16), on.field(mask, 0, 16)], 16), 0), (on.add(x, on.shr(mask, 9)), 0)]
    for pair in pairs:
        on.sample(*pair)
    return Replayer.from_tape(on, [], 0, [on.xor(*pair) for pair in pairs])


def test_both_moments_match_scalib(program):
    replay = program.replay(STIMULUS, range(3000), order=2)
    weights = np.bitwise_count(replay.recorded).reshape(program.samples, -1).T
    oracle = Ttest(d=2)
    oracle.fit_u(np.ascontiguousarray(weights, dtype=np.int16), np.repeat([0, 1], 3000).astype(np.uint16))
    ours = np.array([replay.moments.t(1), replay.moments.t(2)])
    assert np.allclose(ours, oracle.get_ttest(), rtol=1e-6)
    assert (np.abs(ours).max(axis=1) > 10).all()


def test_partial_results_merge_exactly(program):
    parts = [program.replay(STIMULUS, part, order=2).moments for part in (range(700, 1000), range(1), range(1, 700))]
    merged, whole = parts[0] + parts[1] + parts[2], program.replay(STIMULUS, range(1000), order=2).moments
    assert merged.traces == 1000
    assert (merged.sums == whole.sums).all()


def test_samples_without_noise():
    constant = [[[10 * w**power for power in range(1, 5)] for w in weights] for weights in ((3, 3), (3, 5), (5, 3))]
    moments = Moments(10, np.array(constant))
    assert moments.t(1).tolist() == [0, -np.inf, np.inf]
    assert moments.t(2).tolist() == [0, 0, 0]


def test_harmless_samples_follow_the_normal_distribution():
    on = Tape()
    masks = [on.draw() for _ in range(2000)]
    for mask, following in zip(masks, masks[1:] + masks[:1], strict=True):
        on.sample(mask, 0)
        on.sample(mask, following)
    moments = Replayer.from_tape(on, [], 0).replay(STIMULUS, range(5000), order=2).moments
    for t in moments.t(1), moments.t(2):
        assert abs(t.mean()) < 0.06
        assert 0.95 < t.std() < 1.05
        assert np.abs(t).max() < threshold(len(t))


def test_the_threshold_grows_with_the_number_of_tests(tmp_path):
    assert [round(threshold(tests), 2) for tests in (1, 1000, 10**6)] == [4.5, 5.8, 6.86]
    call = trace(assemble(tmp_path, "cortex-m4", LOAD), "f", [Secret("x")])
    report = tvla(call, traces=100, sweep=5, second_moment=True)
    assert report.threshold == threshold(report.samples * 5 * 2)


def test_a_sweep_finds_what_one_input_misses(tmp_path):
    # The sum of two words has weight 16 on average, as it has at the first two fixed inputs.
    body = "ldm r0, {r4-r7}; eors r4, r6; eor r4, r4, #0xff00ff00; eors r4, r5; eors r4, r7"
    call = trace(assemble(tmp_path, "cortex-m4", body), "f", [Secret("x", count=2)], leakage="value")
    assert tvla(call, traces=2000, sweep=2).passed
    (leak,) = tvla(call, traces=2000, sweep=8).leaks
    first, second = (int(text, 16) for text in leak.inputs["x"].split(","))
    assert (first ^ second ^ 0xFF00FF00).bit_count() != 16


def test_fixed_against_fixed(tmp_path):
    elf = assemble(tmp_path, "cortex-m4", LOAD + "eors r4, r5")

    def worst(*values):
        call = trace(elf, "f", [Secret("x", 32, 1, *values)], leakage="value")
        return tvla(call, traces=500, sweep=1, against="fixed")

    assert (worst().leaks[0].t, worst().leaks[0].inputs) == (-np.inf, {"x": "0x0/0xffffffff"})
    assert worst((3,), (1,)).leaks[0].t == np.inf
    assert worst((3,), (3,)).passed


def test_only_the_named_inputs_vary(tmp_path):
    elf = assemble(tmp_path, "cortex-m4", "ldr r4, [r0]; ldr r5, [r1]")
    call = trace(elf, "f", [Secret("data"), Unmasked("key", 4)])
    assert [tvla(call, traces=500, vary=names).passed for names in (["data"], ["key"], [])] == [True, False, False]


def test_the_second_moment_sees_both_shares_in_one_word(tmp_path):
    call = trace(assemble(tmp_path, "cortex-m4", LOAD + "bfi r4, r5, #16, #16"), "f", [Secret("x")], leakage="value")
    assert tvla(call, traces=2000).passed
    assert [(leak.moment, leak.channel) for leak in tvla(call, traces=2000, second_moment=True).leaks] == [(2, "value")]


def test_chance_hits_are_not_confirmed(tmp_path, monkeypatch):
    body = "ldr r4, [r0];" + "".join(f"ldr r5, [r1, #{4 * n}]; eors r4, r5;" for n in range(200))
    call = trace(assemble(tmp_path, "cortex-m4", body), "f", [Secret("x"), Random(200)], leakage="value")
    first_run = iter([2.0])  # far too low a threshold, for the first run only
    monkeypatch.setattr(campaign, "threshold", lambda tests: next(first_run, threshold(tests)))
    report = tvla(call, traces=500)
    assert report.unconfirmed > 10
    assert report.passed


@pytest.fixture(scope="module")
def faint(tmp_path_factory):
    elf = assemble(tmp_path_factory.mktemp("faint"), "cortex-m4", FAINT)
    return trace(elf, "f", [Secret("x"), Random(2)], leakage="value")


def test_reports_depend_on_the_seed_but_not_on_who_does_the_work(faint):
    alone = tvla(faint, traces=5000).to_json()
    assert alone["leaks"][0]["t"] != alone["leaks"][0]["confirmation"]
    assert tvla(faint, traces=5000, seed=1).to_json()["leaks"] != alone["leaks"]
    assert tvla(faint, traces=5000, jobs=3).to_json() == alone
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert tvla(faint, traces=5000, jobs=2, executor=pool).to_json() == alone


def test_progress_counts_both_runs(faint):
    seen = []
    tvla(faint, traces=3000, sweep=2, jobs=2, progress=lambda *pair: seen.append(pair))
    assert seen == sorted(set(seen))
    assert (6000, 6000) in seen
    assert seen[-1][0] == seen[-1][1] > 6000


def test_memory_does_not_grow_with_the_traces(faint, monkeypatch):
    monkeypatch.setattr(campaign, "_WORK_PER_TASK", 1 << 16)

    def peak(traces):
        tracemalloc.start()
        tvla(faint, traces=traces, sweep=1)
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    peak(100)
    assert peak(2_000_000) < 2 * peak(20_000)
