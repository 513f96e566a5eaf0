"""Tables of measurements: CSV, TSV and Excel files, joined into one data set."""
