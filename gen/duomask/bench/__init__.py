"""Modelled cycles, sizes and randomness of generated kernels and of functions in a linked ELF file.

docs/performance.md describes the figures.
"""

from duomask.bench.functions import measure_function
from duomask.bench.kernels import measure_kernels
from duomask.bench.measurement import KINDS, Measurement, Site, to_json
from duomask.bench.plot import plot

__all__ = ["KINDS", "Measurement", "Site", "measure_function", "measure_kernels", "plot", "to_json"]
