"""Runs the stages in order, for the Python interface and the command line."""
