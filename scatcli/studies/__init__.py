"""The papers' experiments that are not a table of test errors. `catalogue` lists and runs them."""
