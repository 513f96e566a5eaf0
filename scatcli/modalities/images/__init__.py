"""Readers for images: folders, lists of paths, and array files."""
