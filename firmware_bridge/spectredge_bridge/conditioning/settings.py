"""The options that every source takes."""

import re
from dataclasses import dataclass
from pathlib import Path

from spectredge.errors import InputError
from spectredge.live.options import Options

UNITS = ("nm", "um", "cm-1", "keV", "eV", "channel")


@dataclass(frozen=True)
class Conditioning:
    """`axis` is a spectrum file, or a polynomial's coefficients from the constant up. Times are seconds."""

    axis: Path | tuple[float, ...] | None = None
    origin: int = 0
    unit: str | None = None
    range: tuple[float, float] | None = None
    saturation: float | None = None
    average: int = 1
    dark: Path | None = None
    reference: Path | None = None
    quantity: str = "absorbance"
    max_age: float | None = None
    timeout: float | None = None

    @classmethod
    def from_options(cls, options: Options) -> "Conditioning":
        axis: Path | tuple[float, ...] | None
        if re.match(r"[-+−.\d\seE]*(,|$)", options.text("axis") or "absent"):
            axis = tuple(options.numbers("axis") or ())
            if len(axis) < 2:
                raise options.refusal("axis", "two or more coefficients, such as 340,1.8, or a spectrum file")
        else:
            axis = options.path("axis")
        origin = options.integer("origin", least=0, most=1)
        if origin is not None and not isinstance(axis, tuple):
            raise InputError("origin numbers the pixels of a polynomial; give that too, as axis=A0,A1,...")
        ends = options.numbers("range")
        if ends is not None and len(ends) != 2:
            raise options.refusal("range", "two positions on the axis, such as 400,900")
        reference = options.path("reference")
        quantity = options.choice("as", "absorbance", "reflectance", "transmittance")
        if quantity and reference is None:
            raise InputError(f"as={quantity} needs a reference spectrum; add reference=FILE")
        return cls(
            axis=axis,
            origin=origin or 0,
            unit=options.choice("unit", *UNITS),
            range=(min(ends), max(ends)) if ends else None,
            saturation=options.positive("saturation", "raw counts", or_inf=True),
            average=options.integer("average", most=10**6) or 1,
            dark=options.path("dark"),
            reference=reference,
            quantity=quantity or "absorbance",
            max_age=options.seconds("max_age"),
            timeout=options.seconds("timeout", or_inf=True),
        )

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.axis, self.dark, self.reference) if isinstance(path, Path)]
