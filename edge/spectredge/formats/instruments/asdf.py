"""JCAMP-DX's (X++(Y..Y)): plain (AFFN), packed (PAC), squeezed (SQZ), differences (DIF), repeats (DUP).

McDonald and Wilks, Applied Spectroscopy 42 (1988) 151, section 5.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.source import Source
from spectredge.formats.tables.records import Record

# A letter stands for a number's sign and first digit.
_SQZ = {letter: str(digit) for digit, letter in enumerate("ihgfedcba@ABCDEFGHI", -9)}
_DIF = {letter: str(digit) for digit, letter in enumerate("rqponmlkj%JKLMNOPQR", -9)}
_DUP = {letter: str(digit) for digit, letter in enumerate("STUVWXYZs", 1)}

_DIGITS = r"(?:\d+(?:\.\d*)?|\.\d+)"
_PLAIN = re.compile(rf"[-+]?{_DIGITS}(?:[Ee][-+]?\d+)?|[^\s,;]", re.ASCII)
# E and e are digits here, unless a sign follows and makes them an exponent.
_COMPRESSED = re.compile(rf"[-+]?{_DIGITS}(?:[Ee][-+]\d+)?|[@%A-Za-s]\d*(?:\.\d*)?|[^\s,;]", re.ASCII)
_LETTER = re.compile(r"[@%A-DF-Za-df-s]|^[^\s,;+-]*[Ee][^\s,;+-]*$")


def decode(
    source: Source, rows: Sequence[Record], declared: int
) -> tuple[Array, list[tuple[int, float, int]]]:
    """The ordinates, and for each line its number, its abscissa and the index of its first ordinate."""
    pattern = _COMPRESSED if any(_LETTER.search(content) for _, content in rows) else _PLAIN
    values: list[float] = []
    starts = []
    repeats_last = False
    for line, content in rows:
        try:
            abscissa, *tokens = pattern.findall(content)
            starts.append((line, float(abscissa), len(values) - repeats_last))
            ordinates, ends_in_difference = _ordinates(tokens, declared + 1 - len(values))
        except OverflowError:
            raise source.error(
                f"the data run past the {declared} points that the header gives", line
            ) from None
        except (ValueError, IndexError):
            raise source.error("the line holds something that is no JCAMP-DX number", line) from None
        if repeats_last and ordinates:
            check = ordinates.pop(0)
            # Some programs close the table with a line of just 0 in place of the check.
            closes = check == 0 and not ordinates and line == rows[-1][0]
            if not closes and not math.isclose(check, values[-1], rel_tol=1e-9, abs_tol=1e-9):
                message = f"the check value is {check:g}, not {values[-1]:g}; the data are damaged"
                raise source.error(message, line)
        values += ordinates
        repeats_last = ends_in_difference
    return np.array(values), starts


def _ordinates(tokens: list[str], room: int) -> tuple[list[float], bool]:
    """A line's ordinates, and whether the last is a difference, which the next line repeats as a check."""
    values: list[float] = []
    difference = None
    for token in tokens:
        letter, digits = token[0], token[1:]
        if letter in _DIF:
            difference = float(_DIF[letter] + digits)
            values.append(values[-1] + difference)
        elif letter in _DUP:
            count = int(_DUP[letter] + digits)
            if len(values) + count - 1 > room:
                raise OverflowError
            for _ in range(count - 1):
                values.append(values[-1] + (difference or 0))
        else:
            difference = None
            values.append(math.nan if letter == "?" else float(_SQZ.get(letter, letter) + digits))
    return values, difference is not None
