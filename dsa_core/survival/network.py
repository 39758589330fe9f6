"""Embedding, GRU and hazard head."""

import torch
from torch import Tensor, nn

from dsa_core.survival.settings import Settings


class Network(nn.Module):
    def __init__(self, inputs: int, horizon: int, settings: Settings) -> None:
        super().__init__()
        hidden = settings.hidden
        self.embedding = nn.Linear(inputs, hidden)
        self.gru = nn.GRU(hidden, hidden, settings.layers, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(hidden, horizon)
        # One logit that all horizons share, so that each learns from the others' events.
        self.shared = nn.Linear(hidden, 1, bias=False)
        nn.init.zeros_(self.head.weight)

    def states(self, features: Tensor) -> Tensor:
        """Stays × steps × hidden. The GRU reads forwards, so padding at the end changes nothing."""
        embedded = self.dropout(torch.relu(self.embedding(features)))
        return self.dropout(self.gru(embedded)[0])

    def logits(self, states: Tensor) -> Tensor:
        return self.head(states) + self.shared(states)

    def forward(self, features: Tensor) -> Tensor:
        """Hazard logits: stays × steps × horizons."""
        return self.logits(self.states(features))
