"""A leakage assessment: sweep the fixed inputs, keep each sample's worst t, and confirm the hits in a second run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from duomask.errors import DuomaskError
from duomask.machine.call.arguments import Public
from duomask.machine.options import require_one_of
from duomask.machine.trace import Flaw
from duomask.sim.call import Call
from duomask.sim.experiments import Against, Experiments, choose_varied
from duomask.sim.findings import Finding
from duomask.sim.moments import MIN_TRACES, Floats, Moments, confirmed_hits, threshold
from duomask.sim.program import Replay, Stimulus
from duomask.sim.report import Leak, Report
from duomask.support.tasks import results_in_order
from duomask.support.typecheck import checked

_WORK_PER_TASK = 1 << 31  # rows times traces: about a second
_TASK_GRAIN = 1024
_RARE = 1 << 16

TraceCount = Callable[[int, int], None]


class _CheckFailed(Exception):
    def __init__(self, failed: NDArray[np.bool_]) -> None:
        self.numbers: list[int] = np.flatnonzero(failed).tolist()


class _Runner:
    """Cuts runs into tasks."""

    def __init__(
        self, call: Call, traces: int, order: int, executor: Executor, jobs: int, progress: TraceCount
    ) -> None:
        self._program = call._program
        self._traces = traces
        self._order = order
        self._executor = executor
        self._jobs = jobs
        self._progress = progress
        self._done = self._total = 0
        # A test for a stuck source branches the other way once in 2^32 draws, which a long campaign does reach.
        self._tolerated = np.array([check.by_chance * (2 + traces // _RARE) for check in call._checks])
        size = min(_WORK_PER_TASK // max(len(self._program.rows), 1), -(-traces // jobs))
        self._task_size = -(-size // _TASK_GRAIN) * _TASK_GRAIN

    def t_values(
        self, stimulus: Callable[[int], Stimulus], points: Sequence[int], check: bool = True
    ) -> Iterator[Floats]:
        """For each point, t by order and sample."""
        self._total += len(points) * self._traces
        moments: Moments | None = None
        failed = np.zeros_like(self._tolerated)
        for replay in self._replays(map(stimulus, points)):
            failed = replay.failed if moments is None else failed + replay.failed
            if check and (failed > self._tolerated).any():
                raise _CheckFailed(failed > self._tolerated)
            moments = replay.moments if moments is None else moments + replay.moments
            self._done += int(replay.moments.traces)
            self._progress(self._done, self._total)
            if moments.traces == self._traces:
                yield np.array([moments.t(order + 1) for order in range(self._order)])
                moments = None

    def _replays(self, stimuli: Iterator[Stimulus]) -> Iterator[Replay]:
        parts = (
            (stimulus, range(first, min(first + self._task_size, self._traces)))
            for stimulus in stimuli
            for first in range(0, self._traces, self._task_size)
        )
        tasks = (partial(self._program.replay, stimulus, traces, self._order) for stimulus, traces in parts)
        return results_in_order(tasks, self._executor, self._jobs)


@checked
def tvla(
    call: Call,
    *,
    traces: int = 10_000,
    sweep: int = 4,
    vary: Collection[str] = (),
    against: str = "random",
    second_moment: bool = False,
    seed: int = 0,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: TraceCount = lambda done, total: None,
) -> Report:
    """Compare two classes of `traces` traces each, at `sweep` fixed inputs.

    The classes differ in the inputs named in `vary`, or else in all secret ones. In the second class they are
    "random" or "fixed", as `against` says. `jobs` tasks run at once, in threads or on `executor`; the report depends on
    neither. `progress` is told the traces per class done and planned.
    """
    for name, value, least in (
        ("traces", traces, MIN_TRACES),
        ("sweep", sweep, 1),
        ("jobs", jobs, 1),
        ("seed", seed, 0),
    ):
        if value < least:
            raise DuomaskError(f"{name} must be at least {least}")
    require_one_of("second class", against, tuple(Against))
    varied = choose_varied(call._inputs, [vary] if isinstance(vary, str) else vary, Against(against))
    experiments = Experiments(call._inputs, varied, Against(against), seed)
    order = 2 if second_moment else 1
    report = Report(
        call,
        traces,
        sweep,
        tuple(argument.name for argument in experiments.varied),
        against,
        second_moment,
        seed,
        threshold(call._program.samples * order * sweep),
        call.findings or _unread(call, experiments),
    )
    if report.findings:
        return report
    with ThreadPoolExecutor(jobs) as threads:
        try:
            return _assess(report, experiments, _Runner(call, traces, order, executor or threads, jobs, progress))
        except _CheckFailed as failure:
            return replace(report, findings=tuple(call._checks[number].finding for number in failure.numbers))


def _unread(call: Call, experiments: Experiments) -> tuple[Finding, ...]:
    entry = call.executed[0].address
    for argument in experiments.varied:
        if not isinstance(argument, Public) and not call._program.reads(call._inputs[argument]):
            return (Finding(Flaw.IDLE, entry, call._text(0), f"the call never reads '{argument.name}'"),)
    return ()


def _discount_public(t: Floats, limit: float, alone: Callable[[int], Stimulus], runner: _Runner) -> NDArray[np.bool_]:
    """Replace the hits in `t` that the public inputs alone explain, and say which they were.

    The classes' means differ by three steps: from the first class to random secrets, from its public inputs to those of
    the second, and on to the second's secrets. Only the middle one is harmless, so a hit stands if either other shows.
    """
    hits = np.abs(t) > limit
    if hits.any():
        first, second = runner.t_values(alone, (0, 1), check=False)
        due_to_secrets = np.where(np.abs(first) > np.abs(second), first, second)
        hits &= np.abs(due_to_secrets) <= threshold(2 * int(hits.sum()))
        t[hits] = np.clip(due_to_secrets[hits], -limit, limit)
    return hits


def _assess(report: Report, experiments: Experiments, runner: _Runner) -> Report:
    shape = (1 + report.second_moment, report.samples)
    worst, points, again = np.zeros(shape), np.zeros(shape, dtype=np.int64), np.zeros(shape)
    public = np.zeros(shape, dtype=np.bool_)
    for point, t in enumerate(runner.t_values(experiments.stimulus, range(report.sweep))):
        if experiments.vary_public:
            public |= _discount_public(t, report.threshold, partial(experiments.secrets_alone, point), runner)
        worse = np.abs(t) > np.abs(worst)
        worst[worse], points[worse] = t[worse], point

    hits = np.abs(worst) > report.threshold
    repeated = np.unique(points[hits]).tolist()
    for point, t in zip(repeated, runner.t_values(lambda p: experiments.stimulus(p, run=1), repeated), strict=True):
        again[points == point] = t[points == point]
    confirmed = confirmed_hits(hits, worst, again)

    described = {point: experiments.describe(point) for point in repeated}
    call, leaks = report.call, []
    for order in range(shape[0]):
        for step, channel, sample, count in _worst_sites(call, confirmed[order], worst[order]):
            address, at = call.executed[step].address, (order, sample)
            t_values, inputs = (float(worst[at]), float(again[at])), described[points[at]]
            leaks.append(
                Leak(address, call._text(step), call._channels[channel], order + 1, *t_values, step, count, inputs)
            )
    return replace(
        report,
        leaks=tuple(sorted(leaks, key=lambda leak: (leak.step, leak.moment, leak.channel))),
        unconfirmed=int((hits & ~confirmed).sum()),
        public_only=int((public & ~hits).sum()),
        _t=worst,
    )


def _worst_sites(call: Call, leaking: NDArray[np.bool_], t: Floats) -> list[list[int]]:
    """For each instruction and channel that leaks: the step, channel and sample of the worst t, and how many leak."""
    sites = call._sites[leaking[call._sites[:, 2]]]
    sites = sites[np.argsort(-np.abs(t[sites[:, 2]]), kind="stable")]
    addresses = np.array([step.address for step in call.executed])[sites[:, 0]]
    _, first, counts = np.unique(addresses * len(call._channels) + sites[:, 1], return_index=True, return_counts=True)
    rows: list[list[int]] = np.column_stack([sites[first], counts]).tolist()
    return rows
