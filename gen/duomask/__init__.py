"""duomask compiles a small language into first-order masked assembly, and proves it leak-free in a stated model."""

from duomask.api import Generated, compile_file, generate_adder, interpret, verify_assembly
from duomask.errors import DuomaskError, LeakError
from duomask.export import export_library
from duomask.options import Options
from duomask.report import Report

__all__ = [
    "DuomaskError",
    "Generated",
    "LeakError",
    "Options",
    "Report",
    "compile_file",
    "export_library",
    "generate_adder",
    "interpret",
    "verify_assembly",
]
