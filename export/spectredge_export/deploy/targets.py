"""Where a store is: `FOLDER` or `[USER@]HOST:FOLDER`, written as for scp."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from spectredge.errors import InputError

# Where a bundle installs the program and its store.
PREFIX = "/opt/spectredge"

_REMOTE = re.compile(
    r"(?P<user>[^/:\[]*@)?(?:\[(?P<address>[^\]/]*)\]|(?P<name>[^/:]*)):(?P<folder>.*)", re.S
)
# ssh puts the host and user into a ProxyCommand's shell line, and reads a leading dash as an option.
_LOGIN = re.compile(r"(\w[\w.@\\-]*@)?[\w:][\w.:%+-]*")


@dataclass(frozen=True)
class Target:
    """`login` is what ssh connects to, or None for a folder on this machine."""

    login: str | None
    folder: str

    @classmethod
    def parse(cls, text: str) -> "Target":
        remote = None if os.path.splitdrive(text)[0] else _REMOTE.fullmatch(text)
        if remote is None:
            if not text:
                raise InputError("a target is empty; write FOLDER or [USER@]HOST:FOLDER")
            if re.fullmatch(r"[^/\\]+@[^/\\]+|\d+(\.\d+){3}|[\w-]+\.local", text) and not Path(text).is_dir():
                raise InputError(
                    f"{text} looks like a board but names no folder; write {text}:{PREFIX}/models, "
                    f"or ./{text} for a folder here"
                )
            return cls(None, text)
        login, folder = (remote["user"] or "") + (remote["address"] or remote["name"] or ""), remote["folder"]
        if not _LOGIN.fullmatch(login):
            raise InputError(
                f"{login!r} in {text!r} is no host name; write [USER@]HOST:FOLDER, "
                "or ./FOLDER for a folder here with a colon in its name"
            )
        if folder.startswith("//") or re.match(r"\d+[:/]", folder):
            raise InputError(
                f"{text} looks like a URL or names a port; write [USER@]HOST:FOLDER and set the port in "
                "~/.ssh/config (a folder named by a number is ./NUMBER)"
            )
        if not folder:
            raise InputError(f"{text} names no folder; a bundle's store is {text}{PREFIX}/models")
        return cls(login, folder)

    def __str__(self) -> str:
        if self.login is None:
            return self.folder
        user, at, host = self.login.rpartition("@")
        return f"{user}{at}{f'[{host}]' if ':' in host else host}:{self.folder}"
