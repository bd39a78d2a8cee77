"""Delimited text as numbered records, with the delimiter found from the first of them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from spectredge.formats import limits
from spectredge.formats.source import Source
from spectredge.formats.tables.cells import is_number
from spectredge.formats.units import UNIT

Record = tuple[int, str]

_DELIMITERS = ("\t", ";", " ", ",", "|")  # of two that fit equally, the earlier wins
_QUOTED = re.compile(r'"[^"]*"')
_SPACE_BEFORE_UNIT = re.compile(rf"(?i)(?<=\d) (?=(?:{UNIT})(?:\s|$))|(?<=[a-z]) (?=[(\[])")
_FILLED = re.compile(r'[^\s,;|"\0\x1a]')
# The head is long enough to reach past any preamble, without parsing megabytes of a wide table twice.
_HEAD_RECORDS, _FEWEST_HEAD_RECORDS, _HEAD_CHARACTERS = 400, 24, 1 << 15
_SAMPLED_CHARACTERS = 400
_LONGEST_CELL_LINES = 100


class Records:
    """`head` is the first records, (line number, text), and `after(n)` all from the nth on, read once."""

    def __init__(self, source: Source, lines: Iterable[str], delimiter: str | None = None) -> None:
        self.source = source
        self._rest = self._records(iter(lines))
        self.head: list[Record] = []
        size = 0
        for record in self._rest:
            self.head.append(record)
            size += len(record[1])
            enough = size > _HEAD_CHARACTERS and len(self.head) >= _FEWEST_HEAD_RECORDS
            if enough or len(self.head) == _HEAD_RECORDS or size > 2 * limits.LINE_BYTES:
                break
        if self.head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', self.head[0][1])):
            delimiter = declared[1]
            del self.head[0]
        self.delimiter = delimiter or _find_delimiter([text for _, text in self.head[len(self.head) // 2 :]])
        for line, text in self.head:
            if len(text) > 2 * limits.CHANNELS and self.delimiter != " ":
                named_columns = 1000
                if (count := text.count(self.delimiter)) > limits.CHANNELS + named_columns:
                    source.check_size(1, count, line)

    def after(self, index: int) -> Iterator[Record]:
        return chain(self.head[index:], self._rest)

    def split(self, record: Record, leading: int = -1) -> list[str]:
        """The record's cells; or its `leading` cells, and then the rest as one text."""
        line, text = record
        text = text.rstrip("\n\x1a")
        spaces = self.delimiter == " "
        if '"' not in text:
            if spaces and any(letter in text for letter in "mV(["):
                text = _SPACE_BEFORE_UNIT.sub("", text)
            return text.split(None if spaces else self.delimiter, leading)
        # The csv module is slow, so it reads only as far as the quotes go.
        quoted_end = text.rindex('"') + 1
        middle, found, rest = text[quoted_end:].partition(self.delimiter)
        try:
            quoted = (text[:quoted_end] + middle).strip(" ")
            cells = next(csv.reader([quoted], delimiter=self.delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise self.source.error(f"the quotes cannot be read ({error})", line) from None
        if len(cells) <= leading:
            return cells + (
                rest.split(None if spaces else self.delimiter, leading - len(cells)) if found else []
            )
        cells += rest.split(None if spaces else self.delimiter) if found else []
        return cells if leading < 0 else [*cells[:leading], self._unquoted(cells[leading:])]

    def cells(self, record: Record) -> list[str]:
        """The record's cells without padding, up to the last that is filled."""
        cells = [cell.strip(" \0\xa0\t") for cell in self.split(record)]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _unquoted(self, cells: list[str]) -> str:
        text = self.delimiter.join(cells)
        # A cell that holds the delimiter, or nothing between spaces, would shift its neighbours: leave no
        # numbers to read, so that the row is taken cell by cell.
        intact = text.count(self.delimiter) == len(cells) - 1 and (self.delimiter != " " or all(cells))
        return text if intact else "?"

    def _records(self, lines: Iterator[str]) -> Iterator[Record]:
        number = 0
        for text in lines:
            number += 1
            first = number
            while '"' in text and text.count('"') % 2 and re.search(r'(?:^|[,;\t|]) *"[^"]*$', _closed(text)):
                more = next(lines, None)
                if more is None or number - first > _LONGEST_CELL_LINES:
                    raise self.source.error("a quote opens here and is never closed", first)
                text += more
                number += 1
            if _FILLED.search(text) and not text.startswith("```"):
                yield first, text


def _closed(text: str) -> str:
    """`text` without the quoted cells that close in it."""
    return re.sub(r'"(?:[^"]|"")*"(?!")', "", text.replace('""', ""))


def _find_delimiter(lines: list[str]) -> str:
    """The one that cuts the most numbers out of the lines, and of those, that cuts the most lines."""
    sample = [line[:_SAMPLED_CHARACTERS] for line in lines[:12]]
    sample += [line[-_SAMPLED_CHARACTERS:] for line in lines[:3] if len(line) > _SAMPLED_CHARACTERS]
    sample = [_QUOTED.sub(lambda cell: "0" if is_number(cell[0][1:-1]) else "q", line) for line in sample]

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [line.strip("\n ").split(delimiter) for line in sample]
        cut = [[cell.strip() for cell in row if cell.strip()] for row in rows if len(row) > 1]
        numbers = sum(is_number(cell) for row in cut for cell in row)
        if delimiter == " ":  # names hold spaces too, so numbers must show that they are delimiters
            return (numbers, len(cut)) if 2 * numbers > sum(map(len, cut)) else (0, min(len(cut), 1))
        return numbers, len(cut)

    return max(_DELIMITERS, key=fit)
