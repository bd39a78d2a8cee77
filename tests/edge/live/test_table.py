import pytest

from spectredge.outputs import Output
from spectredge.outputs.table import Table
from tests.plant import SPECTRA, Plant


class Screen(Output):
    def open(self, model):
        self.table, self.text = Table(model.manifest), ""

    def write(self, records):
        self.text += "".join(map(self.table.lines, records))


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("tracking_model", lambda result: f"{result['fat']:.1f} ± {result['fat_high'] - result['fat']:.1f}"),
        ("class_model", lambda result: f"{result['grade']} {result['grade_probability']:6.1%}"),
        ("element_model", lambda result: " ".join(name for name in ("Fe", "Cu", "Zn") if result[name])),
    ],
)
def test_each_kind_of_answer_stands_in_its_column(request, monkeypatch, kind, cell):
    monkeypatch.setenv("NO_COLOR", "1")
    with Plant(request.getfixturevalue(kind), screen := Screen()) as plant:
        result = plant.measure(SPECTRA[1])
        plant.measure(OSError("unplugged"))
    _, heading, good, failed, reason = screen.text.splitlines()
    assert f" {cell(result)} " in good
    assert heading.index("status") == good.index("ok") == failed.index("link_lost")
    assert reason.strip() == "no link to the instrument: unplugged"
