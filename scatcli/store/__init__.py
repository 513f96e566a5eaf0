"""Files that survive kills, full disks and concurrent writers, with no locks."""

# Cached work is keyed by these. Raise one with any change that alters its numbers.
FEATURES_VERSION = 3
RUNS_VERSION = 5
