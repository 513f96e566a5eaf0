"""The tables that make up a program, and the layout of the memory in which it runs.

A program works in one block of memory, the arena:

    | local means | scratch line | results | map | map | map | ...
    0             SCRATCH                    a stack, which grows as the cascade descends

A map is a list of slices, of which an image has one. A slice is a list of lines, and a line is a list
of vectors. A zero vector follows each line's last value, and stands for all that lies beyond the edge:

    offset -> v v v v v v 0 . .    <- line_bytes
              v v v v v v 0 . .
              v v v v v v 0 . .
              . .                  <- slice_bytes

The dots are padding, which may be read and written but never reaches a result. A volume has one spare
slice after its last, which is cleared to stand for the slices beyond the edge.

A vector has LANES floats. Either they are the same place in LANES samples or, with `lines_in_lanes`,
the same place in LANES neighbouring lines of one sample. Both ways do the same arithmetic, so they
give the same bits.
"""

import numpy as np

from scatcli.transforms.engine.blocks import GROUP
from scatcli.transforms.engine.simd import VECTOR

SCRATCH = GROUP * VECTOR

# The kinds of instruction. Filtering along the lines always leaves a transposed map.
LOAD = 0  # copy the samples into the target
SMOOTH = 1  # apply one filter along the lines, and one across them
SMOOTH_INTO_RESULTS = 2  # the same, into the results of a path; for samples in lanes
PLANE_WAVELETS = 3  # apply a bank of oriented wavelets along and across the lines
FILTER_LINES = 4  # apply some filters along the lines alone
FILTER_SLICES = 5  # apply some filters across the slices alone
ANGULAR_MODULUS = 6  # take the modulus of a complex wave that runs across listed maps
NORM_OF_SUMS = 7  # take the Euclidean norm of weighted sums of listed maps
STORE_PATH = 8  # copy the source to a path of the output; for lines in lanes
STORE_RESULTS = 9  # copy all results to the output; for samples in lanes
NEXT_SLICE = 10  # end a loop, which runs once for each slice of the target
POWER_MEANS = 11  # average a map's square root, the map and its square across the slices
FIRST_PASS = 12  # apply some filters along the lines, for the `sum_count` instructions that follow
SECOND_PASS = 13  # apply one filter, or an even one and the next, across the lines; part of a FIRST_PASS

# Only `gradient_kernel` runs these.
MODULI = 50  # take the moduli of `filter_count` real parts and the imaginary parts above them
BACKWARD = 100  # added to a kind: carry the target's gradient back to the source

# A loop keeps the many products of a volume's wavelets in the processor's cache, in maps of one slice.
# Inside it, FILTER_SLICES makes only the present slice, and NORM_OF_SUMS writes only that slice.


def _record_type(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names])


# An instruction holds no size, so one program serves many. A field that its kind does not use is 0.
INSTRUCTION = _record_type(
    "kind",
    "source",  # a row of the table of maps
    "target",  # likewise. Where there are several results, the others lie directly above it on the stack
    "imaginary_target",  # likewise, for wavelets' imaginary parts; equal to `target` to take the modulus
    "first_operator",  # a row of the table of operators: the one along the lines, or across the slices
    "second_operator",  # the one across the lines
    "first_filter",  # of the first operator's filters, the first to apply; it is an even number
    "filter_count",
    "constants",  # a row of the table of the addresses of float32 constants
    "map_list",  # where the maps to combine start, in the table of listed maps' offsets
    "sum_count",  # how many sums the listed maps make, or how many second passes follow
    "term_count",  # how many maps, or for an angular wave how many pairs of maps, a sum has
    "path",  # a path's number in the output
    "scratch_filter",  # which of the first pass's results a second pass reads
    "loop_start",  # the number of a loop's first instruction
)

# How a map's size and place follow from the size of the sample.
MAP_RECIPE = _record_type(
    "below",  # the map on which this one lies in the stack, or -1
    "slices_from",  # a place in the list of extents: the sample's three, each operator's outputs, then 1
    "lines_from",
    "length_from",
    "transposed",
)

MAP = _record_type(
    "offset",  # in bytes from the start of the arena
    "slices",
    "lines",  # in each slice
    "vector_lines",  # the lines as they are stored: with lines in lanes, LANES of them make one
    "length",  # the values in each line
    "line_bytes",
    "slice_bytes",
    "total_bytes",
    "transposed",  # 1 if the lines run down the sample's columns, and 0 if along its rows
)

OPERATOR = _record_type(
    "index_address",  # of the table that `Operator.index` gives, in groups of GROUP outputs
    "weights_address",  # of (pairs, filters) float32 weights
    "pairs",
    "filters",
    "outputs",
    # For a single filter within a slice, the tables that `Operator.bands` gives. Otherwise they are 0.
    "starts_address",
    "bands_address",
    "band_width",
)
