"""What an array's axes mean: as `dataset.axes` gives them, or else as its shape suggests."""

from scatcli.errors import InputError

# The axes that one sample of each kind extends along, in the order in which it is read.
SAMPLE_AXES = {"signals": "T", "images": "HW", "volumes": "DHW"}

_MOST_CHANNELS = 8  # an image with more could as well be a thin volume
_SHORT_SIDE = 16  # a side this short, beside a much longer one, counts a signal's channels
_EXAMPLES = {
    2: "NT for signals; reshape flattened images",
    3: "NHW for images, NCT or NTC for signals; save a single image as image[None]",
    4: "NHWC or NCHW for images, NDHW for volumes",
    5: "NCDHW or NDHWC for volumes",
}


def kind_of_axes(axes: str) -> str:
    """The kind of data that has these axes, such as images for NCHW."""
    extent = sorted(axes.upper().replace("N", "", 1).replace("C", "", 1))
    for kind, letters in SAMPLE_AXES.items():
        if extent == sorted(letters):
            return kind
    raise InputError(
        f"dataset.axes is {axes}, but it takes N for samples, C for any channels, and T, HW or DHW, "
        "each once: for example NCT, NHWC or NDHW"
    )


def guess_axes(shape: tuple[int, ...], kind: str | None = None) -> str | None:
    """The axes of an array of samples, or None if its shape does not say. `kind` narrows the choice."""
    kind = kind or _evident_kind(shape)
    if kind not in SAMPLE_AXES:
        return None
    letters, sample = SAMPLE_AXES[kind], shape[1:]
    if len(sample) == len(letters):
        is_one_colour_image = kind == "images" and sample[1] == 3 and sample[0] > _MOST_CHANNELS
        return None if is_one_colour_image else f"N{letters}"
    if len(sample) == len(letters) + 1:
        return f"NC{letters}" if _has_channels_first(sample) else f"N{letters}C"
    return None


def settle_axes(name: str, shape: tuple[int, ...], wanted: str, kind: str | None, axes: str | None) -> str:
    """The axes of an array that must hold the `wanted` kind, given `dataset.kind` and `dataset.axes`."""
    if axes:
        if kind_of_axes(axes) != wanted or len(axes) != len(shape) or "N" not in axes.upper():
            raise InputError(
                f"{name} has shape {shape}, which dataset.axes={axes} does not describe as {wanted}: "
                "give one letter for each axis, with N for the samples"
            )
        return axes.upper()
    guess = guess_axes(shape, kind)
    if guess and kind_of_axes(guess) == wanted:
        return guess
    if kind == wanted:
        raise InputError(
            f"{name} has shape {shape}, and {wanted} need the axes N{SAMPLE_AXES[wanted]} (N counts them): "
            "reshape it, as with sample[None] for a single one, or set dataset.axes"
        )
    problem = f"looks like {kind_of_axes(guess)}, not {wanted}" if guess else "does not say what it holds"
    examples = _EXAMPLES.get(len(shape), "after reshaping it to one row a sample")
    raise InputError(
        f"{name} has shape {shape}, which {problem}: set dataset.kind, or dataset.axes ({examples})"
    )


def _evident_kind(shape: tuple[int, ...]) -> str | None:
    sample = shape[1:]
    if len(sample) == 2:
        could_be_one_colour_image = shape[2] in (3, 4) and _is_picture(shape[:2])
        if _is_picture(sample):
            return "images"
        is_long = min(sample) <= _SHORT_SIDE and max(sample) >= 8 * min(sample)
        return "signals" if is_long and not could_be_one_colour_image else None
    if len(sample) not in (3, 4):
        return None
    channels, *sides = sample if _has_channels_first(sample) else sample[::-1]
    has_channels = channels <= _MOST_CHANNELS and channels < min(sides)
    if len(sample) == 4:
        return "volumes" if has_channels else None
    if has_channels:
        # Networks for signals often take them as pictures of one channel.
        return "images" if channels > 1 or _is_picture(tuple(sides)) else None
    return "volumes" if min(sample) > _MOST_CHANNELS and max(sample) < 4 * min(sample) else None


def _is_picture(sides: tuple[int, ...]) -> bool:
    short, long = min(sides), max(sides)
    return long <= 2 * short or (short >= _SHORT_SIDE and long < 4 * short)


def _has_channels_first(sample: tuple[int, ...]) -> bool:
    """Channels are at the smaller end, unless many of them stand beside equal sides."""
    if len(sample) > 2 and min(sample) > 4:
        equal_first, equal_last = len(set(sample[:-1])) == 1, len(set(sample[1:])) == 1
        if equal_first != equal_last:
            return equal_last
    return sample[0] < sample[-1]
