"""The library's own benchmark, which `scripts/bench` runs."""
