"""Embedding, GRU and hazard head."""

from torch import Tensor, nn

from dsa_core.survival.settings import Settings


class Network(nn.Module):
    def __init__(self, inputs: int, outputs: int, settings: Settings) -> None:
        super().__init__()
        hidden = settings.hidden
        self.embedding = nn.Linear(inputs, hidden)
        self.activation = nn.Identity() if settings.plain else nn.ReLU()
        self.gru = nn.GRU(hidden, hidden, settings.layers, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.head = nn.Linear(hidden, outputs)
        # One logit that all horizons share, so that each learns from the others' events.
        self.shared = None if settings.plain else nn.Linear(hidden, 1, bias=False)
        if settings.bias_init:
            nn.init.zeros_(self.head.weight)

    def states(self, features: Tensor) -> Tensor:
        """Stays × steps × hidden. The GRU reads forwards, so padding at the end changes nothing."""
        embedded = self.dropout(self.activation(self.embedding(features)))
        return self.dropout(self.gru(embedded)[0])

    def logits(self, states: Tensor) -> Tensor:
        return self.head(states) + self.shared(states) if self.shared else self.head(states)

    def forward(self, features: Tensor) -> Tensor:
        """Logits: stays × steps × outputs."""
        return self.logits(self.states(features))

    def keep_outputs(self, count: int) -> None:
        """Drop the horizons that served only in training."""
        self.head.out_features = count
        self.head.weight = nn.Parameter(self.head.weight.data[:count].clone())
        self.head.bias = nn.Parameter(self.head.bias.data[:count].clone())
