"""What is asked of a store and what it answers, in the form that crosses ssh.

A request is a line of JSON and then the model's bytes; the answer is a marked line of JSON. Both travel on
the standard streams, so no name that a user typed is ever read by the board's shell.
"""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import BinaryIO, Literal

from spectredge.board.store import Store
from spectredge.errors import InputError

FORMAT_VERSION = 1
# A login script may print anything before the answer.
_MARK = b"spectredge answers: "
_LONGEST_HEADER = 1 << 16


@dataclass(frozen=True)
class Outcome:
    """`before` and `after` are the ids of the current model. `message` gives the cause of a failure."""

    outcome: Literal["deployed", "unchanged", "rolled back", "failed"]
    before: str | None = None
    after: str | None = None
    message: str | None = None

    @classmethod
    def failure(cls, message: str) -> "Outcome":
        return cls("failed", message=message)

    def encode(self) -> bytes:
        return _MARK + json.dumps(asdict(self)).encode() + b"\n"

    @classmethod
    def find(cls, output: bytes) -> "Outcome | None":
        """The answer in all that a board printed, if the whole of it arrived."""
        line, ended, _ = output.partition(_MARK)[2].partition(b"\n")
        if not ended:
            return None
        answer = json.loads(line)
        return cls(**{field.name: answer[field.name] for field in fields(cls)})


@dataclass(frozen=True)
class Request:
    """To deploy `model`, called `name` in messages, or to roll back."""

    action: Literal["deploy", "rollback"]
    provider: str = "cpu"
    force: bool = False
    name: str = ""
    model: bytes = b""

    def carry_out(self, folder: str) -> Outcome:
        try:
            store = Store(_expanded(folder), self.provider)
            if self.action == "rollback":
                switch = store.rollback()
            else:
                switch = store.deploy(self.model, self.name, self.force)
        except InputError as error:
            return Outcome.failure(str(error))
        except OSError as error:
            return Outcome.failure(f"{error.filename or folder}: {error.strerror}")
        if switch.before == switch.after:
            return Outcome("unchanged", switch.before, switch.after)
        note = None
        if switch.before is None:
            note = f"started a new store in {store.folder.absolute()}"
        elif switch.restart:
            note = f"any service now on {switch.before} must be restarted, since {switch.restart}"
        return Outcome(
            "deployed" if self.action == "deploy" else "rolled back", switch.before, switch.after, note
        )

    def encode(self, folder: str) -> bytes:
        header = {
            "format_version": FORMAT_VERSION,
            "folder": folder,
            **asdict(self),
            "model": len(self.model),
        }
        return json.dumps(header).encode() + b"\n" + self.model


def answer(stream: BinaryIO) -> Outcome:
    """The board's end: read a request to its last byte, and only then touch the store."""
    try:
        header = json.loads(stream.readline(_LONGEST_HEADER))
        if (version := header.pop("format_version")) > FORMAT_VERSION:
            return Outcome.failure(
                f"the request has format version {version}, newer than the {FORMAT_VERSION} that the board's "
                "spectredge reads; upgrade spectredge there"
            )
        folder, size = header.pop("folder"), header.pop("model")
        request = Request(**header, model=stream.read(size))
    except (ValueError, KeyError, TypeError, AttributeError):
        return Outcome.failure("the request arrived incomplete; nothing was changed")
    if len(request.model) < size:
        return Outcome.failure(f"only {len(request.model)} of {size} bytes arrived; nothing was changed")
    return request.carry_out(folder)


def _expanded(folder: str) -> Path:
    try:
        return Path(folder).expanduser()
    except RuntimeError:
        raise InputError(f"{folder} names the home of a user who does not exist") from None
