"""Scaled dot-product attention and a BP head, started by an adaptive genetic algorithm. Imports torch."""

from spectredge_trainer.models.attention.each_channel import EachChannel
from spectredge_trainer.models.attention.estimators import AttentionClassifier, AttentionRegressor

__all__ = ["AttentionClassifier", "AttentionRegressor", "EachChannel"]
