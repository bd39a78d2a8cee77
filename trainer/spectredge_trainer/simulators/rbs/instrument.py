"""The tables of an RBS set-up that describe the instrument."""

from typing import Annotated

import numpy as np
from pydantic import Field, StrictInt, field_validator, model_validator

from spectredge.arrays import Array
from spectredge_trainer.simulators.rbs import tables
from spectredge_trainer.simulators.setup import Number, Positive, Range, Section

# Angles are rounded when they are written down.
_ANGLE_SLACK_DEG = 1.0

FromNormal = Annotated[Number, Field(ge=0, le=85)]
Share = Annotated[Number, Field(ge=0, le=0.5)]


class Beam(Section):
    ion: str
    energy_keV: Annotated[Number, Field(ge=100, le=50_000)]
    fluence_particles: Range

    @field_validator("ion")
    @classmethod
    def _known_ion(cls, name: str) -> str:
        tables.ion(name)
        return name

    @field_validator("fluence_particles")
    @classmethod
    def _plausible_fluence(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] < 1e8 or ends[1] > 1e18:
            raise ValueError(
                "must be a number of ions from 1e8 to 1e18; 1 µC of singly charged ions is 6.24e12"
            )
        return ends


class Geometry(Section):
    scattering_angle_deg: Annotated[Number, Field(ge=90, le=179.5)]
    incidence_angle_deg: FromNormal = 0.0
    exit_angle_deg: FromNormal | None = None

    @property
    def exit_deg(self) -> float:
        return 180 - self.scattering_angle_deg if self.exit_angle_deg is None else self.exit_angle_deg

    @model_validator(mode="after")
    def _possible_angles(self) -> "Geometry":
        """The normal, the beam and the detector span a spherical triangle."""
        incidence, between = self.incidence_angle_deg, 180 - self.scattering_angle_deg
        lowest, highest = abs(incidence - between), incidence + between
        allowed = f"{lowest:g}" if lowest == highest else f"from {lowest:g} to {min(highest, 85):g}"
        given = (
            f"with scattering_angle_deg {self.scattering_angle_deg:g} and incidence_angle_deg {incidence:g}"
        )
        if lowest > 85:
            raise ValueError(f"{given} the ions leave along the surface")
        if self.exit_angle_deg is None and incidence:
            raise ValueError(f"exit_angle_deg is missing; {given} it may be {allowed}")
        if not lowest - _ANGLE_SLACK_DEG <= self.exit_deg <= highest + _ANGLE_SLACK_DEG:
            raise ValueError(f"exit_angle_deg {self.exit_deg:g} is impossible; {given} it must be {allowed}")
        return self


class Detector(Section):
    """Channel i counts the energies from offset + i × gain up to those of the next."""

    keV_per_channel: Positive
    offset_keV: Number = 0.0
    channels: Annotated[StrictInt, Field(ge=64, le=16384)]
    fwhm_keV: Annotated[Number, Field(ge=0.1, le=500)]
    solid_angle_msr: Annotated[Number, Field(gt=0, le=1000)]
    discriminator_keV: Annotated[Number, Field(ge=0)] = 0.0
    window_keV: Range | None = None

    @property
    def edges_keV(self) -> Array:
        return self.offset_keV + self.keV_per_channel * np.arange(self.channels + 1)


class Tolerance(Section):
    """How far the truth may lie from the set-up, 19 times in 20. Those without a unit are shares."""

    energy: Share = 0.005
    angle_deg: Annotated[Number, Field(ge=0, le=5)] = 0.5
    gain: Share = 0.01
    offset_keV: Annotated[Number, Field(ge=0, le=200)] = 8.0
    fwhm: Share = 0.2
    fluence: Share = 0.2
    stopping: Share = 0.05
    background: Share = 0.02
    shape: Share = 0.01


def deviation(tolerance: float, rng: np.random.Generator, size: int | tuple[int, int] | None = None) -> Array:
    """Normal, within ± `tolerance` 19 times in 20, and never beyond 1.5 times that."""
    return np.asarray(tolerance / 1.96 * np.clip(rng.standard_normal(size), -2.94, 2.94))


def factor(tolerance: float, rng: np.random.Generator, size: int | None = None) -> Array:
    return np.asarray(np.exp(deviation(tolerance, rng, size)))
