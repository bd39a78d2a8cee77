"""What spectra were measured as, and for how long. A change can move a value and pass the checks."""

from collections.abc import Mapping
from typing import Any

from spectredge.errors import InputError
from spectredge.spectra import Spectra

_RAW = "raw counts"
_DEPENDS_ON_EXPOSURE = (_RAW, "less_dark")  # a ratio to a reference does not
_QUANTITIES = ("less_dark", "absorbance", "reflectance", "transmittance")
_SLACK = 0.02


def recorded_conditions(spectra: Spectra) -> dict[str, Any]:
    """From the columns that `record` writes: the `quantity` and the range of `exposure_s`, where known."""
    quantities, exposures = (spectra.columns.get(name, [""]) for name in ("quantity", "exposure_s"))
    quantities = [cell if cell in _QUANTITIES else "" for cell in quantities]  # or a user's own column
    if len(kinds := sorted(set(quantities) - {""})) > 1:
        raise InputError(
            f"the column 'quantity' says that the spectra mix {' and '.join(kinds)}; use one kind"
        )
    if not all(quantities) and (kinds or not all(exposures)):
        return {}
    conditions: dict[str, Any] = {"quantity": quantities[0] or _RAW}
    if all(exposures) and conditions["quantity"] in _DEPENDS_ON_EXPOSURE:
        seconds = spectra.numbers("exposure_s")
        conditions["exposure_s"] = [float(seconds.min()), float(seconds.max())]
    return conditions


def departure(conditions: Mapping[str, Any], details: Mapping[str, Any]) -> str | None:
    """How a live spectrum's `details` differ from the calibration's, as far as both are known."""
    if not conditions or not ("quantity" in details or "exposure_s" in details):
        return None
    if (quantity := details.get("quantity", _RAW)) != conditions["quantity"]:
        return f"the source gives {quantity}, but the calibration was recorded as {conditions['quantity']}"
    if "exposure_s" in conditions and "exposure_s" in details:
        (low, high), seconds = conditions["exposure_s"], float(details["exposure_s"])
        if not low * (1 - _SLACK) <= seconds <= high * (1 + _SLACK):
            recorded = f"{low:g}" if low == high else f"{low:g} to {high:g}"
            return f"the exposure is {seconds:g} s, but the calibration was recorded at {recorded} s"
    return None
