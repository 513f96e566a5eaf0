"""Classifiers and regressors. Each can score its whole grid of penalties from one pass over the data."""
