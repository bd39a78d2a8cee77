"""Preprocessing. Each stage gives its float64 reference and, beside it, its form for the exporter."""

from spectredge_trainer.stages.bands import BandWeights
from spectredge_trainer.stages.counts import Anscombe, Log10
from spectredge_trainer.stages.crop import Crop
from spectredge_trainer.stages.kalman import KalmanFilter, KalmanSmoother
from spectredge_trainer.stages.latent import PLSScores
from spectredge_trainer.stages.savitzky_golay import SavitzkyGolay
from spectredge_trainer.stages.scatter import MSC, SNV, AreaNormaliser

__all__ = [
    "MSC",
    "SNV",
    "Anscombe",
    "AreaNormaliser",
    "BandWeights",
    "Crop",
    "KalmanFilter",
    "KalmanSmoother",
    "Log10",
    "PLSScores",
    "SavitzkyGolay",
]
