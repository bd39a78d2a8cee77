"""Amptek's .mca, as DPPMCA and ADMCA write it: sections under <<NAME>>."""

import re

from numpy.polynomial import polynomial

from spectredge.arrays import Array
from spectredge.formats.instruments.text import Text, counted_spectrum
from spectredge.formats.source import Source
from spectredge.formats.tables.records import Record
from spectredge.spectra import Spectra

_KEV_PER_UNIT = {"ev": 1e-3, "mev": 1e3}


def read(source: Source) -> list[Spectra]:
    text = Text(source)
    sections: dict[str, list[Record]] = {}
    rows: list[Record] = []
    for line, content in text.lines:
        if content.startswith("<<") and content.endswith(">>"):
            if content == "<<DATA>>" and content in sections:
                raise source.error("a second <<DATA>> begins; save each spectrum as a file of its own", line)
            rows = sections.setdefault(content.upper(), [])
        else:
            rows.append((line, content))
    endings = [
        name.replace(">>", " END>>") for name in sections if name.endswith(("CONFIGURATION>>", "STATUS>>"))
    ]
    for name in ("<<DATA>>", "<<END>>", *endings):
        if name not in sections:
            raise text.cut_short(name)

    header = {
        key.strip(): (value.strip(), line)
        for line, content in sections.get("<<PMCA SPECTRUM>>", [])
        for key, _, value in [content.partition("-")]
        if value.strip()
    }
    counts = text.series(sections["<<DATA>>"])
    _check_channels(text, len(counts), header)
    times = {
        kind: text.finite(*header[key])
        for kind in ("live", "real")
        if (key := f"{kind.upper()}_TIME") in header
    }
    return [
        counted_spectrum(
            source, "Amptek MCA", counts, _calibration(text, sections.get("<<CALIBRATION>>", [])), times
        )
    ]


def _check_channels(text: Text, found: int, header: dict[str, tuple[str, int]]) -> None:
    for line, content in text.lines:
        if content[0] == "M" and (setting := re.match(r"(MCAC|MCA Channels)[=:] *(\d+)", content)):
            text.check_count(found, int(setting[2]), setting[1], line)
            return
    # GAIN is log2(channels / 256). Other programs that write this format leave it at 0, whatever they hold.
    gain, line = header.get("GAIN", ("0", text.last_line))
    if not found or (gain in "12345678" and len(gain) == 1):
        text.check_count(found, 256 << int(gain[0]), "GAIN", line)


def _calibration(text: Text, rows: list[Record]) -> Array | list[float]:
    """The least-squares line through the (channel, energy) points. The label often stays at "Channel"."""
    label = next((content.partition("-")[2].strip().lower() for _, content in rows if "LABEL" in content), "")
    rows = [row for row in rows if "LABEL" not in row[1]]
    if len(rows) < 2:
        return []
    channels, energies = text.table(rows, 2).T
    if len(set(channels)) < 2 or len(set(energies)) < 2:
        return []
    line: Array = polynomial.polyfit(channels, energies * _KEV_PER_UNIT.get(label, 1), 1)
    return line
