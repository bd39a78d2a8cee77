import sys
from pathlib import Path

import click

from spectredge_cli.boards import board_options, report


def _receive(context: click.Context, _: click.Parameter, asked: bool) -> None:
    """The board's end of `deploy` and `rollback`, which they start through ssh."""
    if asked:
        from spectredge_export.deploy.request import answer

        click.echo(answer(sys.stdin.buffer).encode(), nl=False)
        context.exit()


@click.command()
@click.argument("model", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@board_options
@click.option(
    "--force", is_flag=True, help="Deploy a model whose axis or targets differ from the current one's."
)
@click.option("--receive", is_flag=True, is_eager=True, expose_value=False, hidden=True, callback=_receive)
def command(
    model: Path,
    targets: tuple[str, ...],
    provider: str,
    ssh_config: Path | None,
    remote_program: str | None,
    timeout: int,
    as_json: bool,
    force: bool,
) -> None:
    """Make MODEL the current version on boards.

    A TARGET is a store's FOLDER or [USER@]HOST:FOLDER. Each board checks the model for damage, runs its
    self-test and compares it with the current version before it switches. Exits with 1 if any failed.
    """
    from spectredge_export.deploy.fleet import deploy
    from spectredge_export.deploy.ssh import Ssh

    ssh = Ssh(ssh_config, remote_program, timeout)
    report(deploy(model, targets, provider=provider, force=force, ssh=ssh), as_json)
