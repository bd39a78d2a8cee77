"""Units of the axis and the measured quantity, as files spell them."""

import re

_SPELLINGS = {
    "cm-1": r"1\s*/\s*cm|cm\s*\^?\s*\(?[-−⁻]\s*[1¹]|cm[._]1",
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[uµμ]m|micromet(?:er|re)s?|microns?",
    "keV": r"kev",
    "eV": r"ev",
}
# Without a unit, these words still settle it.
_IMPLIED = {"cm-1": r"wave[ _]?numbers?|raman[ _]?shift", "channel": r"ch|chan|channels?|kanal|canal"}
_AXIS_WORDS = (
    r"wave[ _]?lengths?|waves?|wl|wn|wvl|lambda|λ|energy|energie|pixels?|frequency|axis|"
    r"wellenl[aä]e?nge|wellenzahl|longueur|longitud"
)
UNIT = "|".join(_SPELLINGS.values())


def _has_word(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", text, re.IGNORECASE))


def axis_unit(text: str) -> str | None:
    """The unit in a label such as "Wavelength (nm)", "energy_keV" or "1/CM"."""
    for unit, pattern in (*_SPELLINGS.items(), *_IMPLIED.items()):
        if text and _has_word(pattern, text):
            return unit
    return None


def names_axis(heading: str) -> bool:
    """Whether a column under this heading holds positions on the axis."""
    return heading.lower() == "x" or bool(axis_unit(heading)) or _has_word(_AXIS_WORDS, heading)


def quantity(label: str) -> dict[str, str]:
    """The entry of `Spectra.details` for a y label, with one name for each of the common quantities."""
    label = label.strip().lower()
    common = (name for name in ("absorbance", "transmittance", "reflectance") if label.startswith(name[:6]))
    return {"quantity": next(common, label)} if label else {}
