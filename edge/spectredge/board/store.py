"""A folder of model versions, one of them current, and a reader that follows it.

Each version is `ID.onnx`. `store.json` lists the versions in the order deployed, the last being current.
A switch is the rename of that one file, so a reader needs no lock and no right to write.
"""

import json
import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from spectredge.board.suitability import mismatch
from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.saving import replacing

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
INDEX = "store.json"
POLL_SECONDS = 0.1
_ID = "[0-9a-f]{12}"
# What `replacing` leaves behind when its process is killed.
_ABANDONED = re.compile(rf"\.[0-9a-f]+\.({_ID}\.onnx|store\.json)")


@dataclass(frozen=True)
class Switch:
    """The ids of the current model before and after. `restart` says why a running process cannot follow."""

    before: str | None
    after: str
    restart: str | None = None


class Store:
    def __init__(self, folder: str | Path, provider: str = "cpu") -> None:
        self.folder = Path(folder)
        self.provider = provider

    def history(self) -> list[str]:
        """The ids of the versions, oldest first. The last is current."""
        path = self.folder / INDEX
        try:
            index = json.loads(path.read_bytes())
            version = int(index["format_version"])
            if version <= FORMAT_VERSION:
                history: list[str] = index["history"]
                if not history or not all(re.fullmatch(_ID, entry) for entry in history):
                    raise ValueError(history)
                return history
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is damaged or is not spectredge's; move it away and deploy again"
            ) from None
        raise InputError(
            f"the store {self.folder} has format version {version}, newer than the {FORMAT_VERSION} "
            "that this spectredge reads; upgrade spectredge"
        )

    def current_id(self) -> str:
        history = self.history()
        if not history:
            raise InputError(f"{self.folder} holds no deployed model; put one there with spectredge deploy")
        return history[-1]

    def path(self, model_id: str) -> Path:
        return self.folder / f"{model_id}.onnx"

    def load(self, model_id: str) -> Model:
        model = Model.load(self.path(model_id), self.provider)
        if model.id != model_id:
            raise InputError(f"{self.path(model_id)} was overwritten with model {model.id}; deploy again")
        return model

    def deploy(self, content: bytes, name: str = "the model", force: bool = False) -> Switch:
        """Make `content` current, once it has passed its checks here and suits the current model."""
        model = Model(content, name, self.provider)
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file; name a folder, which will hold the versions")
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._locked():
            history = self.history()
            before = history[-1] if history else None
            problem = None if before in (None, model.id) else self._mismatch(history[-1], model)
            if problem and not force:
                raise InputError(
                    f"{name} cannot take over from {before}: {problem}; --force deploys it anyway"
                )
            self._write(self.path(model.id), content)
            if before != model.id:
                self._record([*history, model.id])
        return Switch(before, model.id, problem)

    def rollback(self) -> Switch:
        """Make the version before the current one current, once it has passed its checks again."""
        self.current_id()
        with self._locked():
            *earlier, before = self.history()
            if not earlier:
                raise InputError(f"{self.folder} has no version before {before} to go back to")
            model = self.load(earlier[-1])
            self._record(earlier)
        return Switch(before, model.id, self._mismatch(before, model))

    def _mismatch(self, current_id: str, model: Model) -> str | None:
        try:
            return mismatch(self.load(current_id), model)
        except (InputError, OSError) as error:
            return f"the two cannot be compared ({error})"

    def _record(self, history: list[str]) -> None:
        index = {"format_version": FORMAT_VERSION, "history": history}
        self._write(self.folder / INDEX, json.dumps(index, indent=1).encode() + b"\n")

    def _write(self, path: Path, content: bytes) -> None:
        with replacing(path) as temporary:
            temporary.write_bytes(content)
            # Whoever may read the folder may read the file: a deployer's umask must not lock the service out.
            temporary.chmod(self.folder.stat().st_mode & 0o644)
        with self._opened() as folder:
            os.fsync(folder)  # after a power cut, the index never names a file whose rename was lost

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """One writer at a time. The kernel lifts the lock when its holder dies."""
        if os.name != "posix":
            raise InputError("a model store needs Linux or macOS; deploy to a board as host:folder")
        import fcntl

        with self._opened() as folder:
            fcntl.flock(folder, fcntl.LOCK_EX)
            for path in self.folder.iterdir():
                if _ABANDONED.fullmatch(path.name):
                    path.unlink()
            yield

    @contextmanager
    def _opened(self) -> Iterator[int]:
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


class Follower:
    """Holds the model to predict with. With a store, it loads each new version in the background.

    `problem` says why the store's current version is not the one being served, and is otherwise None.
    """

    def __init__(self, model: Model, store: Store | None = None) -> None:
        self._model = model
        self.problem: str | None = None
        self._closed = threading.Event()
        self._thread = store and threading.Thread(target=self._watch, args=[store], name="store", daemon=True)
        if self._thread:
            self._thread.start()

    def current(self) -> Model:
        return self._model

    def close(self) -> None:
        self._closed.set()
        if self._thread:
            self._thread.join()

    def _watch(self, store: Store) -> None:
        while not self._closed.wait(POLL_SECONDS * (20 if self.problem else 1)):
            try:
                self._take_up(store)
                self.problem = None
            except Exception as error:  # whatever is wrong with a new version, the old one goes on serving
                earlier, self.problem = self.problem, f"still serving model {self._model.id}: {error}"
                if self.problem != earlier:
                    log.warning(self.problem)

    def _take_up(self, store: Store) -> None:
        model_id = store.current_id()
        if model_id == self._model.id:
            return
        model = store.load(model_id)
        if problem := mismatch(self._model, model):
            raise InputError(f"restart to take up {model_id}, since {problem}")
        self._model = model


def follow(path: str | Path, provider: str = "cpu") -> Follower:
    """Follow a store. A model file is read once: training again under its name must not switch a plant."""
    if not Path(path).is_dir():
        return Follower(Model.load(path, provider))
    store = Store(path, provider)
    return Follower(store.load(store.current_id()), store)
