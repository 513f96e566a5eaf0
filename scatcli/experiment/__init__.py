"""Runs a config: `plan` lists the runs, and each run is `splits`, then `search`, then a `predictor`."""

# Cached work is keyed by these. Raise one with any change that alters its numbers.
FEATURES_VERSION = 1
RUNS_VERSION = 1

# A results folder. Raise the version with any change that an older `scat report` would misread.
RESULTS_VERSION = 1
RESULTS_FILE = "results.json"
CONFIG_FILE = "config.yaml"
