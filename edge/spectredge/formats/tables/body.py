"""The numbers of a table: NumPy's parser for a block of sound rows, and cell by cell for the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge.formats.tables import cells
from spectredge.formats.tables.records import Record, Records

_BLOCK_CHARACTERS, _BLOCK_ROWS = 1 << 18, 4096
_FIXED_FORMAT_EVIDENCE = 100


@dataclass(frozen=True)
class Body:
    """Rows of len(`header`) cells, of which `start` to `stop` are numbers and the others are named."""

    records: Records
    header: Sequence[str]
    start: int
    stop: int
    mark: str | None

    @classmethod
    def sampled(cls, records: Records, first: int, header: Sequence[str], start: int, stop: int) -> "Body":
        """With the decimal mark that the head shows from record `first` on."""
        values: list[str] = []
        others: list[str] = []
        for record in records.head[first:]:
            row = records.cells(record)
            values += row[start : stop : max((stop - start) // 100, 1)]
            others += row[:start] + row[stop:]
            if len(values) > 300:
                break
        return cls(records, header, start, stop, cells.decimal_mark(values, others, records.delimiter))

    def blocks(self, rows: Iterable[Record]) -> Iterator[tuple[list[int], list[list[str]], Array]]:
        """For each block of rows: their line numbers, their named cells and their numbers."""
        block: list[Record] = []
        size = 0
        for record in rows:
            text = record[1]
            if text[0] == "#" and self._is_comment(record):
                continue
            if size > _BLOCK_CHARACTERS or len(block) == _BLOCK_ROWS:
                yield self._parse(block)
                block, size = [], 0
            block.append(record)
            size += len(text)
        if block:
            self._check_last_number(block)
            yield self._parse(block)

    def _is_comment(self, record: Record) -> bool:
        """A row of sample #12 is none, even when it is cut short."""
        width = len(self.records.split(record))
        return width == 1 or (record[1].startswith("# ") and width != len(self.header))

    def _parse(self, block: list[Record]) -> tuple[list[int], list[list[str]], Array]:
        named, texts = self._cut(block)
        values = self._load(texts)
        if values is None:
            values = np.empty((len(block), self.stop - self.start))
            for index, record in enumerate(block):
                row = self._load(texts[index : index + 1])
                if row is None:
                    named[index], values[index] = self._cell_by_cell(record)
                else:
                    values[index] = row[0]
        return [line for line, _ in block], named, values

    def _cut(self, block: list[Record]) -> tuple[list[list[str]], list[str]]:
        """Each row's named cells, and its numbers as one text."""
        delimiter, trailing = self.records.delimiter, len(self.header) - self.stop
        named = [self.records.split(record, self.start) for record in block]
        texts = [row.pop().rstrip("" if trailing else delimiter) if row else "" for row in named]
        if trailing:
            for index, row in enumerate(named):
                texts[index], *after = texts[index].rsplit(delimiter.strip(" ") or None, trailing) or [""]
                row += after
        count = self.start + trailing
        return named, [text if len(row) == count else "?" for row, text in zip(named, texts, strict=True)]

    def _load(self, texts: list[str]) -> Array | None:
        """None unless every row is just the right count of plain numbers."""
        delimiter = self.records.delimiter
        joined = "".join(texts)
        if self.mark != "." and "." in joined:
            return None
        if self.mark == "," and delimiter != ",":
            texts = [text.replace(",", ".") for text in texts]
        if not all(texts) or any(map(str.isspace, texts)):
            return None
        # Counts parse faster as integers, as long as they are nothing else: old NumPy would round them.
        whole = not any(letter in joined for letter in ".eEnN")
        try:
            values = np.loadtxt(
                texts, np.int64 if whole else float, None, delimiter.strip(" ") or None, ndmin=2
            )
        except ValueError:
            return None
        values = values.astype(float, copy=False)
        overflowed = whole and max(-values.min(), values.max()) >= 2.0**63
        return values if values.shape == (len(texts), self.stop - self.start) and not overflowed else None

    def _cell_by_cell(self, record: Record) -> tuple[list[str], list[float]]:
        error, line, width = self.records.source.error, record[0], len(self.header)
        row = self.records.split(record)
        if len(row) < width or any(cell.strip() for cell in row[width:]):
            raise error(
                f"the row has {len(row)} cells where the table has {width} columns; "
                "it is cut short, or a cell is missing or extra",
                line,
            )
        values = []
        for column in range(self.start, self.stop):
            try:
                values.append(cells.number(row[column], self.mark))
            except ValueError as problem:
                raise error(f"in column {self.header[column] or column + 1}, {problem}", line) from None
        return row[: self.start] + row[self.stop : width], values

    def _check_last_number(self, block: list[Record]) -> None:
        line, text = block[-1]
        if text.endswith("\n") or self.stop < len(self.header):
            return
        last_row = self.records.split(block[-1])[self.start :]
        last_column = [self.records.split(record)[-1] for record in block[-_FIXED_FORMAT_EVIDENCE - 1 :]]
        for numbers in (last_row, last_column):
            if (
                numbers
                and cells.is_number(numbers[-1])
                and cells.ends_mid_number(numbers, _FIXED_FORMAT_EVIDENCE)
            ):
                raise self.records.source.error(
                    "the file is cut short in the middle of its last number", line
                )
