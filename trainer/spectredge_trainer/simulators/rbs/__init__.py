"""Rutherford backscattering: set-ups of any layers and elements, with the ion physics of pyrump."""
