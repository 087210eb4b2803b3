"""Seeded random programs over the whole language, and a model of them that shares nothing with the compiler.

`model` is a tree that prints itself and evaluates itself. `indices`, `expressions`, `logic` and `writer` draw such
trees, and `calls` lays out their arguments as the manual says. Only `harness` imports duomask.
"""
