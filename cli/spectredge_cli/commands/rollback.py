from pathlib import Path

import click

from spectredge_cli.boards import board_options, report


@click.command()
@board_options
def command(
    targets: tuple[str, ...],
    provider: str,
    ssh_config: Path | None,
    remote_program: str | None,
    timeout: int,
    as_json: bool,
) -> None:
    """Take boards back one version.

    A TARGET is a store's FOLDER or [USER@]HOST:FOLDER. Exits with 1 if any failed.
    """
    from spectredge_export.deploy.fleet import rollback
    from spectredge_export.deploy.ssh import Ssh

    report(rollback(targets, provider=provider, ssh=Ssh(ssh_config, remote_program, timeout)), as_json)
