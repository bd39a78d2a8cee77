"""The recipes that `auto` tries. They depend on the number of channels and on whether those hold counts."""

from collections.abc import Iterable
from itertools import product

from spectredge_trainer.recipes import Recipe, parse

_COSTLY_MODELS = ("elm", "hts", "ahts", "attention")


def standard_pls(channels: int) -> list[Recipe]:
    """What an expert would tune PLS over: derivatives, SNV, and both in either order."""
    return _recipes(_standard(channels), ["pls"])


def automatic(channels: int, counts: bool) -> list[Recipe]:
    standard = _standard(channels)
    if counts:
        main = ["anscombe", "area,anscombe", "log10", "kalman,anscombe", "", "snv"]
        linear, foremost = main, main[:3]
    else:
        main, foremost = standard[:7], standard[:1] + standard[4:6]
        linear = [
            *standard,
            "kalman",
            "scale",
            *([f"sg:{2 * _window(channels) + 1}:2"] if channels >= 100 else []),
        ]
    recipes = [
        *standard_pls(channels),
        *_recipes(linear, ["pls", "bands:10,ridge", "bands:40,ridge"]),
        *_recipes(main, ["bands:20,elm"]),
        *_recipes(foremost, ["elm", "latent,ahts:6"]),
    ]
    return list(dict.fromkeys(recipes))


def is_costly(recipe: Recipe) -> bool:
    """Whether the model has a hidden layer. A linear one folds into its preprocessing."""
    return recipe[-1].word in _COSTLY_MODELS


def _window(channels: int) -> int:
    return 15 if channels > 300 else 11 if channels >= 40 else 5


def _standard(channels: int) -> list[str]:
    if channels < 10:
        return ["", "snv"]
    first, second = f"sg:{_window(channels)}:1", f"sg:{_window(channels)}:2"
    return ["", "snv", first, second, f"{first},snv", f"{second},snv", f"snv,{first}", f"snv,{second}"]


def _recipes(preprocessings: Iterable[str], models: Iterable[str]) -> list[Recipe]:
    return [parse(f"{steps},{model}".lstrip(",")) for steps, model in product(preprocessings, models)]
