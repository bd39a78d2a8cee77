"""Many files as one set of spectra."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from spectredge.errors import InputError
from spectredge.formats.detect import read_blocks
from spectredge.formats.folders import distinct_names, list_files
from spectredge.formats.merging import join_runs, on_one_axis
from spectredge.formats.source import Source
from spectredge.spectra import Spectra

log = logging.getLogger(__name__)


def read_all(paths: Iterable[str | Path], labels: str | Path | None = None) -> tuple[Spectra, list[str]]:
    """The spectra of files and folders on one axis, joined by name to the lab values in `labels`.

    A file that cannot be read, or lies on quite another axis, is left out and returned as a problem;
    InputError is raised only if none is left. What was read, and each problem, is logged.
    """
    files = list(dict.fromkeys(list_files(paths, without=[labels] if labels else [])))
    if labels:
        from spectredge.formats.labels import join_labels, read_sheets

        sheets = read_sheets(labels)
    spectra, origins, problems = _read_files(files)
    if spectra is None:
        raise nothing_readable(problems)
    for problem in problems:
        log.error("left out %s", problem)
    log.info("read %s from %s", spectra.describe(), describe_files(list(dict.fromkeys(origins))))
    return join_labels(spectra, origins, sheets) if labels else spectra, problems


def read_strictly(path: Path) -> Spectra:
    """A file or a folder, raising at any problem."""
    spectra, _, problems = _read_files(list_files([path]), strict=True)
    if spectra is None or problems:
        raise InputError(problems[0])
    return spectra


def nothing_readable(problems: Sequence[str]) -> InputError:
    if len(problems) == 1:
        return InputError(problems[0])
    for problem in problems:
        log.error("%s", problem)
    return InputError(f"none of the {len(problems)} files could be used")


def describe_files(files: Sequence[Path]) -> str:
    return str(files[0]) if len(files) == 1 else f"{len(files)} files"


def describe_problem(file: Path, error: InputError | OSError) -> str:
    """The error's message, with the file's name before it."""
    message = error.strerror or str(error) if isinstance(error, OSError) else str(error)
    return message if message.startswith(str(file)) else f"{file}: {message}"


def _read_files(files: Sequence[Path], strict: bool = False) -> tuple[Spectra | None, list[Path], list[str]]:
    """The joined spectra, the file that each came from, and the problems."""
    names = distinct_names(files)
    sets: list[Spectra] = []
    set_files: list[Path] = []
    problems = []
    for file in files:
        try:
            runs = join_runs(read_blocks(Source(file, name=names.get(file))))
        except (InputError, OSError) as error:
            if strict:
                raise
            problems.append(describe_problem(file, error))
        else:
            sets += runs
            set_files += [file] * len(runs)
    if len(sets) == 1:
        return sets[0], set_files * len(sets[0]), problems

    aligned, origins = [], []
    for file, result in zip(set_files, on_one_axis(sets) if sets else [], strict=True):
        if isinstance(result, InputError):
            problems.append(describe_problem(file, result))
        else:
            aligned.append(result)
            origins += [file] * len(result)
    return next(iter(join_runs(aligned)), None), origins, problems
