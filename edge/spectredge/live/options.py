"""The query of a source's or an output's URL."""

import math
from pathlib import Path
from urllib.parse import unquote

from spectredge.errors import InputError

_FLAGS = {"1": True, "true": True, "yes": True, "": True, "0": False, "false": False, "no": False}
_SECONDS = {"us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0, "": 1.0}


class Options:
    """Each getter gives None for an option that is absent. Whatever no getter asked for is unknown."""

    def __init__(self, kind: str, query: str) -> None:
        self.kind = kind
        self._known: set[str] = set()
        self._given: dict[str, str] = {}
        # Not parse_qsl, which would turn the plus of 3.1e+2 into a space.
        for pair in filter(None, query.split("&")):
            name, _, value = pair.partition("=")
            name = name.strip().lower()
            if name in self._given:
                raise InputError(f"the option {name} is given twice in the {kind} URL")
            self._given[name] = unquote(value).strip()

    def text(self, name: str) -> str | None:
        self._known.add(name)
        return self._given.get(name)

    def path(self, name: str) -> Path | None:
        text = self.text(name)
        if text == "":
            raise self.refusal(name, "a file")
        return None if text is None else as_path(text)

    def choice(self, name: str, *allowed: str) -> str | None:
        text = self.text(name)
        match = next((word for word in allowed if text and word.lower() == text.lower()), None)
        if text is not None and match is None:
            raise self.refusal(name, f"one of {', '.join(allowed)}")
        return match

    def flag(self, name: str, default: bool = False) -> bool:
        text = self.text(name)
        if text is not None and text.lower() not in _FLAGS:
            raise self.refusal(name, "1 or 0")
        return default if text is None else _FLAGS[text.lower()]

    def integer(self, name: str, least: int = 1, most: int = 10**8) -> int | None:
        text = self.text(name)
        if text is None:
            return None
        if not least <= _parse(text) <= most or _parse(text) % 1:
            raise self.refusal(name, f"a whole number from {least} to {most}")
        return int(_parse(text))

    def positive(self, name: str, unit: str, *, or_inf: bool = False) -> float | None:
        text = self.text(name)
        if text is None:
            return None
        number = _parse(text)
        if not number > 0 or (number == math.inf and not or_inf):
            raise self.refusal(name, f"a number above 0, in {unit}{', or inf' * or_inf}")
        return number

    def seconds(self, name: str, *, or_inf: bool = False) -> float | None:
        text = self.text(name)
        if text is None:
            return None
        unit = next(unit for unit in _SECONDS if text.lower().endswith(unit))
        seconds = _parse(text.lower().removesuffix(unit)) * _SECONDS[unit]
        if not seconds > 0 or (seconds == math.inf and not or_inf):
            raise self.refusal(name, f"a time above 0, such as 20ms, 1.5s or 2min{', or inf' * or_inf}")
        return seconds

    def numbers(self, name: str) -> list[float] | None:
        text = self.text(name)
        if text is None:
            return None
        numbers = [_parse(part) for part in text.split(",")]
        if not all(map(math.isfinite, numbers)):
            raise self.refusal(name, "numbers with commas between them")
        return numbers

    def rest(self) -> dict[str, str]:
        """The options that no getter has asked for, which are then known."""
        rest = {name: value for name, value in self._given.items() if name not in self._known}
        self._known.update(rest)
        return rest

    def refusal(self, name: str, allowed: str) -> InputError:
        return InputError(f"{name}={self._given[name]} in the {self.kind} URL: {name} must be {allowed}")

    def refuse_unknown(self) -> None:
        unknown = [name for name in self._given if name not in self._known]
        if unknown:
            known = ", ".join(sorted(self._known))
            raise InputError(f"{self.kind} has no option {unknown[0]!r}; its options are {known}")


def as_path(text: str) -> Path:
    """The shell leaves a tilde inside a URL alone, and `KIND:///a/b` means /a/b."""
    return Path(text.removeprefix("//")).expanduser()


def same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _parse(text: str) -> float:
    try:
        return float(text.replace("−", "-"))  # the minus sign of a coefficient copied from a data sheet
    except ValueError:
        return math.nan
