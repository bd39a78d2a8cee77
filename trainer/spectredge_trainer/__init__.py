"""Stages, models and the search for a calibration."""
