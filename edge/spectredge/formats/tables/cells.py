"""What a cell means: a number with either decimal mark, a missing value, or text."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from spectredge.formats.writing import original_text

_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(
    r"[-+]?[1-9]\d{0,2}([.,' \xa0\u202f’])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?", re.ASCII
)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
# Only spellings that no class is likely to have: "None", "Na" and "Nd" are left alone.
_MISSING = re.compile(
    r"NA|ND|NULL|[-–—?.]|--+|(?i:nan|n/a|<na>|n\. ?[abd]\.?|n/d|k\. ?a\.)|nd|na|null|"
    r"#(?:N/A|NV|DIV/0!|VALUE!|WERT!|REF!|NUM!|NAME\?|NULL!)"
)
_PLAIN_DIGITS = str.maketrans("０１２３４５６７８９．－−", "0123456789.--")
_NON_FINITE = re.compile(r"(?i)[-+]?(?:nan|inf|infinity|∞|1[.,]#(?:inf|ind|qnan)\d*)")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _THOUSANDS.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return not cell or bool(_MISSING.fullmatch(cell))


def is_broken_position(cell: str) -> bool:
    """Whether this was meant as a position on the axis, and is no name: 9O4, #REF! or nothing."""
    mostly_digits = cell[:1].isdigit() and 2 * sum(map(str.isdigit, cell)) > len(cell)
    return mostly_digits or is_missing(cell) or bool(_NON_FINITE.fullmatch(cell))


def decimal_mark(values: Sequence[str], others: Sequence[str], delimiter: str) -> str | None:
    """The mark that a sample of channel cells and other cells shows; None where 1,234 could be either."""
    votes = Counter(filter(None, map(_evident_mark, values)))
    either = {cell[-4] for cell in values if _EITHER.fullmatch(cell)}
    # Three decimals everywhere is a fixed format. Beside whole numbers, it looks like grouped counts.
    if delimiter == ";" and either and not votes and any(map(str.isdigit, values)):
        return None
    votes.update(filter(None, map(_evident_mark, others)))
    if votes:
        return votes.most_common(1)[0][0]
    either |= {cell[-4] for cell in others if _EITHER.fullmatch(cell)}
    return "," if delimiter == ";" and either == {","} else "."


def _evident_mark(cell: str) -> str | None:
    if _EITHER.fullmatch(cell):
        return None
    if grouped := _THOUSANDS.fullmatch(cell):
        return grouped[2] or {".": ",", ",": "."}.get(grouped[1])
    return next((mark for mark in ".," if mark in cell), None) if _NUMBER.fullmatch(cell) else None


def number(cell: str, mark: str | None) -> float:
    """A channel's value, NaN where it is missing; for anything else, a ValueError that says why."""
    cell = cell.strip().translate(_PLAIN_DIGITS)
    if _EITHER.fullmatch(cell) and cell[-4] != mark:
        plain = cell[:-4] + cell[-3:]
        raise ValueError(
            f"{cell!r} is ambiguous: {cell[-4]!r} may be a decimal mark, or group the thousands of {plain}; "
            "save the file with decimal points and no thousands separators"
        )
    if _NUMBER.fullmatch(cell):
        return float(cell.replace(",", "."))
    if grouped := _THOUSANDS.fullmatch(cell):
        return float(cell.replace(grouped[1], "").replace(",", "."))
    if is_missing(cell) or _NON_FINITE.fullmatch(cell):
        return math.nan
    raise ValueError(f"{shorten(cell)} is not a number; correct or empty the cell")


def text(cell: str) -> str:
    """A name as it was typed: without padding, with composed accents, and without a protecting apostrophe."""
    if cell.isascii() and cell.isalnum():
        return cell
    return original_text(unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip(" \0\t\n")))


def lab_value(cell: str, mark: str | None) -> str:
    """A named column's cell: "" where it is missing, and a number with a decimal point."""
    if mark == "." and cell.isascii() and cell.replace(".", "", 1).isdigit():
        return cell
    cell = text(cell)
    if is_missing(cell):
        return ""
    if not cell.isascii() and is_number(plain := cell.translate(_PLAIN_DIGITS)):
        cell = plain
    if _EITHER.fullmatch(cell) and cell[-4] != mark:
        if cell[-4] == ".":
            number(cell, mark)
        return cell  # "1,234" stays text, which `Spectra.numbers` refuses if the column is ever used
    if _NUMBER.fullmatch(cell):
        return cell.replace(",", ".")
    grouped = _THOUSANDS.fullmatch(cell)
    return cell.replace(grouped[1], "").replace(",", ".") if grouped else cell


def ends_mid_number(cells: Sequence[str], evidence: int) -> bool:
    """Whether the last cell has fewer decimals than the `evidence` cells before it, which all agree."""
    *before, last = [len(re.split("[.,]", f"{cell.strip()}.")[1]) for cell in cells[-evidence - 1 :]]
    return len(before) == evidence and len(set(before)) == 1 and last < before[0]


def shorten(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else f"{cell[:37]}...")
