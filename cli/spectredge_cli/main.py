"""The entry point: finds the command, and turns errors into one message and an exit status."""

import importlib
import logging
import os
import sys
from typing import NoReturn

import click

from spectredge.errors import InputError

COMMANDS = (
    *("demo", "train", "simulate", "export", "transfer", "validate"),
    *("predict", "inspect", "convert", "run", "record", "emulate"),
    *("deploy", "rollback", "bundle", "doctor"),
)
EXTRAS = {
    "train": ("scipy", "sklearn", "joblib", "threadpoolctl", "onnx", "skl2onnx", "torch", "jinja2", "tqdm"),
    "simulate": ("pyrump", "xraylib", "xraylib_np", "pydantic", "tomli"),
    "mqtt": ("paho",),
    "modbus": ("pymodbus",),
    "ocean": ("seabreeze",),
    "usb": ("usb",),
    "cluster": ("distributed", "dask"),
}  # fmt: skip


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"spectredge_cli.commands.{cmd_name}").command
        return command


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="spectredge", prog_name="spectredge")
def spectredge() -> None:
    """Turn spectra and lab values into a calibration that runs beside the spectrometer."""


def main() -> None:
    _log_to_stderr()
    try:
        spectredge(prog_name="spectredge")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((extra for extra, packages in EXTRAS.items() if package in packages), None)
        if extra is None:
            raise
        _fail(f'this needs {package}, from the {extra} extra: pip install "spectredge[{extra}]"')


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    for package in (
        "spectredge",
        "spectredge_bridge",
        "spectredge_export",
        "spectredge_trainer",
        "spectredge_cli",
    ):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers = [handler]
        logger.propagate = False


def _fail(message: str) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(2)
