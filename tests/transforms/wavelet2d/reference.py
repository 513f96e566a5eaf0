"""Scattering straight from its definition, in float64, sharing no code with the package."""

import numpy as np


def positions(n, stride):
    m = -(-n // stride)
    return (n - 1) / 2 + (np.arange(m) - (m - 1) / 2) * stride


def axis_matrix(n, stride, width, frequency, boundary):
    """The (outputs, n) complex filter along one axis, and the filter's sum."""
    reach = int(8 * width) + 2
    inputs = np.arange(-reach, n + reach)
    offsets = positions(n, stride)[:, None] - inputs
    envelope = np.exp(-(offsets**2) / (2 * width**2))
    taps = envelope / envelope.sum(1, keepdims=True) * np.exp(1j * frequency * offsets)
    extension = np.pad(
        np.eye(n), ((reach, reach), (0, 0)), "symmetric" if boundary == "reflect" else "constant"
    )
    return taps @ extension, taps[0].sum()


def filtered(signal, stride, width, wave, boundary):
    (rows, row_sum), (columns, column_sum) = (
        axis_matrix(n, stride, width, w, boundary) for n, w in zip(signal.shape, wave, strict=True)
    )
    return rows @ signal @ columns.T, row_sum * column_sum


def convolve(signal, r, j, angle, p):
    arguments = signal, 2 ** (max(j - p["oversampling"], 0) - r), p["sigma"] * 2.0 ** (j - r)
    wave = p["xi"] * 2.0 ** (r - j) * np.array([np.sin(angle), np.cos(angle)])
    gabor, total = filtered(*arguments, wave, p["boundary"])
    return gabor - (p["wavelet"] == "morlet") * total * filtered(*arguments, (0, 0), p["boundary"])[0]


def scatter(image, p):
    """{path: map} for the estimator parameters `p`."""
    results, L = {}, p["orientations"]

    def visit(signal, path, r):
        stride, width = 2 ** (max(p["J"] - p["oversampling"], 0) - r), p["sigma_phi"] * 2.0 ** (p["J"] - r)
        average = filtered(signal, stride, width, (0, 0), p["boundary"])[0].real
        results[path] = signal.mean(keepdims=True) if p["pooling"] == "global" else average
        if len(path) < p["order"]:
            for j in range(path[-1][0] + (not p["equal_scales"]) if path else 0, p["J"]):
                for angle in range(L):
                    child = np.abs(convolve(signal, r, j, np.pi * angle / L, p))
                    visit(child, (*path, (j, angle)), max(j - p["oversampling"], 0))

    visit(image.astype(float), (), 0)
    return in_order(results, p)


def scatter_over_rotations(image, p):
    """Combined scattering, by a Fourier transform over a full turn of both wavelets."""
    L = p["orientations"]
    turn = np.pi * np.arange(2 * L) / L
    results = {(): image.mean(keepdims=True)}
    for j in range(p["J"]):
        r = max(j - p["oversampling"], 0)
        moduli = np.abs([convolve(image.astype(float), 0, j, angle, p) for angle in turn])
        for k in range(L // 2 + 1):
            results[((j, k),)] = np.abs(np.fft.fft(moduli, axis=0)[2 * k]).mean(keepdims=True) / (2 * L)
        for j2 in range(j + (not p["equal_scales"]), p["J"]):
            for d in range(L):
                orbit = [
                    convolve(u, r, j2, angle + turn[d], p) for u, angle in zip(moduli, turn, strict=True)
                ]
                for k, values in enumerate(np.abs(np.fft.fft(orbit, axis=0))[: L + 1]):
                    results[(j, k), (j2, d)] = values.mean(keepdims=True) / (2 * L)
    return in_order(results, p)


def in_order(results, p):
    paths = sorted(
        (path for path in results if len(path) >= p["min_order"]), key=lambda path: (len(path), path)
    )
    return np.array([results[path] for path in paths])


def path_errors(actual, expected):
    return np.linalg.norm(actual - expected, axis=(-2, -1)) / np.linalg.norm(expected, axis=(-2, -1))
