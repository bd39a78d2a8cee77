"""Stages, models and their training. Each name is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spectredge_trainer.catalogue import MODULES

_OURS = {
    name: module
    for name, module in MODULES.items()
    if module.startswith((f"{__name__}.stages", f"{__name__}.models"))
}
_OTHERS = {"Calibration": "calibration", "load": "fitfile", "publish": "publishing", "train": "training"}

__all__ = [*_OURS, *_OTHERS]

if TYPE_CHECKING:
    from spectredge_trainer.fitfile import load as load
    from spectredge_trainer.publishing import publish as publish
    from spectredge_trainer.training import train as train


def __getattr__(name: str) -> Any:
    if name in _OTHERS:
        return getattr(import_module(f"{__name__}.{_OTHERS[name]}"), name)
    if name not in _OURS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # Only here, since importing skl2onnx would add a second to every command that trains.
    from spectredge_export.converters import register

    estimator = getattr(import_module(_OURS[name]), name)
    register(estimator)
    return estimator


def __dir__() -> list[str]:
    return __all__
