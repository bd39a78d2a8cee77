"""Bytes to spectra and back, with no input or output."""
