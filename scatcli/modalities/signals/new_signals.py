"""Brings new signals to the form of those that a saved model was trained on, or says why it cannot."""

from dataclasses import asdict, replace

import numpy as np

from scatcli.arrays import Array
from scatcli.errors import InputError
from scatcli.modalities.base import Data, InputSpec
from scatcli.modalities.signals.recipe import SignalRecipe
from scatcli.modalities.signals.recordings import Form, Signals, other_channels, resampled, with_channels
from scatcli.sources.dataset import Samples, Window

_LENGTH_FACTOR = 1.25  # series of one length are compared instant by instant
_CLIP_FACTOR = 20  # sound is summed up over time, which works over a wide range of lengths
_SCALE_FACTOR = 10
_SIGNALS_MEASURED = 64


def saved_form(form: Form) -> InputSpec:
    return asdict(replace(form, window=None)) | {"window": form.window and form.window.model_dump()}


def form_of_model(spec: InputSpec) -> Form:
    window = Window(**spec["window"]) if spec["window"] else None
    return Form(spec["rate"], spec["channels"], spec["is_sound"], spec["columns"], window)


class _Converted(Samples):
    def __init__(self, signals: Signals, wanted: Form, order: list[int] | None) -> None:
        self._signals, self._wanted, self._order = signals, wanted, order

    def __len__(self) -> int:
        return len(self._signals)

    def read(self, rows: Array) -> list[Array]:
        signals = self._signals.samples.read(rows)
        return [self._converted(*each) for each in zip(signals, self._signals.ids[rows], strict=True)]

    def _converted(self, signal: Array, name: str) -> Array:
        form, wanted = self._signals.form, self._wanted
        if self._order:
            signal = signal[:, self._order]
        if form.is_sound and wanted.channels:
            signal = with_channels(signal, wanted.channels, name)
        if form.rate and wanted.rate and form.rate != wanted.rate:
            return resampled(signal, form.rate, wanted.rate, name)
        return signal


def converted(signals: Signals, wanted: Form) -> Signals:
    """Signals that were read as a data set of their own, at the model's rate and with its channels."""
    form, order = signals.form, None
    are_named = (
        form.columns and wanted.columns and not (form.columns[0].isdigit() or wanted.columns[0].isdigit())
    )
    if are_named and form.columns != wanted.columns:
        names = [name.casefold() for name in form.columns or []]
        if absent := [name for name in wanted.columns or [] if name.casefold() not in names]:
            raise InputError(f"the model needs the channel '{absent[0]}': add it to the tables")
        order = [names.index(name.casefold()) for name in wanted.columns or []]
    is_resampled = form.rate and wanted.rate and form.rate != wanted.rate
    if not (order or is_resampled or (form.is_sound and form.channels != wanted.channels)):
        return signals
    return replace(signals, samples=_Converted(signals, wanted, order), form=wanted)


def check_shapes(data: Data, recipes: list[SignalRecipe], spec: InputSpec) -> None:
    shortest, longest = spec["lengths"]
    if any(recipe.needs_one_length and not recipe.preprocess.length for recipe in recipes):
        factor = 1.0
    else:
        factor = _LENGTH_FACTOR if shortest == longest and not spec["is_sound"] else _CLIP_FACTOR
    # What is left of a recording may be shorter than a window, and a clip may be very short.
    least = 1 if factor == _CLIP_FACTOR or (spec["window"] and factor > 1) else shortest / factor
    for (channels, length), first, _ in data.survey.distinct_shapes:
        if channels != spec["channels"]:
            raise other_channels(data.dataset.ids[first], channels, spec["channels"])
        if not least <= length <= longest * factor:
            known = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
            raise InputError(
                f"{data.dataset.ids[first]} has {length:,} samples, and the model was trained on {known}: "
                "cut it to that length, or use the same dataset.window for the model and this data"
            )


def size_range(samples: Samples, rows: Array) -> list[float]:
    """The least and the greatest standard deviation among a few signals that are not flat."""
    chosen = np.sort(np.random.default_rng(0).permutation(rows)[:_SIGNALS_MEASURED])
    sizes = [float(samples.read(row)[0][: 2**20].std(axis=0).max()) for row in chosen[:, None]]
    return [min(filter(None, sizes), default=0.0), max(sizes)]


def check_scale(data: Data, recipes: list[SignalRecipe], spec: InputSpec) -> None:
    """Raw counts in place of volts would give confident nonsense."""
    if "sizes" not in spec or spec["is_sound"] or all(recipe.preprocess.standardize for recipe in recipes):
        return
    least, greatest = spec["sizes"]
    low, high = size_range(data.dataset.samples, np.arange(len(data.dataset)))
    if greatest and (low > _SCALE_FACTOR * greatest or 0 < high * _SCALE_FACTOR < least):
        raise InputError(
            f"these signals vary by {low:.3g} to {high:.3g}, and those that the model was trained on by "
            f"{least:.3g} to {greatest:.3g}: convert them to the same unit"
        )
