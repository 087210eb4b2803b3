"""Draws cycles per byte over message length."""

import os
from collections import defaultdict
from collections.abc import Iterable

from duomask.bench.measurement import Measurement
from duomask.errors import DuomaskError
from duomask.support import images
from duomask.support.typecheck import checked


@checked
def plot(measurements: Iterable[Measurement], path: str | os.PathLike[str]) -> None:
    """One curve for each function, as a .png or .svg file."""
    from matplotlib.figure import Figure

    curves: dict[str, list[tuple[int, float]]] = defaultdict(list)
    models = set()
    for measurement in measurements:
        if length := measurement.message_bytes:
            curves[measurement.function].append((length, measurement.cycles / length))
            models.add(measurement.model)
    if not curves:
        raise DuomaskError("nothing was measured at a message length", hint="give --lengths")
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(*zip(*sorted(points), strict=True), marker=".")[0] for points in curves.values()]
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_ylim(bottom=0)
    axes.set_xlabel("message bytes")
    axes.set_ylabel(f"cycles per byte, {' and '.join(sorted(models))} model")
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, curves, frameon=False).get_texts():
        text.set_parse_math(False)
    images.save(figure, path)
