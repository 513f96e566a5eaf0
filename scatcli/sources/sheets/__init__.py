"""CSV, TSV and Excel files: their cells, columns, ids and targets. These modules load pandas."""
