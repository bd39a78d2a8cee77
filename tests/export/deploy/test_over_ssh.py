"""`deploy` and `rollback` as commands, through a real sshd."""

import itertools
import json
import select
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

from spectredge import Model, read_spectra
from spectredge.board.store import Store
from spectredge_export.deploy.fleet import deploy
from spectredge_export.deploy.request import Request
from spectredge_export.deploy.ssh import Ssh
from tests.synthetic import mixtures, write_table

SPECTREDGE = [sys.executable, "-m", "spectredge_cli"]


@pytest.fixture
def store(tmp_path, versions):
    store = Store(tmp_path / "store")
    store.deploy(versions[0].path.read_bytes())
    return store


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@contextmanager
def started(*arguments, stdout):
    with subprocess.Popen([*SPECTREDGE, *map(str, arguments)], stdout=stdout, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def relay(port, allowed_bytes, then):
    """A port that passes one connection on to `port`, and after so many bytes does a "cut" or a "stall"."""
    over = threading.Event()

    def serve(listener):
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            passed = 0
            while passed < allowed_bytes:
                for end in select.select([client, server], [], [])[0]:
                    if not (data := end.recv(4096)):
                        return
                    (server if end is client else client).sendall(data)
                    passed += len(data) * (end is client)
            if then == "stall":
                over.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            over.set()


def test_no_spectrum_is_lost_at_200_a_second_and_each_result_names_its_model(
    cli, ssh_config, store, versions, make_model, tmp_path
):
    spectra, _, axis = mixtures(37, channels=1024, seed=9)
    table, printed = write_table(tmp_path / "spectra.csv", spectra, axis), tmp_path / "results.jsonl"
    target = ("-F", ssh_config, f"pi:{store.folder}")
    first, second, third = versions

    def results():
        return [json.loads(line) for line in printed.read_text().split("\n")[:-1]]

    def wait_for(version):
        seen, deadline = len(results()), time.monotonic() + 60
        while sum(result["model"] == version.id for result in results()[seen:]) < 20:
            assert time.monotonic() < deadline and service.poll() is None
            time.sleep(0.1)

    with started("emulate", "frames", table, "--rate", 200, stdout=subprocess.PIPE) as instrument:
        source = f"{instrument.stdout.readline().strip()}&timeout=30"
        with (
            printed.open("w") as out,
            started("run", store.folder, "--source", source, stdout=out) as service,
        ):
            wait_for(first)
            cli("deploy", second.path, *target)
            wait_for(second)
            cli("deploy", make_model(channels=64), *target, status=1)
            cli("deploy", third.path, *target)
            wait_for(third)
            cli("rollback", *target)
            wait_for(second)

    served = results()
    names = [result["model"] for result in served]
    assert [name for name, _ in itertools.groupby(names)] == [first.id, second.id, third.id, second.id]
    assert np.all(np.diff([result["sequence"] for result in served]) == 1)
    assert served[-1]["dropped"] == 0
    # The instrument plays its rows in turn, so one lost spectrum would put every later value out of step.
    expected = {v.id: Model.load(v.path).predict(read_spectra(table)).values[:, 0] for v in versions}
    assert np.abs(expected[first.id] - expected[second.id]).mean() > 1e-3
    made = [expected[name][row % len(spectra)] for row, name in enumerate(names)]
    np.testing.assert_allclose([result["fat"] for result in served], made, atol=2e-4)


def test_each_board_gets_a_row_and_one_failure_holds_up_no_other(cli, sshd, versions, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = sshd.config(tmp_path / "config", off=closed.getsockname()[1])
        targets = ["pi:~/line 1", "jetson:~/line2", "off:models", "stranger:models", str(tmp_path / "here")]
        done = cli("deploy", versions[0].path, *targets, "-F", config, status=1)
    header, *rows = done.stdout.splitlines()
    assert header.split() == ["target", "outcome", "before", "after", "message"]
    assert [row.startswith(target) for row, target in zip(rows, targets, strict=True)] == [True] * 5
    assert [" deployed " in row for row in rows] == [True, True, False, False, True]
    assert "Connection refused" in rows[2] and "could not log in" in rows[3]
    assert "2 of 5 failed" in done.stderr
    assert Store(sshd.home / "line 1").history() == [versions[0].id]


@pytest.mark.parametrize("name", ["line 2; touch mark", "$(touch mark) `id` $HOME", 'it\'s "ö" *\\\n-n'])
def test_a_folder_name_is_never_read_by_a_shell(ssh_config, versions, tmp_path, name):
    boards = tmp_path / "boards"
    (outcome,) = deploy(versions[0].path, [f"pi:{boards}/{name}"], ssh=Ssh(ssh_config)).values()
    assert outcome.outcome == "deployed"
    assert [path.name for path in boards.iterdir()] == [name]
    assert Store(boards / name).current_id() == versions[0].id


def test_a_damaged_model_is_refused_here_and_on_the_board(cli, ssh_config, store, versions, tmp_path):
    before, damaged = contents(store.folder), bytearray(versions[1].path.read_bytes())
    damaged[1000] ^= 1
    (tmp_path / "bad.onnx").write_bytes(damaged)
    done = cli("deploy", tmp_path / "bad.onnx", f"pi:{store.folder}", "-F", ssh_config, "--force", status=2)
    assert "is damaged" in done.stderr
    spoilt_on_the_way = Request("deploy", force=True, name="bad.onnx", model=bytes(damaged))
    assert "is damaged" in Ssh(ssh_config).ask("pi", spoilt_on_the_way.encode(str(store.folder))).message
    assert contents(store.folder) == before


def test_a_wrong_axis_needs_force(cli, ssh_config, store, make_model):
    shifted = make_model(channels=1024, axis=1100.0 + 2 * np.arange(1024))
    command, before = (
        ("deploy", shifted, f"pi:{store.folder}", "-F", ssh_config, "--json"),
        contents(store.folder),
    )
    (row,) = json.loads(cli(*command, status=1).stdout)
    assert row["outcome"] == "failed" and "1100" in row["message"] and "900" in row["message"]
    assert contents(store.folder) == before
    (row,) = json.loads(cli(*command, "--force").stdout)
    assert row["after"] == store.current_id() == Model.load(shifted).id
    assert "restarted" in row["message"]


@pytest.mark.parametrize(("fault", "timeout", "said"), [("cut", 60, "connection"), ("stall", 2, "no answer")])
def test_a_connection_lost_in_mid_copy_changes_nothing(sshd, store, versions, tmp_path, fault, timeout, said):
    before, model, target = contents(store.folder), versions[1].path, f"pi:{store.folder}"
    with relay(sshd.port, model.stat().st_size * 3 // 4, fault) as port:
        ssh = Ssh(sshd.config(tmp_path / "config", pi=port), timeout=timeout)
        outcome = deploy(model, [target], ssh=ssh)[target]
    assert outcome.outcome == "failed" and said in outcome.message
    assert contents(store.folder) == before
    assert deploy(model, [target], ssh=Ssh(sshd.config(tmp_path / "config")))[target].before == versions[0].id


def test_two_deploys_at_once_take_turns(ssh_config, store, versions):
    target = f"pi:{store.folder}"
    with ThreadPoolExecutor() as pool:
        outcomes = list(
            pool.map(lambda v: deploy(v.path, [target], ssh=Ssh(ssh_config))[target], versions[1:])
        )
    history = store.history()
    assert sorted(history) == sorted(version.id for version in versions)
    assert {(outcome.before, outcome.after) for outcome in outcomes} == set(itertools.pairwise(history))


def test_the_provider_is_asked_of_the_board(ssh_config, store, versions):
    (outcome,) = deploy(
        versions[1].path, [f"pi:{store.folder}"], provider="cuda", ssh=Ssh(ssh_config)
    ).values()
    assert "no cuda provider" in outcome.message
    assert store.history() == [versions[0].id]


def test_the_program_may_be_anywhere_on_the_board(sshd, ssh_config, store, versions, tmp_path):
    def deploy_with(program):
        return deploy(versions[1].path, [f"pi:{store.folder}"], ssh=Ssh(ssh_config, str(program))).popitem()[
            1
        ]

    program = tmp_path / "my tools"
    assert "--remote-program" in deploy_with(program).message
    program.write_text("#!/bin/sh\necho Illegal instruction >&2; exit 132\n")
    program.chmod(0o755)
    assert "without an answer (Illegal instruction)" in deploy_with(program).message
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m spectredge_cli "$@"\n')
    assert deploy_with(program).outcome == "deployed"
