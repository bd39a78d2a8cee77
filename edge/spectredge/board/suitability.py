"""Whether one model can take over from another while the instrument and the outputs stay as they are."""

from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.spectra import describe_range


def mismatch(running: Model, new: Model) -> str | None:
    """What stands in the way, or None.

    Order counts, because a register or a journal's column would otherwise change its meaning unannounced.
    """
    old, fresh = running.manifest, new.manifest
    if (old.task, old.targets, old.classes) != (fresh.task, fresh.targets, fresh.classes):
        return f"it predicts {_outputs(new)} in place of {_outputs(running)}"
    for target, unit in fresh.units.items():
        if old.units.get(target, unit) != unit:
            return f"it gives {target} in {unit} in place of {old.units[target]}"
    if not _same_input(running, new):
        if _input(new) == _input(running):
            return f"its {_input(new)} lie at other positions"
        return f"it takes {_input(new)} in place of {_input(running)}"
    return None


def _same_input(running: Model, new: Model) -> bool:
    # Not every source tells its axis, so only the same channels are sure to be served.
    old, fresh = running.manifest, new.manifest
    if (old.channels, old.parts, old.axis is None) != (fresh.channels, fresh.parts, fresh.axis is None):
        return False
    try:
        return new.alignment(running.axis, old.axis_unit).note is None
    except InputError:
        return False


def _outputs(model: Model) -> str:
    return f"the {model.manifest.task} {', '.join(model.manifest.columns)}" + (
        f" of {model.manifest.targets[0]}" if model.manifest.classes else ""
    )


def _input(model: Model) -> str:
    manifest = model.manifest
    axis = "with no axis" if model.axis is None else f"from {describe_range(model.axis, manifest.axis_unit)}"
    parts = f" ({', '.join(manifest.parts)})" if manifest.parts else ""
    return f"{manifest.channels} channels {axis}{parts}"
