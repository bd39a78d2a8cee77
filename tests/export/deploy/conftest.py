import getpass
import os
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from spectredge import Model
from tests.environments import run


@dataclass(frozen=True)
class Version:
    path: Path
    id: str


@pytest.fixture(scope="session")
def versions(make_model):
    """Three calibrations of one instrument, each large enough to take many packets."""
    paths = [make_model(channels=1024, seed=seed) for seed in range(3)]
    return [Version(path, Model.load(path).id) for path in paths]


@dataclass(frozen=True)
class Server:
    port: int
    home: Path
    keys: Path

    def config(self, path, **ports):
        """An ssh configuration in which each keyword is a host, at that port on loopback."""
        hosts = "".join(f"Host {name}\n  Port {port}\n" for name, port in ports.items())
        path.write_text(
            f"{hosts}Host stranger\n  Port {self.port}\n  PubkeyAuthentication no\n"
            f"Host *\n  HostName 127.0.0.1\n  Port {self.port}\n  User {getpass.getuser()}\n"
            f'  IdentityFile "{self.keys}/client"\n  IdentitiesOnly yes\n  IdentityAgent none\n'
            f'  HostKeyAlias board\n  UserKnownHostsFile "{self.keys}/known_hosts"\n'
            "  KexAlgorithms curve25519-sha256\n"
            # As people have it for their logins, and as would spoil a copy.
            "  RequestTTY force\n  RemoteCommand tmux attach\n"
        )
        return path


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    """OpenSSH's server on loopback, which lets this user in with a new key and a home of its own."""
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program or not shutil.which("ssh"):
        pytest.skip("needs OpenSSH's client and server")
    keys, home = tmp_path_factory.mktemp("keys"), tmp_path_factory.mktemp("home")
    for name in ("host", "client"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
    (keys / "known_hosts").write_text(f"board {(keys / 'host.pub').read_text()}")
    (home / ".bashrc").write_text("printf 'Welcome to the board'\n")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (keys / "sshd_config").write_text(
        f'ListenAddress 127.0.0.1:{port}\nHostKey "{keys}/host"\nAuthorizedKeysFile "{keys}/client.pub"\n'
        "PidFile none\nStrictModes no\nPermitUserRC no\nPasswordAuthentication no\n"
        f'KbdInteractiveAuthentication no\nSetEnv "HOME={home}" OPENBLAS_NUM_THREADS=1\n'
    )
    log = keys / "log"
    log.touch()
    with subprocess.Popen([program, "-D", "-f", keys / "sshd_config", "-E", log]) as server:
        try:
            while "Server listening" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.02)
            yield Server(port, home, keys)
        finally:
            server.terminate()


@pytest.fixture
def ssh_config(sshd, tmp_path):
    return sshd.config(tmp_path / "ssh_config")
