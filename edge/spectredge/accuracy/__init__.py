"""How well a model's answers agree with lab values. Needs only the plain install."""

from spectredge.accuracy.assessment import Assessment, assess
from spectredge.accuracy.lab import require_lab_values

__all__ = ["Assessment", "assess", "require_lab_values"]
