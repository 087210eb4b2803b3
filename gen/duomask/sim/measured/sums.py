"""Sorts measured traces into two classes and two halves, and sums their powers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from duomask.errors import DuomaskError
from duomask.sim.kernel import GOLDEN
from duomask.sim.measured.files import Rows, TraceFile
from duomask.sim.moments import Floats, Moments

_BLOCK = 1 << 19  # samples in memory at once
_TASK = 1 << 24
_GLANCES, _GLANCE = 16, 64  # places of a file that are read first, and traces at each


class Portion(NamedTuple):
    """What one task reads."""

    file: TraceFile
    rows: range
    samples: int  # in each


def cut_into_parts(files: Sequence[TraceFile]) -> list[Portion]:
    parts: list[Portion] = []
    for file in files:
        shape, labels = file.shapes()
        if len(shape) != 2 or not shape[1]:
            raise DuomaskError(f"{file.path} has the shape {shape}", hint="give one row of samples for each trace")
        count, samples = shape
        if labels != count:
            raise DuomaskError(f"{file.path} has {count:,} traces, but there are {labels:,} labels")
        if parts and samples != parts[0].samples:
            raise DuomaskError(f"{file.path} has {samples:,} samples a trace, and the others {parts[0].samples:,}")
        size = max(_TASK // samples, _GLANCE)
        parts += (Portion(file, range(start, min(start + size, count)), samples) for start in range(0, count, size))
    return parts


def _blocks(part: Portion) -> Iterator[tuple[range, Floats, list[bytes]]]:
    size = max(_BLOCK // part.samples, 1)
    for rows in (part.rows[start : start + size] for start in range(0, len(part.rows), size)):
        samples, labels = part.file.read(slice(rows.start, rows.stop))
        if samples.dtype.kind not in "iuf":
            raise DuomaskError(f"the samples of {part.file.path} are not real numbers, but {samples.dtype}")
        values = np.array(samples, dtype=np.float64)
        for row in np.flatnonzero(~np.isfinite(values).all(axis=1)):
            raise DuomaskError(f"trace {rows[row]} of {part.file.path} has a sample that is infinite or not a number")
        yield rows, values, _as_bytes(labels, part.file)


def _as_bytes(labels: Rows, file: TraceFile) -> list[bytes]:
    """Tools store a byte as any type of number."""
    if labels.dtype.kind not in "biuf" or not np.isin(labels, range(256)).all():
        hint = "give 0 and 1, or the bytes of the input that was fixed"
        raise DuomaskError(f"the labels for {file.path} are not bytes", hint=hint)
    return [row.tobytes() for row in labels.astype(np.uint8).reshape(len(labels), -1)]


@dataclass(frozen=True, eq=False)
class Sorter:
    fixed: bytes  # the label of the first class
    # Powers are taken near zero and one, where sums lose no digits. That leaves t as it is.
    centre: Floats
    scale: Floats

    @classmethod
    def after_a_glance(cls, parts: Sequence[Portion], fixed: bytes | None) -> Self:
        """By default the fixed label is the commonest."""
        seen = Counter[bytes]()
        low, high = np.full(parts[0].samples, np.inf), np.full(parts[0].samples, -np.inf)
        for place in range(_GLANCES):
            number, rest = divmod(place * len(parts), _GLANCES)
            rows = parts[number].rows
            rows = rows[rest * len(rows) // _GLANCES : (rest + len(parts)) * len(rows) // _GLANCES][:_GLANCE]
            for _, values, labels in _blocks(parts[number]._replace(rows=rows)):
                seen.update(labels)
                low, high = np.minimum(low, values.min(axis=0)), np.maximum(high, values.max(axis=0))
        commonest, count = seen.most_common(1)[0]
        if fixed is None and count < max(2, seen.total() / 10):
            hint = "name the input that one class holds fixed with --classes, or its value with --fixed"
            raise DuomaskError("no label is common among the traces, so none is that of a fixed class", hint=hint)
        if fixed is None:
            fixed = min(seen) if len(seen) == 2 else commonest
        return cls(fixed, (low + high) / 2, np.where(high > low, high - low, 1))

    def halves(self, part: Portion, order: int) -> tuple[Moments, Moments]:
        """A trace's half follows from its number, in a pattern that no order of capture is likely to share."""
        counts, sums = np.zeros((2, 2), dtype=np.int64), np.zeros((2, part.samples, 2, 2 * order))
        for rows, values, labels in _blocks(part):
            halves = np.arange(rows.start, rows.stop, dtype=np.uint64) * GOLDEN >> np.uint64(63)
            classes = np.array([label != self.fixed for label in labels])
            for half, group in np.ndindex(2, 2):
                chosen = (values[(halves == half) & (classes == group)] - self.centre) / self.scale
                counts[half, group] += len(chosen)
                for power, raised in enumerate(accumulate([chosen] * 2 * order, np.multiply)):
                    sums[half, :, group, power] += raised.sum(axis=0)
        return Moments(counts[0], sums[0]), Moments(counts[1], sums[1])
