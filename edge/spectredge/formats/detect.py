"""Choose a reader by what a file holds. Its extension only names what was expected."""

import re
from collections.abc import Iterable
from importlib import import_module

from spectredge.formats.source import Source
from spectredge.spectra import Spectra

_ZIP = b"PK\3\4"
_TEXT_SIGNATURES = {
    "instruments.jcamp": r"^\s*## ?(?:TITLE|JCAMP-?DX)\s*=",
    "instruments.emsa": r"^\s*#\s*FORMAT\s*:\s*EMSA",
    "instruments.amptek": r"^\s*<<PMCA SPECTRUM>>",
    "instruments.ortec": r"^\$(?:SPEC_ID|MEAS_TIM|DATA):",
    "instruments.ocean": r"^\s*(?:>>>+.*<<<|SpectraSuite Data File|OOIBase32|Data from .* Node)",
    "instruments.avantes": r"^Wave *[;\t].*\n+\[nm\]|^Data measured with spectrometer",
}
_EXPECTED = {
    ".spc": "Galactic SPC",
    ".spe": "ORTEC SPE",
    ".mca": "Amptek MCA",
    **dict.fromkeys((".msa", ".emsa"), "EMSA/MSA"),
    **dict.fromkeys((".jdx", ".dx", ".jcm"), "JCAMP-DX"),
}
_READABLE = "CSV, TSV, xlsx, npz, JCAMP-DX, Galactic SPC, OPUS, Ocean and Avantes text, MCA, SPE and MSA"


def read_blocks(source: Source) -> Iterable[Spectra]:
    """The file's spectra, in order, a block at a time. Only the reader in use is imported."""
    if source.head.startswith(b"SQLite format 3\0"):
        from spectredge.formats.journal import read_journal

        return [read_journal(source.path)]
    blocks: Iterable[Spectra] = import_module(f"spectredge.formats.{_reader(source)}").read(source)
    return blocks


def is_workbook(source: Source) -> bool:
    if source.head.startswith(_ZIP):
        return "xl/workbook.xml" in _members(source)
    return source.head.startswith(b"\xd0\xcf\x11\xe0") and source.suffix == ".xls"


def _members(source: Source) -> list[str]:
    with source.archive() as archive:
        return archive.namelist()


def _reader(source: Source) -> str:
    head = source.head
    if head.startswith(b"\n\n\xfe\xfe"):
        return "instruments.opus"
    if is_workbook(source):
        return "tables.workbook"
    if head.startswith(_ZIP):
        if all(name.endswith(".npy") for name in _members(source)):
            return "npz"
    elif head[1:2] in (b"K", b"L", b"M") and b"\0" in head[:32]:  # SPC's version byte
        return "instruments.spc"
    if source.is_text:
        text = source.text_head()
        for reader, signature in _TEXT_SIGNATURES.items():
            if re.search(signature, text, re.MULTILINE | re.IGNORECASE):
                return reader
        if source.suffix not in _EXPECTED:
            return "tables.delimited"
    if source.suffix in _EXPECTED:
        problem = f"this is no {_EXPECTED[source.suffix]} file, but may be another vendor's {source.suffix}"
    else:
        problem = f"this is none of the formats that can be read ({_READABLE})"
    raise source.error(f"{problem}; export it as CSV or JCAMP-DX", offset=0)
