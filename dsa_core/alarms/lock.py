"""Hold one metric while a policy's shape changes, and let the threshold follow."""

from typing import Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.metrics import Curve
from dsa_core.alarms.policy import Policy
from dsa_core.support.errors import InputError, checking
from dsa_core.support.storage import Frozen

Held = Literal["alarms_per_day", "event_recall", "alarm_precision"]
# A value that was read off one policy must be reached by that policy, whatever rounding did.
_SLACK = 1e-9
# Alarms count as held down to this share of the value.
_NEAR = 0.97


class Lock(Frozen):
    """A metric to hold while the rest of a policy changes.

    Args:
        figure: The metric's name.
        value: Alarms are held at or just under it, and recall and precision at or just over it.
    """

    figure: Held
    value: float = Field(ge=0, le=1e6)

    @model_validator(mode="after")
    def _share(self) -> Self:
        if self.figure != "alarms_per_day" and self.value > 1:
            raise ValueError("a share cannot be above 1, which is 100%")
        return self

    @classmethod
    def parse(cls, text: str) -> Self:
        """
        >>> Lock.parse("event_recall=0.8")
        Lock(figure='event_recall', value=0.8)
        """
        figure, _, value = text.partition("=")
        with checking(f"Hold FIGURE=VALUE, with one of {', '.join(get_args(Held))}"):
            return cls.model_validate({"figure": figure, "value": value})

    @classmethod
    def at(cls, forecast: Forecast, policy: Policy, figure: Held) -> Self:
        """Hold a metric where this policy has it."""
        value = cls(figure=figure, value=0).reading(forecast, policy)
        if value is None:
            raise InputError("That figure is undefined at these settings, so it cannot be held.")
        return cls(figure=figure, value=value)

    def reading(self, forecast: Forecast, policy: Policy) -> float | None:
        """Where the metric stands under a policy."""
        if self.figure == "alarms_per_day":
            return forecast.alarms(policy).per_day
        return getattr(forecast.metrics(policy), self.figure)

    def apply(self, forecast: Forecast, policy: Policy) -> tuple[Policy, bool]:
        """The policy at the threshold that holds the metric, or the nearest, and which it is."""
        if self.figure == "alarms_per_day":
            most = int(self.value * forecast.windows.scored_days * (1 + _SLACK))
            policy = forecast.with_alarms(policy, most)
            # Silencing caps the alarms, and a score with many ties moves them in jumps.
            return policy, bool(forecast.alarms(policy).alarms.sum() + 1 >= _NEAR * most)
        by_recall = self.figure == "event_recall"
        curve = forecast.curve(policy)
        if not curve.events:
            raise InputError("These stays have no event, so that figure cannot be held.")
        if not by_recall:
            curve = self._finer(forecast, policy, curve)
        values = curve.recall if by_recall else curve.precision
        reached = np.flatnonzero(values >= self.value - _SLACK)
        chosen = reached[0 if by_recall else -1] if len(reached) else values.argmax()
        return forecast.with_threshold(policy, curve.thresholds[chosen]), bool(len(reached))

    def _finer(self, forecast: Forecast, policy: Policy, curve: Curve) -> Curve:
        """Precision also moves between the events' top scores. Look only where that can matter."""
        scoring, silence = forecast.scoring(policy), forecast.silence_steps(policy)
        least = self.value - _SLACK
        if not len(reached := np.flatnonzero(curve.precision >= least)):
            return scoring.warning_curve(silence)
        # Without silencing, precision is at most what it would be if the true alarms up to the next
        # top score all came before the false ones. With silencing that is only a guide.
        all_true = len(forecast.windows.steps) if silence == 1 else curve.true_alarms[-1]
        true = np.r_[curve.true_alarms[1:], all_true]
        hopeful = np.flatnonzero(true >= least * (true + curve.alarms - curve.true_alarms))
        floor = np.r_[curve.thresholds[1:], -np.inf][hopeful.max(initial=reached[-1])]
        return scoring.warning_curve(silence, floor, ceiling=curve.thresholds[reached[-1]])
