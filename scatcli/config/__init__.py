"""The config: its schema, how it is read from YAML, and how searches and sweeps unfold."""
