"""duomask compiles a small language into first-order masked assembly, and proves it free of leakage in a stated model."""

from duomask.api import interpret
from duomask.errors import DuomaskError, LeakError
from duomask.options import Options

__all__ = ["DuomaskError", "LeakError", "Options", "interpret"]
