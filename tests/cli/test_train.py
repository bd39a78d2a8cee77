import json
import logging
import os
import signal
import threading
import time

import numpy as np
import pytest

from spectredge import Model
from tests.synthetic import mixtures, write_table

SPECTRA, AMOUNTS, AXIS = mixtures(90, 40)


@pytest.fixture
def folder(tmp_path):
    write_table(tmp_path / "train.csv", SPECTRA[:60], AXIS, fat=AMOUNTS[:60, 0])
    write_table(tmp_path / "test.csv", SPECTRA[60:], AXIS, fat=AMOUNTS[60:, 0])
    return tmp_path


def test_train_then_export_again_with_tracking(cli, folder):
    command = "train train.csv --target fat --recipe snv,pca,elm --test test.csv --unit g/L --jobs 1 --json"
    done = cli(*command.split(), "-o", "fat.onnx", cwd=folder)
    outcome, model = json.loads(done.stdout), Model.load(folder / "fat.onnx")
    errors = model.predict(SPECTRA[60:]).values[:, 0] - AMOUNTS[60:, 0]
    assert outcome["test"]["targets"]["fat"]["rmsep"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)
    assert (outcome["model"], model.manifest.units) == (model.id, {"fat": "g/L"})
    assert "regression of fat" in done.stderr
    assert model.id in (folder / "fat.html").read_text()

    cli("export", "fat.fit", "--track", "-o", "tracking.onnx", cwd=folder)
    assert "fat_tracked" in Model.load(folder / "tracking.onnx").predict(SPECTRA[0]).columns()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("train.csv --target water -o fat.onnx", "no column 'water'; the columns are: fat"),
        ("text.csv --target fat -o fat.onnx", "line 3"),
        ("empty.csv --target fat -o fat.onnx", "empty"),
        ("few.csv --target fat -o fat.onnx", "too few samples"),
        ("train.csv --target fat --test other.csv -o fat.onnx", "do not cover"),
        ("train.csv --target fat -o train.csv", "must end in .onnx"),
    ],
)
def test_bad_input_gets_one_message_and_overwrites_nothing(cli, folder, arguments, cause):
    lines = (folder / "train.csv").read_text().splitlines(keepends=True)
    (folder / "text.csv").write_text(
        "".join([*lines[:2], lines[2].rsplit(",", 1)[0] + ",oops\n", *lines[3:]])
    )
    (folder / "few.csv").write_text("".join(lines[:6]))
    (folder / "empty.csv").touch()
    write_table(folder / "other.csv", SPECTRA, AXIS + 500, fat=AMOUNTS[:, 0])
    (folder / "fat.onnx").write_text("the earlier model")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cause in cli("train", *arguments.split(), cwd=folder, status=2).stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_demo_does_not_overwrite_a_users_files(cli, folder):
    assert "would overwrite" in cli("demo", "--out", folder, status=2).stderr


@pytest.mark.parametrize("recipe", ["sg:5,pca,elm", pytest.param("auto", marks=pytest.mark.acceptance)])
def test_one_core_two_cores_and_a_cluster_that_loses_a_worker_give_the_same_model(cli, folder, recipe):
    from distributed import Client, LocalCluster

    def trained(*options):
        cli(
            "train",
            "train.csv",
            "--target",
            "fat",
            "--recipe",
            recipe,
            "--seed",
            3,
            "-o",
            "fat.onnx",
            *options,
            cwd=folder,
        )
        return (folder / "fat.onnx").read_bytes()

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        address, pid = client.run(os.getpid).popitem()
        killed, finished = threading.Event(), threading.Event()

        def kill_once_it_has_worked():
            while not finished.is_set():
                worker = cluster.scheduler.workers[address]
                if len(worker.processing) and cluster.scheduler.n_tasks >= 6:
                    os.kill(pid, signal.SIGKILL)
                    killed.set()
                    return
                time.sleep(0.01)

        threading.Thread(target=kill_once_it_has_worked, daemon=True).start()
        on_cluster = trained("--cluster", cluster.scheduler_address)
        finished.set()
    assert killed.is_set()
    assert on_cluster == trained("--jobs", 1) == trained("--jobs", 2)


def test_a_class_that_is_never_found_is_named(cli, tmp_path):
    spectra, _, axis = mixtures(60, 20)
    grades = ["bad" if row % 20 == 7 else "good" for row in range(60)]
    table = write_table(tmp_path / "rare.csv", spectra, axis, grade=grades)
    options = "--target", "grade", "--recipe", "pls", "--jobs", 1
    assert "bad: 0 of 3 found" in cli("train", table, *options, "-o", tmp_path / "rare.onnx").stdout
