import errno
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from spectredge import InputError, Model
from spectredge.board.store import Store, follow
from spectredge.digest import seal


@pytest.fixture(scope="module")
def models(make_model):
    """{id: content}"""
    paths = [make_model(seed=seed, units={"fat": "%"}) for seed in range(4)]
    return {Model.load(path).id: path.read_bytes() for path in paths}


@pytest.fixture
def store(tmp_path, models):
    store = Store(tmp_path / "store")
    store.deploy(next(iter(models.values())))
    return store


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_rollback_walks_back_through_the_deploys(store, models):
    a, b, c, _ = models
    for name in (b, c, a):
        store.deploy(models[name])
    assert [store.rollback().after for _ in range(3)] == [c, b, a]
    with pytest.raises(InputError, match="no version before"):
        store.rollback()
    assert store.history() == [a]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"targets": ["protein"]}, "protein in place of the quantities fat"),
        ({"units": {"fat": "g/kg"}}, "g/kg in place of %"),
        ({"channels": 65}, "65 channels"),
        ({"axis": 901.0 + 2 * np.arange(64)}, "901"),
        ({"axis": 1026.0 - 2 * np.arange(64)}, "in place of 64 channels"),
        ({"axis": 900 + 126 * np.linspace(0, 1, 64) ** 1.1}, "other positions"),
        ({"axis_unit": "cm-1"}, "cm-1"),
        ({"axis": None}, "no axis"),
    ],
)
def test_a_model_for_another_job_is_refused(store, make_model, settings, said):
    before = sorted(store.folder.iterdir()), store.history()
    with pytest.raises(InputError, match=said):
        store.deploy(make_model(**settings).read_bytes())
    assert (sorted(store.folder.iterdir()), store.history()) == before


def test_force_does_not_waive_the_self_test(store, models):
    content = list(models.values())[1]
    body = content[: -len(seal(b""))]
    digit = body.index(b'"prediction": [[') + len(b'"prediction": [[')
    other_answers = body[:digit] + (b"8" if body[digit : digit + 1] == b"9" else b"9") + body[digit + 1 :]
    with pytest.raises(InputError, match="fails its self-test"):
        store.deploy(seal(other_answers), force=True)
    assert len(store.history()) == 1


def test_a_damaged_version_is_not_gone_back_to_and_deploying_it_again_mends_it(store, models):
    a, b, *_ = models
    store.path(a).write_bytes(models[a][:-1])
    assert store.deploy(models[a]).after == store.load(a).id
    store.deploy(models[b])
    store.path(a).write_bytes(models[b])
    with pytest.raises(InputError, match="overwritten"):
        store.rollback()
    assert store.current_id() == b


@pytest.mark.parametrize(
    ("index", "said"),
    [
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 1, "history": ["../elsewhere"]}', "damaged"),
        ('{"format_version": 2}', "upgrade spectredge"),
    ],
)
def test_an_index_that_cannot_be_read_is_left_alone(store, models, index, said):
    (store.folder / "store.json").write_text(index)
    with pytest.raises(InputError, match=said):
        store.deploy(list(models.values())[1], force=True)
    assert (store.folder / "store.json").read_text() == index


@pytest.mark.parametrize("sync", [1, 2, 3, 4])
def test_a_deploy_killed_at_any_write_leaves_a_whole_store(store, models, tmp_path, sync):
    a, b, c, _ = models
    (tmp_path / "new.onnx").write_bytes(models[b])
    script = f"""
import itertools, os, pathlib, sys
from spectredge.board.store import Store
calls = itertools.count(1)
os.fsync = lambda descriptor: next(calls) == {sync} and os.kill(os.getpid(), 9)
Store(sys.argv[1]).deploy(pathlib.Path(sys.argv[2]).read_bytes())
"""
    assert (
        subprocess.run([sys.executable, "-c", script, store.folder, tmp_path / "new.onnx"]).returncode == -9
    )
    assert store.load(store.current_id()).id == (b if sync == 4 else a)
    store.deploy(models[c])
    assert not list(store.folder.glob(".*"))


def test_a_full_disk_keeps_the_current_version(store, models, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = sorted(store.folder.iterdir())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        store.deploy(list(models.values())[1])
    assert sorted(store.folder.iterdir()) == before and len(store.history()) == 1


def test_simultaneous_deploys_lose_none(tmp_path, models):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Store(tmp_path / "new").deploy, models.values()))
    assert sorted(Store(tmp_path / "new").history()) == sorted(models)


def test_a_strict_umask_does_not_lock_the_service_out(store, models):
    store.folder.chmod(0o755)
    umask = os.umask(0o077)
    try:
        new = store.deploy(list(models.values())[1]).after
    finally:
        os.umask(umask)
    assert store.path(new).stat().st_mode & (store.folder / "store.json").stat().st_mode & 0o044 == 0o044


def test_a_follower_keeps_its_model_until_a_suitable_one_comes(
    store, models, make_model, caplog, monkeypatch
):
    a, b, *_ = models
    monkeypatch.setattr("spectredge.board.store.log.handlers", [caplog.handler])
    monkeypatch.setattr("spectredge.board.store.POLL_SECONDS", 0.01)
    with closing(follow(store.folder)) as follower:
        store.deploy(make_model(channels=32).read_bytes(), force=True)
        wait_until(lambda: "restart to take up" in caplog.text)
        assert follower.current().id == a and "32 channels" in follower.problem
        store.rollback()
        store.deploy(models[b])
        wait_until(lambda: follower.current().id == b and follower.problem is None)
        (store.folder / "store.json").unlink()
        wait_until(lambda: "holds no deployed model" in caplog.text)
        assert follower.current().id == b
