"""Instruments as sources of spectra, and their emulators."""

from spectredge_bridge.url import source_from_url

__all__ = ["source_from_url"]
