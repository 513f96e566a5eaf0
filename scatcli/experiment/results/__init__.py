"""The results schema, the metrics and statistics that fill it, and its folder."""
