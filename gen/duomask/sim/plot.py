"""Draws |t| over time."""

import os

import numpy as np

from duomask.errors import DuomaskError
from duomask.sim.call import Call
from duomask.sim.moments import Floats
from duomask.support import images

_COLUMNS = 1000  # longer calls show the peak of each stretch
_CEILING = 1000.0  # t can be infinite


def draw(path: str | os.PathLike[str], title: str, t: Floats, call: Call, threshold: float) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    images.check_path(path)
    if not len(t):
        raise DuomaskError("there is no t-test to draw")
    sites, steps = call._sites, len(call.executed)
    stretch = -(-steps // _COLUMNS)
    figure = Figure(figsize=(11, 1 + 3.5 * len(t)), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = figure.subplots(len(t), squeeze=False, sharex=True)[:, 0]
    for axes, values, label in zip(panels, t, ("means", "variances"), strict=False):
        for channel in np.unique(sites[:, 1]):
            step, _, sample = sites[sites[:, 1] == channel].T
            peaks = np.full(-(-steps // stretch), np.nan)
            np.fmax.at(peaks, step // stretch, np.minimum(np.abs(values[sample]), _CEILING))
            colour = matplotlib.colormaps["tab20"](2 * channel % 20 + channel // 10)
            axes.plot(
                np.arange(len(peaks)) * stretch, peaks, ".", markersize=3, color=colour, label=call._channels[channel]
            )
        axes.axhline(threshold, color="black", linestyle="--", linewidth=1, label=f"threshold {threshold:.2f}")
        axes.set_yscale("symlog", linthresh=10, linscale=2)
        axes.set_ylim(0, max(12, 1.3 * min(np.abs(values).max(initial=0), _CEILING)))
        axes.set_yticks([tick for tick in (0, 2, 4, 6, 8, 10, 30, 100, 300, 1000) if tick <= axes.get_ylim()[1]])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylabel(f"|t| of the {label}")
    panels[-1].set_xlabel("instructions executed")
    panels[0].legend(loc="upper left", bbox_to_anchor=(1, 1), markerscale=3, frameon=False)
    images.save(figure, path)
