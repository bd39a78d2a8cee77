"""A fitted chain as one proven ONNX file, and the ways onto a board."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spectredge_export.exporter import export

__all__ = ["export"]


def __getattr__(name: str) -> Any:
    # Deploying needs only the plain install, so onnx and scikit-learn are imported with `export` alone.
    if name != "export":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from spectredge_export.exporter import export

    return export
