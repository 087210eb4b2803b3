"""Welch's t-test from running sums."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MIN_TRACES = 100  # in a class. Below this, t is too far from normal for the threshold to hold
_USUAL_THRESHOLD = 4.5
_FALSE_ALARMS = 2 * NormalDist().cdf(-_USUAL_THRESHOLD)


def threshold(tests: int) -> float:
    """The |t| that any of `tests` harmless samples passes as rarely as a single one passes 4.5 (Bonferroni)."""
    return -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / max(tests, 1))


def confirmed_hits(hits: NDArray[np.bool_], t: Floats, again: Floats) -> NDArray[np.bool_]:
    """Those that other traces bear out."""
    confirmed: NDArray[np.bool_] = hits & (np.sign(again) == np.sign(t)) & (np.abs(again) > threshold(int(hits.sum())))
    return confirmed


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums of the first powers of each sample. Simulated ones are integers, which add up exactly in any order."""

    traces: int | NDArray[np.int64]  # in each class
    sums: NDArray[Any]  # indexed by sample, class and power - 1

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.traces + other.traces, self.sums + other.sums)

    def t(self, order: int = 1) -> Floats:
        """Compares the means of the samples, or at order 2 of their squared distances from their class's mean.

        Without noise, a sample may be constant in both classes. Then t is zero or infinite.
        """
        raw = np.moveaxis(self.sums, 2, 0) / self.traces
        mean, spread = raw[0], raw[1] - raw[0] ** 2
        if order == 2:
            fourth = raw[3] - 4 * mean * raw[2] + 6 * mean**2 * raw[1] - 3 * mean**4
            mean, spread = spread, fourth - spread**2
        difference = mean[:, 0] - mean[:, 1]
        with np.errstate(divide="ignore", invalid="ignore"):
            t = difference / np.sqrt((np.maximum(spread, 0) / self.traces).sum(axis=1))
        return np.where(np.abs(difference) < 1e-12, 0.0, t)
