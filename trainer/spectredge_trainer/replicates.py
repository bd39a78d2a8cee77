"""Which spectra are of one sample. In different folds, they would make even noise look predictable."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.formats.names import without_scan_number
from spectredge.formats.tables.headings import id_rank
from spectredge.spectra import Spectra
from spectredge_export.evidence import FEWEST_SAMPLES
from spectredge_export.folds import linked, sample_numbers
from spectredge_trainer.targets import Targets

log = logging.getLogger(__name__)

_MOST_PROBES = 300


def find_samples(spectra: Spectra, X: Array, lab: Targets, group: str | None) -> Array:
    """A number for each spectrum, equal for those that must share a fold."""
    column = group or spectra.find("group")
    if column and not any(spectra.text(column)):
        column = None
    samples = sample_numbers(X, spectra.text(column) if column else spectra.ids)
    signs = [f"the same {column or 'id'}, or the same numbers"] if _count(samples) < len(X) else []
    values = np.unique(lab.values.astype(str), axis=0, return_inverse=True)[1].ravel()
    for words, names in _namings(spectra):
        merged = linked(samples, [name and (name, value) for name, value in zip(names, values, strict=True)])
        if _count(merged) == _count(samples):
            continue
        if lab.has_enough(merged):
            samples = merged
            signs.append(f"{words} and the same lab values")
        elif lab.task == "quantities" or names == spectra.ids:
            raise InputError(
                f"spectra with {words} and the same lab values are replicates, but too few samples are left "
                f"once they share a fold, as those with the same {column or 'id'} must. Group by another "
                "column, or rename them if they are different samples"
            )
    if lab.task == "quantities" and _neighbours_share_values(X, values, samples):
        if lab.has_enough(merged := linked(samples, values.tolist())):
            samples = merged
            signs.append("the same lab values and nearly the same spectrum")
        else:
            log.warning("if spectra with the same lab values are replicates, the reported error is too small")
    if signs:
        log.info("replicates share a fold; they have %s", "; or ".join(signs))
    return samples


def shared_samples(calibration: Spectra, test: Spectra, targets: Sequence[str]) -> int:
    """How many test spectra have a calibration sample's name, up to a scan number, and its lab values."""

    def keys(spectra: Spectra) -> list[tuple[str, ...]]:
        columns = [spectra.text(target) for target in targets if spectra.find(target)]
        return list(zip(map(without_scan_number, spectra.ids), *columns, strict=True))

    known = set(keys(calibration))
    # Two sets that are each numbered from 1 share names, and few values or classes then agree by chance.
    is_varied = len({key[1:] for key in known}) > len(known) / 2
    names = {name for name, *_ in known if is_varied or not name.isdigit()}
    return sum(key in known for key in keys(test)) if len(names) >= FEWEST_SAMPLES else 0


def _namings(spectra: Spectra) -> Iterator[tuple[str, list[str]]]:
    """Namings under which equal lab values mean one sample, each with the words for it.

    A name that many spectra share, as in wheat_1, wheat_2, ..., tells the kind and not the sample.
    """
    namings = {
        "the same id": spectra.ids,
        "ids that differ only in a scan number,": list(map(without_scan_number, spectra.ids)),
        **{f"the same {name}": cells for name, cells in spectra.columns.items() if id_rank(name) < math.inf},
    }
    for words, names in namings.items():
        sizes = Counter(names)
        if len(sizes) >= FEWEST_SAMPLES:
            yield words, [name if sizes[name] <= len(names) / 5 else "" for name in names]


def _neighbours_share_values(X: Array, values: Array, samples: Array) -> bool:
    """Whether the nearest spectrum of another sample often has the same lab values, which few have."""
    sizes = np.bincount(values)[values]
    if np.mean(sizes > 1) < 0.5 or np.median(sizes) > len(X) / FEWEST_SAMPLES:
        return False
    shapes = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    probes = np.arange(0, len(X), -(-len(X) // _MOST_PROBES))
    likeness = np.where(samples[probes, None] == samples, -np.inf, shapes[probes] @ shapes.T)
    return bool(np.mean(values[likeness.argmax(axis=1)] == values[probes]) > 0.4)


def _count(samples: Array) -> int:
    return len(np.unique(samples))
