"""What duomask writes: assembly, C, headers, dependency files and reports."""
