"""Carry a request to a board with the system's ssh, under the user's own configuration."""

import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from spectredge_export.deploy.request import Outcome
from spectredge_export.deploy.targets import PREFIX

# What scp also turns off: a terminal would alter the bytes, and the rest belongs to interactive logins.
_FOR_COPYING = (
    *("-oRequestTTY=no", "-oRemoteCommand=none", "-oClearAllForwardings=yes"),
    *("-oForwardAgent=no", "-oForwardX11=no", "-oPermitLocalCommand=no"),
)
_SSH_FAILED, _COMMAND_NOT_FOUND = 255, 127
_UNKNOWN = "the store is whole; spectredge doctor FOLDER on the board shows which version is current"


@dataclass(frozen=True)
class Ssh:
    """`program` is the path of spectredge on the boards; `timeout` the seconds that each board may take."""

    config: Path | None = None
    program: str | None = None
    timeout: float = 120.0
    may_prompt: bool = True

    def ask(self, login: str, request: bytes) -> Outcome:
        if shutil.which("ssh") is None:
            return Outcome.failure("there is no ssh on this machine's PATH; install OpenSSH's client")
        command = [
            "ssh",
            *(["-F", str(self.config)] if self.config else []),
            *_FOR_COPYING,
            *([] if self.may_prompt else ["-oBatchMode=yes"]),
            *("--", login, self._remote_command()),
        ]
        try:
            done = subprocess.run(command, input=request, capture_output=True, timeout=self.timeout)
        except subprocess.TimeoutExpired as expired:
            return Outcome.find(expired.stdout or b"") or Outcome.failure(
                f"no answer within {self.timeout:g} s (see --timeout); {_UNKNOWN}"
            )
        return Outcome.find(done.stdout) or Outcome.failure(self._cause(done.returncode, done.stderr))

    def _remote_command(self) -> str:
        """For sh, whatever the login shell is."""
        if self.program:
            start = shlex.quote(self.program.removeprefix("~/"))  # ssh starts in the home folder
        else:
            # A command run by ssh reads no profile, so the usual places are often missing from its PATH.
            as_here = shlex.quote(Path(sys.executable).parent.as_posix())
            start = f'env PATH="$PATH:$HOME/.local/bin":{PREFIX}/venv/bin:{as_here} spectredge'
        return shlex.join(["sh", "-c", f"exec {start} deploy --receive"])

    def _cause(self, status: int, stderr: bytes) -> str:
        lines = [line.strip() for line in stderr.decode(errors="replace").splitlines() if line.strip()]
        said = lines[-1].rstrip(".") if lines else f"exit status {status}"
        if status == _COMMAND_NOT_FOUND:
            return (
                f"{self.program or 'spectredge'} was not found on the board; install it there, "
                "or give its path with --remote-program"
            )
        if status != _SSH_FAILED:
            return f"spectredge on the board ended without an answer ({said}); {_UNKNOWN}"
        if "Permission denied" in said or "Host key verification failed" in said:
            alone = "" if self.may_prompt else "; ssh can ask questions only when one board is named"
            return f"ssh could not log in ({said}){alone}"
        if said.startswith(("ssh: connect to host", "ssh: Could not resolve")):
            return said
        return f"the connection failed ({said}); {_UNKNOWN}"
