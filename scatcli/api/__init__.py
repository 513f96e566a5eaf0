"""The command line's search and saved models, for arrays and data frames in Python."""
