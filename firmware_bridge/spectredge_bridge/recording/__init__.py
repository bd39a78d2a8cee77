"""Collect spectra for a calibration, over the same link that the live loop reads."""
