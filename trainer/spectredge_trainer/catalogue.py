"""The estimators that a `.fit` file may hold: each stored name, with the module of its class.

A name stays here for as long as a file may hold it. Loading builds nothing else, so it runs no foreign code.
"""

from importlib import import_module

MODULES = {
    "Pipeline": "sklearn.pipeline",
    "PCA": "sklearn.decomposition",
    "StandardScaler": "sklearn.preprocessing",
    "Anscombe": "spectredge_trainer.stages",
    "AreaNormaliser": "spectredge_trainer.stages",
    "BandWeights": "spectredge_trainer.stages",
    "PLSScores": "spectredge_trainer.stages",
    "Crop": "spectredge_trainer.stages",
    "KalmanFilter": "spectredge_trainer.stages",
    "KalmanSmoother": "spectredge_trainer.stages",
    "Log10": "spectredge_trainer.stages",
    "MSC": "spectredge_trainer.stages",
    "SNV": "spectredge_trainer.stages",
    "SavitzkyGolay": "spectredge_trainer.stages",
    "PLSClassifier": "spectredge_trainer.models.pls",
    "PLSRegressor": "spectredge_trainer.models.pls",
    "RidgeClassifier": "spectredge_trainer.models.ridge",
    "RidgeRegressor": "spectredge_trainer.models.ridge",
    "ELMClassifier": "spectredge_trainer.models.elm",
    "ELMRegressor": "spectredge_trainer.models.elm",
    "CommitteeClassifier": "spectredge_trainer.models.committee",
    "CommitteeRegressor": "spectredge_trainer.models.committee",
    "NonextensiveClassifier": "spectredge_trainer.models.nonextensive",
    "NonextensiveRegressor": "spectredge_trainer.models.nonextensive",
    "AttentionClassifier": "spectredge_trainer.models.attention",
    "AttentionRegressor": "spectredge_trainer.models.attention",
    "EachChannel": "spectredge_trainer.models.attention",
    "ChannelFeatures": "spectredge_trainer.simulators.xrf.paper",
    "LinePooling": "spectredge_trainer.simulators.xrf.paper",
    "CountingOutline": "spectredge_trainer.simulators.xrf.guard",
    "XrfGuard": "spectredge_trainer.simulators.xrf.guard",
    "ElementClassifier": "spectredge_trainer.simulators.xrf.elements",
    "PeakSignificance": "spectredge_trainer.simulators.xrf.features",
    "BiasSlope": "spectredge_trainer.transfer.estimators",
    "InstrumentMap": "spectredge_trainer.transfer.estimators",
    "BinnedRoots": "spectredge_trainer.simulators.rbs.estimators",
    "LayerNetwork": "spectredge_trainer.simulators.rbs.estimators",
    "Misfit": "spectredge_trainer.simulators.rbs.estimators",
}


def estimator_class(name: str) -> type:
    """Imported only now, so that torch is loaded only for a model that needs it."""
    kind: type = getattr(import_module(MODULES[name]), name)
    return kind
