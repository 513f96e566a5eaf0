"""Encodes samples, caches the coefficients, and exports them."""
