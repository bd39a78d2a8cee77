"""Figures as text, the same on a terminal and on a page."""

from spectredge.accuracy.assessment import Assessment
from spectredge.accuracy.figures import (
    ClassFigures,
    ElementFigures,
    Figures,
    QuantityFigures,
    SignificanceTest,
)
from spectredge.manifest import Manifest

NO_FIGURE = "-"
FEWEST_FOR_ISO_12099 = 20


def number(value: float | None) -> str:
    """Three significant digits, and whole numbers up to a million in full."""
    if value is None:
        return NO_FIGURE
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e6 or value == 0 else f"{value:#.3g}"


def percent(share: float | None) -> str:
    """Never rounded to all or to none."""
    if share is None:
        return NO_FIGURE
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def spectra_count(count: int) -> str:
    return f"{count:,} {'spectrum' if count == 1 else 'spectra'}"


def with_unit(target: str, manifest: Manifest) -> str:
    return f"{target} ({unit})" if (unit := manifest.units.get(target)) else target


def cells(figures: Figures) -> dict[str, str]:
    """One row of a table, by column heading."""
    row = {"Compared": f"{figures.compared:,}"}
    if isinstance(figures, QuantityFigures):
        row |= {
            "RMSEP": number(figures.rmsep),
            "SEP": number(figures.sep),
            "Bias": number(figures.bias),
            "Slope": _decimals(figures.slope, 3),
            "R²": _decimals(figures.r2, 4),
            "RPD": number(figures.rpd),
            "In interval": percent(figures.coverage),
        }
    if isinstance(figures, ClassFigures):
        interval = " to ".join(map(percent, figures.accuracy_interval or ()))
        row |= {"Accuracy": percent(figures.accuracy), "95% interval": interval or NO_FIGURE}
    if isinstance(figures, ElementFigures):
        row |= {
            "Found": f"{figures.found:,}",
            "Missed": f"{figures.missed:,}",
            "False alarms": f"{figures.false_alarms:,}",
            "False-alarm rate": percent(figures.false_alarm_rate),
            "Precision": percent(figures.precision),
            "Recall": percent(figures.recall),
            "F1": _decimals(figures.f1, 3),
        }
    return row


def iso_tests(figures: QuantityFigures) -> dict[str, tuple[bool, str]]:
    """For each test that the data allow: whether it is significant, and that in words with its limit."""
    tests: dict[str, tuple[SignificanceTest | None, str, str]] = {
        "Bias": (figures.bias_test, "significant", "±"),
        "Slope": (figures.slope_test, "significant", "1 ± "),
        "SEP": (figures.sep_test, "raised", ""),
    }
    return {
        name: (
            test.significant,
            f"{'' if test.significant else 'not '}{word} (limit {sign}{number(test.limit)})",
        )
        for name, (test, word, sign) in tests.items()
        if test is not None
    }


def status_summary(assessment: Assessment) -> str:
    """Such as "43 spectra: 41 ok, 2 outlier"."""
    counts = ", ".join(f"{count:,} {status}" for status, count in assessment.statuses.items())
    return f"{spectra_count(len(assessment.ids))}: {counts}"


def caveats(assessment: Assessment) -> list[str]:
    """What a reader must know before trusting the figures."""
    notes = []
    if assessment.repeats:
        notes.append(
            f"The calibration set holds {assessment.repeats:,} of these spectra. "
            "For those, the figures show the fit and are no validation."
        )
    if not_ok := assessment.not_ok():
        notes.append(f"Not ok: {_a_few([f'{name} ({status})' for name, status in not_ok])}.")
    return notes + target_caveats(assessment.figures, assessment.manifest)


def target_caveats(targets: dict[str, Figures], manifest: Manifest) -> list[str]:
    """For each target, what its figures leave out or cannot bear."""
    notes = []
    for target, figures in targets.items():
        remarks = []
        if figures.no_lab_value:
            remarks.append(f"no lab value for {spectra_count(figures.no_lab_value)}")
        if figures.withheld:
            remarks.append(f"{spectra_count(figures.withheld)} withheld, and so missing from the figures")
        if isinstance(figures, QuantityFigures) and 0 < figures.compared < FEWEST_FOR_ISO_12099:
            remarks.append(
                f"only {figures.compared} compared, where ISO 12099 asks for {FEWEST_FOR_ISO_12099}"
            )
        if isinstance(figures, ClassFigures):
            unknown = [repr(name) for name in figures.confusion if name not in manifest.classes]
            if unknown:
                remarks.append(f"the model has no class {_a_few(unknown)}; those spectra count as wrong")
        if remarks:
            notes.append(f"{target}: {'; '.join(remarks)}.")
    return notes


def _a_few(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _decimals(value: float | None, places: int) -> str:
    return NO_FIGURE if value is None else f"{value:.{places}f}" if abs(value) < 100 else number(value)
