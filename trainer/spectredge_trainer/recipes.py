"""Recipes such as `sg:15:1,snv,pca,elm`: read, checked, their open numbers listed, and built."""

import difflib
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge_trainer.catalogue import estimator_class

# Each word's class, and the settings that its numbers give, in order.
STAGES: dict[str, tuple[str, dict[str, type]]] = {
    "crop": ("Crop", {"low": float, "high": float}),
    "log10": ("Log10", {"offset": float}),
    "anscombe": ("Anscombe", {}),
    "area": ("AreaNormaliser", {}),
    "snv": ("SNV", {}),
    "msc": ("MSC", {}),
    "sg": ("SavitzkyGolay", {"window": int, "derivative": int, "order": int}),
    "kalman": ("KalmanSmoother", {"noise_ratio": float}),
    "kalman-filter": ("KalmanFilter", {"noise_ratio": float}),
    "scale": ("StandardScaler", {}),
    "bands": ("BandWeights", {"bands": int}),
    "pca": ("PCA", {"n_components": int}),
    "latent": ("PLSScores", {"n_components": int}),
}
MODELS: dict[str, tuple[str, dict[str, type]]] = {
    "pls": ("PLS", {"n_components": int}),
    "ridge": ("Ridge", {}),
    "elm": ("ELM", {"units": int}),
    "hts": ("Nonextensive", {"units": int, "q": float}),
    "ahts": ("Nonextensive", {"units": int, "q": float}),
    "attention": ("Attention", {"hidden": int}),
}
_COMPONENTS = (3, 5, 8, 12, 20, 30, 50)
_WINDOWS = (5, 11, 21, 35)
_BANDS = (10, 20, 40, 80)
_LARGEST_NUMBER = 5000  # of units, components, bands or channels in a window


@dataclass(frozen=True)
class Step:
    word: str
    numbers: tuple[float, ...] = ()

    def __str__(self) -> str:
        return ":".join([self.word, *(f"{number:.10g}" for number in self.numbers)])


Recipe = tuple[Step, ...]


def text(recipe: Recipe) -> str:
    return ",".join(map(str, recipe))


def parse(recipe: str) -> Recipe:
    steps = tuple(_parse_step(part.strip().lower(), recipe) for part in recipe.split(","))
    if steps[-1].word not in MODELS or any(step.word in MODELS for step in steps[:-1]):
        raise InputError(f"the recipe {recipe!r} must have one model, at its end: {', '.join(MODELS)}")
    words = [step.word for step in steps]
    if "msc" in words and (
        centring := {"scale", "pca", "latent"} & set(words[: -words[::-1].index("msc") - 1])
    ):
        raise InputError(
            f"in the recipe {recipe!r}, {min(centring)} takes away the mean spectrum that msc needs"
        )
    return steps


def _parse_step(part: str, recipe: str) -> Step:
    word, *fields = (field.strip() for field in part.split(":"))
    words = STAGES | MODELS
    if word not in words:
        close = difflib.get_close_matches(word, words, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the steps are {', '.join(words)}"
        raise InputError(f"the recipe {recipe!r} has the unknown step {word!r}; {hint}")
    settings = words[word][1]
    misuse = InputError(
        f"the recipe step {part!r} must be written {':'.join([word, *map(str.upper, settings)])}"
    )
    if len(fields) > len(settings) or (word == "crop" and len(fields) < 2):
        raise misuse
    try:
        numbers = tuple(kind(field) for kind, field in zip(settings.values(), fields, strict=False))
    except ValueError:
        raise misuse from None
    for number in numbers:
        if not np.isfinite(float(number)) or (isinstance(number, int) and not 0 <= number <= _LARGEST_NUMBER):
            raise InputError(f"the recipe step {part!r} has a number outside 0 to {_LARGEST_NUMBER}")
    return Step(word, numbers)


@dataclass(frozen=True, eq=False)
class Builder:
    """Turns a recipe into estimators for spectra on `axis`. `members` is the size of each ELM."""

    axis: Array
    classify: bool
    seed: int = 0
    members: int = 3

    def pipeline(self, recipe: Recipe) -> Any:
        return make_pipeline(*self.estimators(recipe))

    def estimators(self, recipe: Recipe) -> list[Any]:
        axes = self._axes(recipe)
        return [self._estimator(step, axis) for step, axis in zip(recipe, axes, strict=True)]

    def variants(self, recipe: Recipe, rows: int) -> list[Recipe]:
        """The recipe with every choice of its open numbers that `rows` spectra can bear.

        Numbers that an estimator chooses for itself stay open.
        """
        widths = [len(axis) for axis in self._axes(recipe)]
        choices = [_choices(step, width, rows) for step, width in zip(recipe, widths, strict=True)]
        return list(product(*choices))

    def _axes(self, recipe: Recipe) -> list[Array]:
        """The axis that each step receives."""
        axes = [self.axis]
        for step in recipe[:-1]:
            cropped = step.word == "crop"
            axes.append(
                self._estimator(step, axes[-1]).fit_transform(axes[-1][None])[0] if cropped else axes[-1]
            )
        return axes

    def _estimator(self, step: Step, axis: Array) -> Any:
        name, names = (STAGES | MODELS)[step.word]
        settings: dict[str, Any] = dict(zip(names, step.numbers, strict=False))
        if step.word in MODELS:
            name += "Classifier" if self.classify else "Regressor"
        match step.word:
            case "crop":
                settings["axis"] = axis
            case "elm":
                settings |= {"ridge": 0} if step.numbers else {"members": self.members}
            case "hts" | "ahts":
                settings |= {"scheme": step.word, "average": bool(step.numbers)}
        estimator = estimator_class(name)(**settings)
        return (
            estimator.set_params(random_state=self.seed) if hasattr(estimator, "random_state") else estimator
        )


def _choices(step: Step, channels: int, rows: int) -> list[Step]:
    most = min(channels, rows - 1)
    match step.word, step.numbers:
        case "pca", ():
            return [Step("pca", (count,)) for count in sorted({min(count, most) for count in _COMPONENTS})]
        case (("pca" | "pls" | "latent"), (count,)) if not 1 <= count <= most:
            raise InputError(
                f"{step} asks for {count} components; {channels} channels and the {rows} spectra that "
                f"cross-validation leaves for fitting allow 1 to {most}"
            )
        case "bands", ():
            return [Step("bands", (count,)) for count in sorted({min(count, channels) for count in _BANDS})]
        case "sg", (() | (_,)):
            windows = step.numbers or [window for window in _WINDOWS if window <= max(channels // 4, 5)]
            return [Step("sg", numbers) for numbers in product(windows, (0, 1, 2))]
    return [step]
