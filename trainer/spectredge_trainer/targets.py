"""The lab values to be predicted, and what kind of problem they make."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.manifest import Task
from spectredge.spectra import Spectra
from spectredge_export.evidence import require_samples
from spectredge_export.folds import labelled

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Targets:
    """`values` is [spectra, targets]: numbers with NaN where one is missing, or labels with ""."""

    task: Task
    names: list[str]
    values: Array

    @classmethod
    def read(cls, spectra: Spectra, asked: Sequence[str], classify: bool) -> "Targets":
        if not asked:
            raise InputError(
                f"name a column to predict; the columns are: {', '.join(spectra.columns) or 'none'}"
            )
        names = list(dict.fromkeys(spectra.find(name) or name for name in asked))
        texts = [name for name in names if not spectra.is_numeric(name)]
        if len(names) == 1 and (texts or classify):
            return cls("classes", names, _labels(spectra, names[0])[:, None])
        if texts:
            raise InputError(f"{texts[0]!r} holds classes, which need a model of their own; train it alone")
        try:
            values = np.column_stack([spectra.numbers(name) for name in names])
        except InputError as error:
            raise InputError(f"{error}. If these are names of classes, add --classify") from None
        binary = bool(np.isin(values[~np.isnan(values)], (0, 1)).all())
        if classify and not binary:
            raise InputError(
                "several targets are classified together only if each holds 0 or 1; train each alone"
            )
        if binary and len(names) == 1 and not np.isnan(values).all():
            log.warning(
                "%s holds only 0 and 1; to get classes and their probabilities, add --classify", names[0]
            )
        return cls("elements" if binary and len(names) > 1 else "quantities", names, values)

    def check(self, samples: Array) -> None:
        """Refuse a target that cannot be learnt or cannot be cross-validated."""
        for name, column in zip(self.names, self.values.T, strict=True):
            rows = labelled(column)
            require_samples(samples[rows], column[rows], f"the target {name!r}")
            distinct = np.unique(column[rows])
            if len(distinct) == 1:
                raise InputError(f"every sample has the same {name}, {distinct[0]}: nothing to learn")
            for label in () if self.task == "quantities" else distinct:
                if len(np.unique(samples[column == label])) < 2:
                    raise InputError(
                        f"too few samples: only one has the {name} {str(label)!r} (replicates count "
                        "once), and each class needs two; measure more, correct the label or empty its cell"
                    )

    def has_enough(self, samples: Array) -> bool:
        try:
            self.check(samples)
        except InputError:
            return False
        return True

    def describe(self) -> str:
        names = ", ".join(self.names)
        if self.task == "quantities":
            return f"regression of {names}"
        if self.task == "elements":
            return f"classification of {names}, each 0 or 1"
        counts = sorted(Counter(self.values[labelled(self.values)].tolist()).items())
        return f"classification of {names} ({', '.join(f'{label}: {n}' for label, n in counts)})"


def _labels(spectra: Spectra, name: str) -> Array:
    cells = spectra.text(name)
    spellings: dict[str, str] = {}
    for cell in dict.fromkeys(cells):
        other = spellings.setdefault(" ".join(cell.casefold().split()), cell)
        if other != cell:
            raise InputError(
                f"the column {name!r} has both {other!r} and {cell!r}; "
                "spell them alike if they are one class, or further apart if they are two"
            )
    return np.array(cells, dtype=str)
