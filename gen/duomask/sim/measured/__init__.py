"""The t-test of `duomask tvla`, on traces that an oscilloscope has measured. docs/measuring.md describes it."""

from duomask.sim.measured.assessment import tvla_measured
from duomask.sim.measured.report import MeasuredReport, Peak
from duomask.sim.measured.timeline import Timeline

__all__ = ["MeasuredReport", "Peak", "Timeline", "tvla_measured"]
