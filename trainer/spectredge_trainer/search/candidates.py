"""The recipes that `auto` tries. They depend on the number of channels and on whether those hold counts."""

from spectredge_trainer.recipes import Recipe, parse

_COSTLY_MODELS = ("elm", "hts", "ahts", "attention")


def standard_pls(channels: int) -> list[Recipe]:
    """What an expert would tune PLS over: derivatives, SNV, and both in either order."""
    return [_recipe(steps, "pls") for steps in _preprocessings(channels)]


def automatic(channels: int, counts: bool) -> list[Recipe]:
    standard = _preprocessings(channels)
    main = standard[:6]
    if counts:
        main = [*standard[:2], "anscombe", "area,anscombe", "log10", "kalman,anscombe"]
    linear = dict.fromkeys([*standard, *main, "msc", "kalman", "scale"])
    return [
        *(_recipe(steps, model) for steps in linear for model in ("pls", "bands:10,ridge", "bands:40,ridge")),
        *(_recipe(steps, model) for steps in main for model in ("elm", "bands:20,elm", "latent,ahts:6")),
    ]


def is_costly(recipe: Recipe) -> bool:
    """Whether the model has a hidden layer. A linear one folds into its preprocessing."""
    return recipe[-1].word in _COSTLY_MODELS


def _preprocessings(channels: int) -> list[str]:
    window = 15 if channels > 300 else 11 if channels >= 40 else 5
    if channels < 2 * window:
        return ["", "snv"]
    first, second = f"sg:{window}:1", f"sg:{window}:2"
    return ["", "snv", first, second, f"{first},snv", f"{second},snv", f"snv,{first}", f"snv,{second}"]


def _recipe(steps: str, model: str) -> Recipe:
    return parse(f"{steps},{model}".lstrip(","))
