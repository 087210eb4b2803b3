"""The language: parse a `.duo` file, then either run it on plain numbers or unroll it into operations on secrets."""
