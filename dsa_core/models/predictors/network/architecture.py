"""Embedding, recurrent layers and hazard head."""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, relu, silu

from dsa_core.models.settings import Settings

# cuDNN fails on sequences of more than 65,535 steps.
_STEPS_AT_ONCE = 32_768


class Network(nn.Module):
    """It reads forwards only, so padding at a stay's end changes nothing."""

    def __init__(self, inputs: int, outputs: int, settings: Settings) -> None:
        super().__init__()
        hidden, self.settings = settings.hidden, settings
        self.embedding = nn.Linear(inputs, hidden)
        if settings.cell == "gru":
            self.gru = nn.GRU(hidden, hidden, settings.layers, batch_first=True)
        else:
            self.lstm = nn.LSTM(hidden, hidden, settings.layers, batch_first=True)
            self.readout = nn.Linear(2 * hidden, hidden)
        self.head = nn.Linear(hidden, outputs)
        # One logit that all horizons share, so that each learns from the others' events.
        self.shared = None if settings.plain else nn.Linear(hidden, 1, bias=False)
        if settings.bias_init:
            nn.init.zeros_(self.head.weight)

    def states(self, features: Tensor) -> Tensor:
        """Stays × steps × hidden."""
        embedded = self.embedding(features)
        embedded = self._dropped(embedded if self.settings.plain else relu(embedded))
        if self.settings.cell == "gru":
            return self._dropped(_recur(self.gru, embedded))
        remembered = self._dropped(_recur(self.lstm, embedded))
        return silu(self.readout(torch.cat([remembered, embedded], dim=-1)))

    def logits(self, states: Tensor) -> Tensor:
        return self.head(states) + self.shared(states) if self.shared else self.head(states)

    def forward(self, features: Tensor) -> Tensor:
        """Logits: stays × steps × outputs."""
        return self.logits(self.states(features))

    def inner_matrices(self) -> list[nn.Parameter]:
        """The weights before the head."""
        inner = (part for part in self.children() if part not in (self.head, self.shared))
        return [weight for part in inner for weight in part.parameters() if weight.ndim == 2]

    def finish(self, outputs: int) -> None:
        """Drop the horizons that served only in training, and round weights as they are stored."""
        self.head.out_features = outputs
        self.head.weight = nn.Parameter(self.head.weight.data[:outputs].clone())
        self.head.bias = nn.Parameter(self.head.bias.data[:outputs].clone())
        for weight in self.inner_matrices():
            weight.data = weight.data.half().float()

    def _dropped(self, units: Tensor) -> Tensor:
        """The LSTM loses a unit for a whole stay, so that it cannot recall it from another step."""
        if not (self.training and self.settings.dropout):
            return units
        mask = torch.ones_like(units if self.settings.cell == "gru" else units[:, :1])
        return units * dropout(mask, self.settings.dropout)


def packed(weights: Mapping[str, Tensor]) -> bytes:
    """As a safetensors file, in half precision wherever that loses nothing."""
    return safetensors.torch.save(
        {
            name: weight.half() if weight.half().float().equal(weight) else weight.clone()
            for name, weight in weights.items()
        }
    )


def _recur(layers: nn.RNNBase, inputs: Tensor) -> Tensor:
    outputs, memory = [], None
    for part in inputs.split(_STEPS_AT_ONCE, dim=1):
        output, memory = layers(part, memory)
        outputs.append(output)
    return torch.cat(outputs, dim=1) if len(outputs) > 1 else output
