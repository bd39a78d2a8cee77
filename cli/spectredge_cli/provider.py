"""The option that every command which runs a model shares."""

import click

from spectredge.session import PROVIDERS

provider_option = click.option(
    "--provider",
    type=click.Choice(list(PROVIDERS), case_sensitive=False),
    default="cpu",
    show_default=True,
    help="What runs the model. cuda and tensorrt need a GPU build of onnxruntime.",
)
