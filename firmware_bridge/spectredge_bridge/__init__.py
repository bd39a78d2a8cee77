"""Instruments as sources of spectra, and their emulators."""
