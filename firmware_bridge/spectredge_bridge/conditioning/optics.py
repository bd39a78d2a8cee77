"""From an instrument's channels to the axis, range and quantity that were asked for."""

import logging

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.formats import read_spectra
from spectredge.spectra import describe_range
from spectredge_bridge.conditioning.settings import Conditioning
from spectredge_bridge.conditioning.standards import Standard

log = logging.getLogger(__name__)


class Optics:
    """Reads its files at once, and is fitted to the instrument when the first spectrum shows its channels."""

    def __init__(self, settings: Conditioning) -> None:
        self._settings = settings
        paths = {"dark": settings.dark, "reference": settings.reference}
        self.standards = {kind: Standard.load(kind, path) for kind, path in paths.items() if path}
        self.quantity = settings.quantity if settings.reference else "less_dark" if settings.dark else None
        self._listed_axis, self._unit = None, settings.unit
        if settings.axis is not None and not isinstance(settings.axis, tuple):
            spectra = read_spectra(settings.axis)
            if spectra.axis is None:
                raise InputError(f"axis={settings.axis}: that file has no axis")
            self._listed_axis, self._unit = spectra.axis, settings.unit or spectra.unit
        self.channels = 0
        self.kept = slice(None)
        self.axis: Array | None = None
        self.unit: str | None = None
        self._native: tuple[Array | None, str | None] = None, None
        self._dark: Array | None = None
        self._light: Array | None = None

    def fit(self, channels: int, axis: Array | None, unit: str | None) -> None:
        """Cheap when nothing has changed since the last spectrum."""
        if channels == self.channels and axis is self._native[0] and unit == self._native[1]:
            return
        full = axis if self._settings.axis is None else self._given_axis(channels)
        kept = self._within_range(np.arange(channels) if full is None else full)
        cropped = None if full is None else full[kept]
        fitted = {kind: standard.fitted(channels, kept, cropped) for kind, standard in self.standards.items()}
        self.channels, self._native, self.kept, self._dark = channels, (axis, unit), kept, fitted.get("dark")
        if cropped is None or self.axis is None or not np.array_equal(cropped, self.axis):
            self.axis = cropped
        self.unit = self._unit or (unit if self._settings.axis is None else None)
        if "reference" in fitted:
            self._light = self._lit(fitted["reference"] - fitted.get("dark", 0))

    def apply(self, values: Array) -> Array:
        """S − D, or R = (S − D) / (W − D), or −log₁₀ R. What has no logarithm is NaN, never a guess."""
        if self._dark is not None:
            values = values - self._dark
        if self._light is None:
            return values
        ratio: Array = values / self._light
        if self.quantity != "absorbance":
            return ratio
        absorbance: Array = -np.log10(np.where(ratio > 0, ratio, np.nan))
        return absorbance

    def _given_axis(self, channels: int) -> Array:
        known = self.channels if self._listed_axis is None else len(self._listed_axis)
        if known not in (0, channels):
            raise InputError(
                f"the axis in the URL is for {known} channels but the instrument sends {channels}"
            )
        if self._listed_axis is not None:
            return self._listed_axis
        assert isinstance(self._settings.axis, tuple)
        axis: Array = np.polyval(
            self._settings.axis[::-1], np.arange(channels, dtype=float) + self._settings.origin
        )
        steps = np.diff(axis)
        if not (np.isfinite(axis).all() and (np.all(steps > 0) or np.all(steps < 0))):
            raise InputError(
                f"the axis polynomial does not rise or fall steadily over {channels} channels "
                f"({describe_range(axis, None)}); give the constant first, and check each sign and exponent"
            )
        return axis

    def _within_range(self, positions: Array) -> slice:
        if self._settings.range is None:
            return slice(None)
        low, high = self._settings.range
        inside = np.flatnonzero((positions >= low) & (positions <= high))
        if len(inside) < 2:
            raise InputError(
                f"range={low:g},{high:g} leaves no spectrum of {describe_range(positions, None)}"
            )
        return slice(inside[0], inside[-1] + 1)

    def _lit(self, light: Array) -> Array:
        lit = light > 0
        if lit.all():
            return light
        path = self.standards["reference"].path
        if not lit.any():
            raise InputError(
                f"the reference {path} is nowhere above the dark; take it again with the lamp on"
            )
        unlit = np.flatnonzero(np.r_[True, ~lit, True])
        widest = np.argmax(np.diff(unlit))
        positions = np.arange(len(lit)) if self.axis is None else self.axis
        first, last = sorted(positions[[unlit[widest], unlit[widest + 1] - 2]])
        log.warning(
            "the reference %s is not above the dark in %d channels, which get no value; "
            "range=%g,%g leaves them out",
            *(path, np.sum(~lit), first, last),
        )
        return np.where(lit, light, np.nan)
