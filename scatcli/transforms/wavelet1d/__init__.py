"""Wavelet scattering of signals: `filters` are planned into a `cascade`, which a backend runs on `pieces`."""
