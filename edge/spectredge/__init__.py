"""Read spectra and predict from a calibration. Needs only the plain install."""

from spectredge.errors import InputError
from spectredge.formats import read_spectra
from spectredge.model import Model
from spectredge.result import Result, Status
from spectredge.spectra import Spectra

__all__ = ["InputError", "Model", "Result", "Spectra", "Status", "read_spectra"]
