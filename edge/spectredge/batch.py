"""Predict from files into CSV, a block at a time."""

import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from spectredge.errors import InputError
from spectredge.formats.collection import describe_files, describe_problem, nothing_readable
from spectredge.formats.detect import read_blocks
from spectredge.formats.folders import distinct_names, some
from spectredge.formats.source import Source
from spectredge.formats.writing import RowWriter
from spectredge.model import Model
from spectredge.result import Result
from spectredge.spectra import Spectra, count_spectra, describe_range

log = logging.getLogger(__name__)

_SPOOLED_BYTES = 1 << 20

Blocks = Iterator[tuple[Spectra, Result]]


def predict_files(
    model: Model, files: Sequence[Path], stream: IO[str], in_given_order: bool = True
) -> list[str]:
    """Write a row for each spectrum, and return a problem for each file that could not be used.

    A file gives all its rows or none. Only files `in_given_order` are paired into parts by their order.
    """
    problems: list[str] = []
    used: list[Path] = []
    axes: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for group, blocks in _jobs(model, files, in_given_order):
        with SpooledTemporaryFile(
            _SPOOLED_BYTES, "w+", encoding="utf-8", errors="replace", newline=""
        ) as spool:
            try:
                own_axes, own_statuses = _write(blocks, RowWriter(spool, header=not used))
            except (InputError, OSError) as error:
                problems.append(describe_problem(group[0], error) if len(group) == 1 else str(error))
                continue
            spool.seek(0)
            shutil.copyfileobj(spool, stream)
        used += group
        axes += own_axes
        statuses += own_statuses
    if not used:
        raise nothing_readable(problems)
    for problem in problems:
        log.error("left out %s", problem)
    kinds = some([axis for axis, _ in axes.most_common()], 3, " or ")
    log.info("read %s, %s from %s", count_spectra(axes.total()), kinds, describe_files(used))
    if set(statuses) != {"ok"}:
        log.warning("status: %s", ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    return problems


def _write(blocks: Blocks, writer: RowWriter) -> tuple[Counter[str], Counter[str]]:
    """How many spectra lay on each axis, and had each status."""
    axes: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for spectra, result in blocks:
        columns = result.columns()
        writer.write({"id": spectra.ids, **columns})
        axes[f"{spectra.values.shape[1]} channels, {describe_range(spectra.axis, spectra.unit)}"] += len(
            spectra
        )
        statuses.update(columns["status"])
    return axes, statuses


def _jobs(model: Model, files: Sequence[Path], in_given_order: bool) -> list[tuple[list[Path], Blocks]]:
    """Each file, or each sample's files, with its results; these are computed only when asked for."""
    names = distinct_names(files)

    def whole(file: Path) -> Blocks:
        for block in read_blocks(Source(file, streamed=True, name=names.get(file))):
            yield block, model.predict(block)

    if len(model.manifest.parts) < 2:
        return [([file], whole(file)) for file in files]
    from spectredge.parts import holds_all_parts, pair_files, read_parts

    def paired(name: str, group: list[Path]) -> Blocks:
        spectra, values = read_parts(model, name, group)
        yield spectra, model.predict(values)

    tables = {file: holds_all_parts(model, file) for file in files}
    singles = [file for file in files if not tables[file]]
    samples = pair_files(singles, model.manifest.parts, in_given_order) if singles else []
    return [
        *(([file], whole(file)) for file in files if tables[file]),
        *((group, paired(name, group)) for name, group in samples),
    ]
