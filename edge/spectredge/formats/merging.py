"""Join blocks of spectra into one set, on one axis."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from spectredge.axis import SAME_POSITION, alignment
from spectredge.errors import InputError
from spectredge.spectra import Spectra, describe_range, find_heading

log = logging.getLogger(__name__)

# An axis is "slightly different" if it lacks no more than this share of the usual range at either end.
_MISSING_SHARE = 0.05
_INCOMPATIBLE = {"absorbance", "transmittance", "reflectance"}


def join_runs(blocks: Iterable[Spectra]) -> list[Spectra]:
    """Join neighbours on the same axis. The values grow in place, so they are never held twice."""
    runs: list[tuple[Spectra, bytearray]] = []
    for block in blocks:
        if not runs or _axis_key(block) != _axis_key(runs[-1][0]):
            runs.append((replace(block, ids=[], columns={}, details=dict(block.details)), bytearray()))
        joined, buffer = runs[-1]
        buffer += np.ascontiguousarray(block.values, float).data.cast("B") if len(block) else b""
        before = len(joined.ids)
        joined.ids.extend(block.ids)
        for name, column in block.columns.items():
            heading = name if not before else find_heading(name, joined.columns) or name
            joined.columns.setdefault(heading, [""] * before).extend(column)
        for column in joined.columns.values():
            column.extend([""] * (len(joined.ids) - len(column)))
        for key in [key for key, value in joined.details.items() if block.details.get(key) != value]:
            del joined.details[key]
    return [
        replace(run, values=np.frombuffer(buffer).reshape(-1, run.values.shape[1])) for run, buffer in runs
    ]


def on_one_axis(sets: Sequence[Spectra]) -> list[Spectra | InputError]:
    """Each set on the most usual axis, as far as all reach; or the reason why it does not belong there."""
    usual = _most_usual(sets)
    usual_quantity = Counter(spectra.details.get("quantity") for spectra in sets).most_common(1)[0][0]
    axes = Counter(map(_axis_key, sets))
    misfits = [_misfit(spectra, usual, usual_quantity, axes[_axis_key(spectra)] == 1) for spectra in sets]
    target = _shared_range(
        usual, [spectra for spectra, misfit in zip(sets, misfits, strict=True) if not misfit]
    )

    results: list[Spectra | InputError] = []
    moved = 0
    for spectra, misfit in zip(sets, misfits, strict=True):
        values = spectra.values
        try:
            if misfit:
                raise InputError(misfit)
            if (
                spectra.axis is not None
                and target.axis is not None
                and _axis_key(spectra) != _axis_key(target)
            ):
                change = alignment(spectra.axis, target.axis, counts=target.counts, owner="the set")
                moved += len(spectra) if change.note and _axis_key(spectra)[2] != _axis_key(usual)[2] else 0
                values = change.apply(values)
        except InputError as error:
            results.append(error)
        else:
            results.append(
                replace(spectra, values=values, axis=target.axis, unit=target.unit, counts=target.counts)
            )
    if moved and target.axis is not None:
        onto = f"{len(target.axis)} channels, {describe_range(target.axis, target.unit)}"
        how = ", conserving counts" if target.counts else ""
        log.warning("the axes differ: resampled %d of the spectra, so that all share %s%s", moved, onto, how)
    return results


def _axis_key(spectra: Spectra) -> tuple[object, ...]:
    return spectra.values.shape[1], spectra.unit, None if spectra.axis is None else spectra.axis.tobytes()


def _most_usual(sets: Sequence[Spectra]) -> Spectra:
    """The set whose axis most spectra have; among equals, the one nearest to the median range."""
    weights: Counter[tuple[object, ...]] = Counter()
    for spectra in sets:
        weights[_axis_key(spectra)] += len(spectra)
    ranges = np.array([(0, 0) if each.axis is None else (each.axis.min(), each.axis.max()) for each in sets])
    distances = np.abs(ranges - np.median(ranges, axis=0)).sum(axis=1)
    return sets[
        max(
            range(len(sets)),
            key=lambda n: (weights[_axis_key(sets[n])], -round(distances[n], 9), sets[n].values.shape[1]),
        )
    ]


def _misfit(spectra: Spectra, usual: Spectra, usual_quantity: str | None, is_alone: bool) -> str | None:
    own_quantity = spectra.details.get("quantity")
    if own_quantity != usual_quantity and {own_quantity, usual_quantity} <= _INCOMPATIBLE:
        return f"it holds {own_quantity} where the others hold {usual_quantity}"
    if _axis_key(spectra) == _axis_key(usual):
        return None
    own, others = (
        f"{each.values.shape[1]} channels, {describe_range(each.axis, each.unit)}"
        for each in (spectra, usual)
    )
    misfit = f"it has {own} where the others have {others}"
    axis = spectra.axis
    if axis is None or usual.axis is None or len({spectra.unit, usual.unit} - {None}) > 1:
        return misfit
    if is_alone and len(axis) < len(usual.axis) - 2 and np.array_equal(axis, usual.axis[: len(axis)]):
        return f"{misfit}; it seems to be cut short"
    missing = max(axis.min() - usual.axis.min(), usual.axis.max() - axis.max())
    return misfit if missing > np.ptp(usual.axis) * max(_MISSING_SHARE, 2 / len(usual.axis)) else None


def _shared_range(usual: Spectra, sets: Sequence[Spectra]) -> Spectra:
    """`usual`, without the channels that one of the sets does not reach."""
    if usual.axis is None or len(usual.axis) < 2:
        return usual
    slack = SAME_POSITION * np.abs(np.gradient(usual.axis))
    covered = np.ones(len(usual.axis), bool)
    for spectra in sets:
        if spectra.axis is not None:
            covered &= (usual.axis + slack >= spectra.axis.min()) & (usual.axis - slack <= spectra.axis.max())
    unit = usual.unit or next((spectra.unit for spectra in sets if spectra.unit), None)
    return replace(usual, values=usual.values[:0, covered], axis=usual.axis[covered], unit=unit)
