"""One self-contained page about a calibration, to read, print and sign."""

from spectredge_trainer.report.page import write_report, write_validation

__all__ = ["write_report", "write_validation"]
