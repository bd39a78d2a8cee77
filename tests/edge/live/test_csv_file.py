import csv

import pytest

from spectredge import InputError
from spectredge.live.source import Reading
from spectredge.outputs.csv_file import CsvFile
from tests.plant import SPECTRA, Plant, eventually


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_runs_add_to_one_table_with_one_numbering(model, tmp_path):
    path, results = tmp_path / "out.csv", []
    for _ in range(2):
        with Plant(model, f"csv:{path}") as plant:
            plant.measure(SPECTRA[0], Reading(SPECTRA[1] * 0, 'größe, "1"'))
        results += plant.results
    assert rows(path) == [
        {key: "" if cell is None else str(cell) for key, cell in row.items()} for row in results
    ]
    assert [row["sequence"] for row in results] == [1, 2, 3, 4]


def test_a_name_is_not_run_as_a_formula(model, tmp_path):
    with Plant(model, f"csv:{tmp_path}/out.csv") as plant:
        plant.measure(Reading(SPECTRA[0], "=1+1"))
    assert rows(tmp_path / "out.csv")[0]["id"] == "'=1+1"


def test_a_row_cut_by_a_power_loss_does_not_swallow_the_next(model, tmp_path):
    path = tmp_path / "out.csv"
    for _ in range(2):
        with Plant(model, f"csv:{path}") as plant:
            plant.measure(SPECTRA[0])
        path.write_bytes(path.read_bytes()[:-3])
    assert [row["sequence"] for row in rows(path)] == ["1", "2"]


@pytest.mark.parametrize("rotate", [lambda path: path.unlink(), lambda path: path.write_text("")])
def test_a_rotated_file_starts_with_a_header(model, tmp_path, rotate):
    path = tmp_path / "out.csv"
    with Plant(model, f"csv:{path}") as plant:
        plant.measure(SPECTRA[0])
        eventually(lambda: path.exists() and rows(path))
        rotate(path)
        plant.measure(SPECTRA[0])
    assert [row["sequence"] for row in rows(path)] == ["2"]


def test_a_table_of_something_else_is_left_alone(model, tmp_path):
    (path := tmp_path / "lab.csv").write_text("id,fat\n1,20\n")
    with pytest.raises(InputError, match="other columns"), Plant(model, f"csv:{path}"):
        pass
    assert path.read_text() == "id,fat\n1,20\n"


def test_a_column_that_the_file_lacks_is_named(model, tracking_model, tmp_path):
    with Plant(model, f"csv:{tmp_path}/out.csv") as plant:
        plant.measure(SPECTRA[0])
    with Plant(tracking_model, f"csv:{tmp_path}/out.csv") as plant:
        assert "no column for fat_tracked" in plant.measure_until(lambda result: result["health"])["reason"]
    assert {row["status"] for row in rows(tmp_path / "out.csv")} == {"ok"}


def test_two_runs_cannot_share_a_table(model, tmp_path):
    with Plant(model, f"csv:{tmp_path}/out.csv") as plant:
        plant.measure(SPECTRA[0])
        with pytest.raises(InputError, match="in use by another run"):
            CsvFile(tmp_path / "out.csv").open(model)
    assert [file.name for file in tmp_path.iterdir()] == ["out.csv"]
