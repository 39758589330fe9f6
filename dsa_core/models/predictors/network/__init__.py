"""The dynamic survival network: its architecture, targets, losses and optimisation."""

from dsa_core.models.predictors.network.ensemble import Ensemble

__all__ = ["Ensemble"]
