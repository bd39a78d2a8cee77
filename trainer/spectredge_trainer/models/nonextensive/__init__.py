"""The nonextensive MLP: one tanh layer, trained by the hybrid schemes HTS and AHTS."""

from spectredge_trainer.models.nonextensive.estimators import NonextensiveClassifier, NonextensiveRegressor

__all__ = ["NonextensiveClassifier", "NonextensiveRegressor"]
