"""Finds short programs for tables. It knows only numbers: `lang.tables` and `lang.wide` write the operations."""
