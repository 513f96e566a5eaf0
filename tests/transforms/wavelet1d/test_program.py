import numpy as np
import pytest

from scatcli import WaveletScattering1D
from scatcli.transforms.engine.simd import FLOAT, LANES
from scatcli.transforms.wavelet1d import kernel
from scatcli.transforms.wavelet1d.pieces import cut
from scatcli.transforms.wavelet1d.program import Program


@pytest.mark.parametrize("seed", range(30))
def test_the_kernel_stays_in_its_arena_and_reads_nothing_stale(seed):
    random = np.random.default_rng(seed)
    scattering = WaveletScattering1D(
        J=random.integers(1, 9),
        Q=[(1, 1), (3, 1), (8, 2), (24, 1)][random.integers(4)],
        T=random.choice([None, 1, 5, 64, 1000]),
        order=random.integers(3),
        oversampling=random.choice([0, 0, 2]),
        pooling=str(random.choice(["grid", "global"])),
        phases=random.choice([0, 2]),
    )
    settings, length = scattering.settings, int(random.choice([2, 3, 16, 63, 256, 777]))
    signals = random.normal(size=(3, length)).astype(np.float32)
    signals -= signals.mean(axis=1, keepdims=True)  # the estimator would remove a large offset
    signals.flags.writeable = False
    expected, (piece,) = scattering.coefficients(signals), cut(settings, length)
    for width in (1, LANES):
        program, fence = Program(settings, length, width), 4096
        memory = np.full(program.arena_bytes // FLOAT + 2 * fence, np.nan, np.float32)
        memory[:fence] = memory[-fence:] = 1e30
        output = np.empty_like(expected)
        kernel.run(
            program.instructions, width, memory[fence:-fence], signals, output,
            0, piece.first_centre, piece.hop, piece.frames, settings.pools_globally,
        )  # fmt: skip
        np.testing.assert_array_equal(output, expected)
        assert (memory[:fence] == memory[-fence:]).all()
        assert (memory[:fence] == np.float32(1e30)).all()
