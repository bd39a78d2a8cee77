"""Bring spectra onto another axis, or say why that cannot be done."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.spectra import describe_range

# Headings are rounded when saved: positions within this share of a channel are the same.
SAME_POSITION = 0.01
# A hole in the source this many times its usual step is missing data, not coarse sampling.
WIDEST_GAP = 5.0
# Steps this many times the target's cannot hold its detail, and most often mean another unit.
COARSEST = 8.0
_UNIT_FACTORS = {("eV", "keV"): 1e-3, ("keV", "eV"): 1e3, ("um", "nm"): 1e3, ("nm", "um"): 1e-3}


@dataclass(frozen=True)
class Alignment:
    """Maps [..., source channels] to [..., target channels]. `note` tells the user what that changes."""

    apply: Callable[[Array], Array]
    note: str | None = None


def alignment(
    source: Array,
    target: Array,
    *,
    source_unit: str | None = None,
    target_unit: str | None = None,
    counts: bool = False,
    owner: str = "the model",
) -> Alignment:
    """Flip or resample from `source` to `target`, conserving the sum if the values are `counts`."""
    have, need = describe_range(source, source_unit), describe_range(target, target_unit)
    refusal = f"the spectra run from {have} but {owner} needs {need}"
    if source_unit and target_unit and source_unit != target_unit:
        if (source_unit, target_unit) not in _UNIT_FACTORS:
            raise InputError(f"{refusal}, which is another unit")
        source = source * _UNIT_FACTORS[source_unit, target_unit]

    slack = SAME_POSITION * np.abs(np.gradient(target)) if len(target) > 1 else np.zeros(1)
    if len(source) == len(target):
        if np.all(np.abs(source - target) <= slack):
            return Alignment(lambda values: values)
        if np.all(np.abs(source[::-1] - target) <= slack):
            return Alignment(lambda values: values[..., ::-1], f"flipped the axis, which ran from {have}")

    order = np.argsort(source, kind="stable")
    rising = source[order]
    if len(rising) < 2 or np.any(target + slack < rising[0]) or np.any(target - slack > rising[-1]):
        raise InputError(f"{refusal}, which they do not cover")
    steps = np.diff(rising)
    if not steps.all():
        raise InputError(f"{refusal}, and they list position {rising[np.argmin(steps)]:g} twice")
    below, fraction = _locate(target, rising)
    inside_step = np.minimum(fraction, 1 - fraction) * steps[below] > slack
    in_gap = inside_step & (steps[below] > WIDEST_GAP * np.maximum(np.median(steps), slack / SAME_POSITION))
    if in_gap.any():
        gap = below[np.argmax(in_gap)]
        raise InputError(f"{refusal}, and they have nothing between {rising[gap]:g} and {rising[gap + 1]:g}")

    step, wanted = np.median(steps[below]), np.median(slack) / SAME_POSITION
    if step > COARSEST * wanted > 0:
        raise InputError(
            f"{refusal}, and their steps of {step:g} are too coarse for its {wanted:g}; "
            "are their positions in another unit, or channel numbers?"
        )

    note = f"resampled {len(source)} channels from {have} onto {len(target)} from {need}"
    if counts:
        return Alignment(_rebinning(order, rising, target), f"{note}, conserving counts")
    return Alignment(lambda values: _interpolate(values[..., order], below, fraction), note)


def channel_energies(channels: Array, offset_keV: float, keV_per_channel: float) -> Array:
    """The middle of each numbered channel, in keV."""
    return offset_keV + keV_per_channel * (channels + 0.5)


def energy_alignment(
    source: Array,
    unit: str | None,
    channels: int,
    offset_keV: float,
    keV_per_channel: float,
    window: list[int],
) -> Alignment:
    """Onto numbered channels whose energies are known. Only the `window` must be covered; the rest is 0.

    Positions without a unit are channel numbers if they are consecutive whole numbers, and otherwise keV.
    """
    numbers: Array = np.arange(channels)
    is_numbered = np.all(np.abs(np.diff(source)) == 1) and source[0] % 1 == 0
    if unit == "channel" or (unit is None and is_numbered):
        if np.array_equal(source, numbers):
            return Alignment(lambda values: values)
        target, unit = numbers, "channel"
        taken = f"taking a channel as {keV_per_channel:g} keV wide, from {offset_keV:g} keV"
    else:
        target = channel_energies(numbers, offset_keV, keV_per_channel)
        taken = "" if unit else "taking the positions as keV"
    start, stop = window
    wanted = "channel" if unit == "channel" else "keV"
    inner = alignment(source, target[start:stop], source_unit=unit, target_unit=wanted, counts=True)

    def padded(values: Array) -> Array:
        return np.pad(inner.apply(values), [(0, 0)] * (values.ndim - 1) + [(start, channels - stop)])

    return Alignment(padded, "; ".join(filter(None, (taken, inner.note))) or "took energies for channels")


def _rebinning(order: Array, rising: Array, target: Array) -> Callable[[Array], Array]:
    """Interpolate the running sum at the new channel edges, so that no count is made or lost."""
    below, fraction = _locate(_edges(target), _edges(rising))
    direction = np.sign(target[-1] - target[0])

    def rebin(values: Array) -> Array:
        with np.errstate(invalid="ignore"):
            running = np.cumsum(np.insert(values[..., order], 0, 0, axis=-1), axis=-1, dtype=float)
            rebinned: Array = direction * np.diff(_interpolate(running, below, fraction), axis=-1)
        return rebinned

    return rebin


def _edges(centres: Array) -> Array:
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([[2 * centres[0] - middles[0]], middles, [2 * centres[-1] - middles[-1]]])


def _locate(points: Array, rising: Array) -> tuple[Array, Array]:
    """For each point, the index of the position below it and how far it lies towards the next."""
    below = np.clip(np.searchsorted(rising, points, side="right") - 1, 0, len(rising) - 2)
    return below, np.clip((points - rising[below]) / (rising[below + 1] - rising[below]), 0, 1)


def _interpolate(values: Array, below: Array, fraction: Array) -> Array:
    # a + f (b − a) keeps a plateau exactly level, so clipping is still seen after resampling.
    lower = values[..., below].astype(float)
    with np.errstate(invalid="ignore"):
        interpolated: Array = lower + fraction * (values[..., below + 1] - lower)
    return interpolated
