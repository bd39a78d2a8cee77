"""How a calibration came about: the candidates compared, and the charts that its training left."""

from typing import TYPE_CHECKING

import numpy as np

from spectredge_trainer.report.plot import Marks, Plot, Scale

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration, Candidate, Chart

MOST_CANDIDATES = 8
SERIES_STYLES = 8
# With this few positions, a line's corners are measurements that the reader should see.
MOST_MARKED_POSITIONS = 16


def shortlists(calibration: "Calibration") -> dict[str, tuple[list["Candidate"], int]]:
    """For each target: the best candidates, with all that are in use and the baseline; and how many ran."""
    by_target: dict[str, list[Candidate]] = {}
    for candidate in sorted(calibration.candidates, key=lambda each: np.nan_to_num(each.error, nan=np.inf)):
        by_target.setdefault(candidate.target, []).append(candidate)
    return {
        target: (
            [
                each
                for rank, each in enumerate(ranked)
                if rank < MOST_CANDIDATES or each.weight or each.baseline
            ],
            len(ranked),
        )
        for target, ranked in by_target.items()
    }


def chart_plot(chart: "Chart") -> Plot:
    marks = []
    for index, (label, values) in enumerate(chart.series.items()):
        style = f"series-{index % SERIES_STYLES}"
        marks.append(Marks("line", chart.x, values, style, label))
        if len(chart.x) <= MOST_MARKED_POSITIONS:
            marks.append(Marks("points", chart.x, values, style))
    x = Scale.around([chart.x], 0.02, chart.log_x)
    y = Scale.around(list(chart.series.values()), logarithmic=chart.log_y)
    return Plot(chart.title, chart.x_label, chart.y_label, marks, x, y, chart.caption)
