"""Tests one half of the traces, and confirms the hits in the other."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from duomask.errors import DuomaskError
from duomask.sim.campaign import TraceCount
from duomask.sim.measured.files import trace_files
from duomask.sim.measured.report import MeasuredReport, Peak
from duomask.sim.measured.sums import Sorter, cut_into_parts
from duomask.sim.measured.timeline import Timeline
from duomask.sim.moments import MIN_TRACES, Floats, confirmed_hits, threshold
from duomask.support.tasks import results_in_order
from duomask.support.typecheck import checked


@checked
def tvla_measured(
    path: str | os.PathLike[str],
    *,
    classes: str | os.PathLike[str] | None = None,
    dataset: str | None = None,
    fixed: bytes | None = None,
    second_moment: bool = False,
    timeline: Timeline | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: TraceCount = lambda done, total: None,
) -> MeasuredReport:
    """Compare the traces whose label is `fixed` with the others. By default that is the commonest label.

    `classes` says where the labels are, and `dataset` where an HDF5 file has its samples. A `timeline` names the
    instructions near each leak. The rest is as for `tvla`; an executor's workers must find the file at the same path.
    """
    if jobs < 1:
        raise DuomaskError("jobs must be at least 1")
    parts = cut_into_parts(trace_files(Path(path), classes if classes is None else os.fspath(classes), dataset))
    if not parts:
        raise DuomaskError(f"{os.fspath(path)} has no traces")
    sorter, order = Sorter.after_a_glance(parts, fixed), 2 if second_moment else 1
    done, total = len(parts[0].rows), sum(len(part.rows) for part in parts)
    with ThreadPoolExecutor(jobs) as threads:
        results = results_in_order((partial(sorter.halves, part, order) for part in parts), executor or threads, jobs)
        first, second = next(results)
        for part, halves in zip(parts[1:], results, strict=True):
            first, second = first + halves[0], second + halves[1]
            progress(done := done + len(part.rows), total)

    fixed_traces, other_traces = np.add(first.traces, second.traces).tolist()
    if np.min([first.traces, second.traces]) < MIN_TRACES:
        raise DuomaskError(
            f"{fixed_traces:,} traces have the label {sorter.fixed.hex()}, and {other_traces:,} have another",
            hint=f"each class needs {MIN_TRACES} in each half of the file: capture more, or see --classes and --fixed",
        )
    t, again = (np.array([half.t(moment + 1) for moment in range(order)]) for half in (first, second))
    limit = threshold(t.size)
    hits = np.abs(t) > limit
    confirmed = confirmed_hits(hits, t, again)
    peaks = sorted(_peaks(np.where(confirmed, t, 0), again, timeline), key=lambda peak: peak.sample)
    traces, unconfirmed = (fixed_traces, other_traces), int((hits & ~confirmed).sum())
    return MeasuredReport(Path(path), sorter.fixed, traces, limit, tuple(peaks), unconfirmed, timeline, t)


def _peaks(t: Floats, again: Floats, timeline: Timeline | None) -> Iterator[Peak]:
    """`t` is zero but for the leaks. With a timeline, no run of them spans two cycles."""
    for moment, values in enumerate(t):
        leaking = np.flatnonzero(values)
        cycles = [timeline.cycle(sample) if timeline else 0 for sample in leaking.tolist()]
        for run in filter(len, np.split(leaking, np.flatnonzero((np.diff(leaking) > 1) | (np.diff(cycles) > 0)) + 1)):
            at = int(run[np.argmax(np.abs(values[run]))])
            place = (timeline.cycle(at), timeline.near(at)) if timeline else (None, ())
            yield Peak(at, moment + 1, float(values[at]), float(again[moment, at]), len(run), *place)
