"""Runs a config on any kind of data: `plan` it, compute its `features`, `run` it, and write `results`."""
