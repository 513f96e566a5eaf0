"""Readers for images and tables, and the registry of public data sets."""
