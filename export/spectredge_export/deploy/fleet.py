"""Deploy to several stores at once, or roll them back. One that fails holds up no other."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath

from spectredge.digest import verify
from spectredge_export.deploy.request import Outcome, Request
from spectredge_export.deploy.ssh import Ssh
from spectredge_export.deploy.targets import Target

AT_ONCE = 32


def deploy(
    model: str | Path,
    targets: Iterable[str],
    *,
    provider: str = "cpu",
    force: bool = False,
    ssh: Ssh | None = None,
) -> dict[str, Outcome]:
    """Make `model` current in each store where it passes its checks. `force` waives only its suitability."""
    content = Path(model).read_bytes()
    verify(content, str(model))
    return _ask_all(Request("deploy", provider, force, Path(model).name, content), targets, ssh or Ssh())


def rollback(targets: Iterable[str], *, provider: str = "cpu", ssh: Ssh | None = None) -> dict[str, Outcome]:
    """Take each store back one version."""
    return _ask_all(Request("rollback", provider), targets, ssh or Ssh())


def _ask_all(request: Request, texts: Iterable[str], ssh: Ssh) -> dict[str, Outcome]:
    # A store that is named twice must not go back two versions.
    targets = list({_identity(target): target for target in map(Target.parse, texts)}.values())
    if sum(target.login is not None for target in targets) > 1:
        ssh = replace(ssh, may_prompt=False)  # prompts on one terminal would take each other's passwords

    def ask(target: Target) -> Outcome:
        if target.login is None:
            return request.carry_out(target.folder)
        return ssh.ask(target.login, request.encode(target.folder))

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return dict(zip(map(str, targets), pool.map(ask, targets), strict=True))


def _identity(target: Target) -> object:
    if target.login is None:
        return Path(target.folder).resolve()
    return target.login, PurePosixPath(target.folder.removeprefix("~/"))
