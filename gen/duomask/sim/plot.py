"""Draws |t| over time."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from duomask.errors import DuomaskError
from duomask.sim.call import Call
from duomask.sim.moments import Floats
from duomask.support import images

_COLUMNS = 1000  # longer calls show the peak of each stretch
_CEILING = 1000.0  # t can be infinite


class _Series(NamedTuple):
    label: str
    colour: int
    times: NDArray[np.int32]
    samples: NDArray[np.int32]  # the one at each time


def draw(path: str | os.PathLike[str], title: str, t: Floats, call: Call, threshold: float) -> None:
    """Of a simulated call, by channel."""
    sites = call._sites
    series = [
        _Series(call._channels[channel], 2 * channel % 20 + channel // 10, *sites[sites[:, 1] == channel].T[::2])
        for channel in np.unique(sites[:, 1])
    ]
    _draw(path, title, t, threshold, series, len(call.executed), "instructions executed")


def draw_samples(path: str | os.PathLike[str], title: str, t: Floats, threshold: float) -> None:
    samples = np.arange(t.shape[1], dtype=np.int32)
    _draw(path, title, t, threshold, [_Series("measured", 0, samples, samples)], len(samples), "sample")


def _draw(
    path: str | os.PathLike[str],
    title: str,
    t: Floats,
    threshold: float,
    series: Sequence[_Series],
    duration: int,
    unit: str,
) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    images.check_path(path)
    if not len(t):
        raise DuomaskError("there is no t-test to draw")
    stretch = -(-duration // _COLUMNS)
    figure = Figure(figsize=(11, 1 + 3.5 * len(t)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = figure.subplots(len(t), squeeze=False, sharex=True)[:, 0]
    for axes, values, label in zip(panels, t, ("means", "variances"), strict=False):
        for name, colour, times, samples in series:
            peaks = np.full(-(-duration // stretch), np.nan)
            np.fmax.at(peaks, times // stretch, np.minimum(np.abs(values[samples]), _CEILING))
            shade = matplotlib.colormaps["tab20"](colour)
            axes.plot(np.arange(len(peaks)) * stretch, peaks, ".", markersize=3, color=shade, label=name)
        axes.axhline(threshold, color="black", linestyle="--", linewidth=1, label=f"threshold {threshold:.2f}")
        axes.set_yscale("symlog", linthresh=10, linscale=2)
        axes.set_ylim(0, max(12, 1.3 * min(np.abs(values).max(initial=0), _CEILING)))
        axes.set_yticks([tick for tick in (0, 2, 4, 6, 8, 10, 30, 100, 300, 1000) if tick <= axes.get_ylim()[1]])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylabel(f"|t| of the {label}")
    panels[-1].set_xlabel(unit)
    panels[0].legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=3, frameon=False)
    images.save(figure, path)
