"""ORTEC's and the IAEA's text .spe: sections under $NAME:."""

from numpy.polynomial import polynomial

from spectredge.arrays import Array
from spectredge.formats.instruments.text import Text, counted_spectrum
from spectredge.formats.source import Source
from spectredge.formats.tables.records import Record
from spectredge.spectra import Spectra

_KEV_PER_UNIT = {"ev": 1e-3, "kev": 1.0, "mev": 1e3}


def read(source: Source) -> list[Spectra]:
    text = Text(source)
    sections: dict[str, list[Record]] = {}
    rows: list[Record] = []
    for line, content in text.lines:
        if content.startswith("$") and content.endswith(":"):
            if content == "$DATA:" and content in sections:
                raise source.error("a second $DATA: begins; save each spectrum as a file of its own", line)
            rows = sections[content.upper()] = []
        else:
            rows.append((line, content))
    if len(sections.get("$DATA:", [])) < 2:
        raise text.cut_short("counts under $DATA:")

    limits, *data = sections["$DATA:"]
    bounds = [int(text.finite(cell, limits[0])) for cell in limits[1].split()]
    if len(bounds) != 2:
        raise source.error("$DATA: must begin with the first and the last channel", limits[0])
    first, last = bounds
    source.check_size(1, last - first + 1, limits[0])
    counts = text.series(data)
    # Some programs write "0 1024" for 1024 channels.
    if not (first == 0 and len(counts) == last and last % 256 == 0):
        text.check_count(len(counts), last - first + 1, "$DATA:", limits[0])
    if data[-1][0] == text.last_line:
        text.check_line_end()

    times = dict(zip(("live", "real"), text.series(sections.get("$MEAS_TIM:", [])[:1]), strict=False))
    return [counted_spectrum(source, "ORTEC SPE", counts, _calibration(text, sections), times, first)]


def _calibration(text: Text, sections: dict[str, list[Record]]) -> Array | list[float]:
    """$MCA_CAL has the most digits; $ENER_FIT is its line, and $ENER_DATA the points behind that."""
    if (rows := sections.get("$MCA_CAL:")) is not None:
        cells = [(cell, line) for line, content in rows for cell in content.split()]
        unit = cells.pop()[0].lower() if cells and cells[-1][0].isalpha() else "kev"
        count, *terms = [text.finite(*cell) for cell in cells] or [1]
        if len(terms) < count:
            raise text.source.error(
                "$MCA_CAL: lacks a coefficient; it is cut short", rows[-1][0] if rows else text.last_line
            )
        if _calibrates(terms):
            return [term * _KEV_PER_UNIT.get(unit, 1) for term in terms]
    if (rows := sections.get("$ENER_FIT:")) is not None:
        terms = list(text.series(rows[:1]))
        if len(terms) < 2 or (rows[0][0] == text.last_line and not text.source.ends_in_newline):
            raise text.cut_short("the whole of $ENER_FIT:")
        if _calibrates(terms):
            return terms
    points = sections.get("$ENER_DATA_X:", sections.get("$ENER_DATA:", []))[1:]
    if len(points) > 1:
        channels, energies = text.table(points, 2).T
        if len(set(channels)) > 1 and len(set(energies)) > 1:
            line: Array = polynomial.polyfit(channels, energies, 1)
            return line
    return []


def _calibrates(terms: list[float]) -> bool:
    """All zeros, and keV = channel, are what an uncalibrated spectrum carries."""
    return any(terms[1:]) and (terms[:2] != [0, 1] or any(terms[2:]))
