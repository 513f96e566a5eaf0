"""From a config to its data, result rows, candidates, runs and splits."""
