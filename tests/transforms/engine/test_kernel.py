import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scatcli import WaveletScattering
from scatcli.transforms.engine import compiling, kernel, simd
from scatcli.transforms.engine.memory import new_output
from scatcli.transforms.engine.simd import LANES, VECTOR
from scatcli.transforms.wavelet2d.cpu_backend import TRANSFORM
from tests.transforms.engine.interpreter import OutOfBoundsError, interpret

GUARD = 4096  # floats either side of an array


def assert_kernel_matches_the_interpreter(program, samples):
    """The kernel also must write nothing outside its arrays, and must not depend on what they held."""
    expected = interpret(program, samples)
    assert np.isfinite(expected).all()
    arena = np.full((program.arena_bytes + VECTOR) // 4 + 2 * GUARD, np.nan, np.float32)
    output = np.full(expected.size + 2 * GUARD, np.nan, np.float32)
    for array in (arena, output):
        array[:GUARD] = array[-GUARD:] = 7
    kernel.run(program, arena[GUARD:-GUARD], samples, output[GUARD:-GUARD])
    np.testing.assert_allclose(output[GUARD:-GUARD], expected.ravel(), rtol=1e-4, atol=1e-6)
    for array in (arena, output):
        assert (array[:GUARD] == 7).all() and (array[-GUARD:] == 7).all()


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 50), st.integers(1, 50)),
    lines_in_lanes=st.booleans(),
    parameters=st.fixed_dictionaries(
        {
            "J": st.integers(0, 3),
            "orientations": st.integers(1, 4),
            "order": st.integers(0, 2),
            "oversampling": st.integers(0, 1),
            "boundary": st.sampled_from(["reflect", "zero"]),
            "pooling": st.sampled_from([None, "global"]),
            "rotation_invariant": st.booleans(),
        }
    ),
)
def test_the_kernel_matches_the_interpreter(shape, lines_in_lanes, parameters):
    parameters["J"] = min(parameters["J"], (min(shape) - 1).bit_length())
    program = TRANSFORM.program(WaveletScattering(**parameters).settings, shape, lines_in_lanes)
    images = np.random.default_rng(0).random((1 if lines_in_lanes else 3, *shape), np.float32)
    assert_kernel_matches_the_interpreter(program, images)


@pytest.mark.parametrize(("lines_in_lanes", "count"), [(True, 2), (False, LANES + 1)])
@pytest.mark.parametrize(
    ("shape", "parameters"),
    [
        ((70, 41), {"J": 4, "orientations": 2, "boundary": "zero"}),
        ((9, 18), {"J": 1, "orientations": 19}),
        ((19, 17), {"J": 2, "orientations": 3, "rotation_invariant": True, "equal_scales": True}),
    ],
    ids=["pyramid", "many filters", "angular"],
)
def test_they_match_over_several_rounds(shape, parameters, lines_in_lanes, count):
    program = TRANSFORM.program(WaveletScattering(**parameters).settings, shape, lines_in_lanes)
    assert_kernel_matches_the_interpreter(
        program, np.random.default_rng(0).random((count, *shape), np.float32)
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda program: {"arena_bytes": program.maps["offset"].max()},
        lambda program: {"results_offset": 8 * VECTOR},
        lambda program: {"result_count": program.result_count - 1},
    ],
    ids=["arena", "scratch", "output"],
)
def test_the_interpreter_notices_too_little_room(damage):
    program = TRANSFORM.program(WaveletScattering(J=2).settings, (12, 13), True)
    with pytest.raises(OutOfBoundsError):
        interpret(program._replace(**damage(program)), np.ones((1, 12, 13)))


def test_new_sizes_reuse_a_recorded_program():
    chosen = WaveletScattering(J=4, orientations=8, equal_scales=True, pooling="global").settings
    programs = [TRANSFORM.program(chosen, (side, 400 - side), True) for side in range(150, 250, 3)]
    assert len({id(program.instructions) for program in programs}) <= 2


def test_each_kind_of_processor_has_its_own_cache_files(monkeypatch):
    def cache_name(features):
        def function():
            pass

        monkeypatch.setattr(simd, "cpu_features", lambda: features)
        return compiling.compiled()(function).py_func.__qualname__

    assert cache_name("+avx2") == cache_name("+avx2") != cache_name("+avx2,+avx512f")


def test_an_output_is_reused_only_once_no_view_of_it_is_left():
    shape = (3, 2**19)
    first = new_output(shape)
    address, view = first.ctypes.data, first[1:].T
    del first
    second = new_output(shape)
    assert not np.shares_memory(second, view)
    del view
    third = new_output(shape)
    assert third.ctypes.data == address and third.flags.writeable
    assert not np.shares_memory(new_output(shape), third)
