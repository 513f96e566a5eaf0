"""Runs a config: `plan` lists the runs, and each run is `splits`, then `search`, then a `predictor`."""

# Cached work is keyed by these. Raise one with any change that alters its numbers.
FEATURES_VERSION = 1
RUNS_VERSION = 1
