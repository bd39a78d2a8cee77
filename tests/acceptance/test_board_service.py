"""A bundle's install script as root, with wheels for this machine's own processor.

It runs in a mount namespace in which /etc, /opt and the like are scratch copies. systemd is not started:
its commands are recorded, and the unit's command is then run as the unit's user.
"""

import json
import os
import platform
import shutil
import subprocess

import pytest

from spectredge import Model
from spectredge_export.deploy.bundle import bundle
from spectredge_export.deploy.wheels import Platform
from tests.environments import run
from tests.synthetic import mixtures, write_table

pytestmark = pytest.mark.acceptance

SYSTEM_PYTHON = "/usr/bin/python3"
SCRATCH_SYSTEM = """
set -e
mount -t tmpfs scratch /mnt
cp -r "$1"/. /mnt
for folder in etc var usr/local; do
    mkdir -p /mnt/upper/$folder /mnt/staging/$folder
    layers=lowerdir=/$folder,upperdir=/mnt/upper/$folder,workdir=/mnt/staging/$folder
    mount -t overlay scratch -o $layers /$folder
done
mount -t tmpfs -o mode=755 scratch /opt
mount -t tmpfs -o mode=755 scratch /run
for tool in systemctl udevadm; do
    printf '#!/bin/sh\\necho %s "$@" >> /mnt/calls\\n' $tool > /usr/local/bin/$tool
    chmod +x /usr/local/bin/$tool
done
echo ready
exec cat
"""


@pytest.fixture
def shell(make_model, tmp_path):
    """Runs a line of sh in the scratch system, whose /mnt holds the bundle `fat`."""
    if os.geteuid() or not os.access(SYSTEM_PYTHON, os.X_OK) or not shutil.which("nsenter"):
        pytest.skip("needs root, nsenter and the system's Python")
    version = run(SYSTEM_PYTHON, "-c", "import sys; print(*sys.version_info[:2], sep='.')").strip()
    files = tmp_path / "files"
    here = Platform(version, platform.machine())
    bundle(make_model(), tmp_path / "fat.tar", here, source="replay:/mnt/my spectra.csv")
    shutil.unpack_archive(tmp_path / "fat.tar", files)
    spectra, _, axis = mixtures(5)
    write_table(files / "my spectra.csv", spectra, axis)
    shutil.copy(make_model(seed=1), files / "next.onnx")
    shutil.copy(make_model(targets=["protein"]), files / "protein.onnx")
    bare = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "PIP_COMPILE": "0"}
    start = ["unshare", "--mount", "--propagation", "private", "sh", "-c", SCRATCH_SYSTEM, "sh", files]
    with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=bare) as system:
        if system.stdout.readline() != b"ready\n":
            pytest.skip("this machine allows no mount namespace with overlays")
        yield lambda line: run("nsenter", "--mount", "--target", system.pid, "sh", "-ec", line, env=bare)


def test_install_serve_deploy_and_upgrade(shell, tmp_path):
    as_installer = "setpriv --reuid 4321 --regid 4321 --clear-groups"
    shell("umask 077; SUDO_UID=4321 SUDO_GID=4321 sh /mnt/fat/install.sh")
    assert shell("grep systemctl /mnt/calls").splitlines() == [
        "systemctl daemon-reload",
        "systemctl enable spectredge",
        "systemctl restart spectredge",
    ]
    if shutil.which("systemd-analyze"):
        assert "spectredge" not in shell("systemd-analyze verify /etc/systemd/system/spectredge.service 2>&1")

    def served_by():
        unit = dict(
            line.split("=", 1) for line in shell("grep = /etc/systemd/system/spectredge.service").splitlines()
        )
        command = unit["ExecStart"].replace("${SOURCE}", '"$SOURCE"')
        printed = shell(
            f". {unit['EnvironmentFile']}; install -d -o {unit['User']} /var/lib/{unit['StateDirectory']}; "
            f"cd {unit['WorkingDirectory']}; runuser -u {unit['User']} -- {command}; test -s journal.db"
        )
        (model,) = {json.loads(line)["model"] for line in printed.splitlines()}
        return model

    first, second = (Model.load(tmp_path / "files" / name).id for name in ("fat/model.onnx", "next.onnx"))
    assert served_by() == first
    shell(f"{as_installer} spectredge deploy /mnt/next.onnx /opt/spectredge/models")
    assert served_by() == second
    assert shell("runuser -u spectredge -- find /opt/spectredge -writable") == ""

    program = shell("echo '# edited' >> /etc/spectredge.env; readlink /opt/spectredge/venv")
    shell("spectredge deploy --force /mnt/protein.onnx /opt/spectredge/models")
    assert "cannot take over" in shell("! sh /mnt/fat/install.sh 2>&1")
    assert shell("readlink /opt/spectredge/venv") == shell("ls -d /opt/spectredge/releases/*") == program
    shell("sh /mnt/fat/install.sh --force")
    assert shell("readlink /opt/spectredge/venv") != program
    assert "# edited" in shell("cat /etc/spectredge.env")
    assert served_by() == first
