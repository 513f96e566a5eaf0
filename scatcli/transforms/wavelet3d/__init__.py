"""Wavelet scattering of volumes: their `wavelets` and `cascade`, on the two backends of the engine."""
