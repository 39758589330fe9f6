"""Hold one figure while a policy's shape changes, and let the threshold follow."""

from typing import Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.policy import Policy
from dsa_core.errors import InputError, checking
from dsa_core.storage import Record

Held = Literal["alarms_per_day", "event_recall", "alarm_precision"]
# A value that was read off one policy must be reached by that policy, whatever rounding did.
_SLACK = 1e-9


class Lock(Record):
    """Alarms are held at or just under `value`. Recall and precision are held at or just over."""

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
        """Hold a figure where this policy has it."""
        if figure == "alarms_per_day":
            value = forecast.alarms(policy).per_day
        else:
            value = getattr(forecast.metrics(policy), figure)
        if value is None:
            raise InputError("That figure is undefined at these settings, so it cannot be held.")
        return cls(figure=figure, value=value)

    def apply(self, forecast: Forecast, policy: Policy) -> tuple[Policy, bool]:
        """The policy with the threshold that holds the figure, or else the nearest, and which."""
        if self.figure == "alarms_per_day":
            most = int(self.value * forecast.windows.scored_days * (1 + _SLACK))
            return forecast.with_alarms(policy, most), True
        by_recall = self.figure == "event_recall"
        curve = forecast.curve(policy)
        if not curve.events:
            raise InputError("These stays have no event, so that figure cannot be held.")
        if not by_recall:
            # Precision also moves between the events' top scores. With silencing that finer curve
            # is slow, so it ends at the first top score past the last that is precise enough.
            steps, floor = forecast.silence_steps(policy), -np.inf
            past = np.flatnonzero(curve.precision >= self.value - _SLACK) + 1
            if steps > 1 and len(past) and past[-1] < len(curve.thresholds):
                floor = curve.thresholds[past[-1]]
            curve = forecast.scoring(policy).warning_curve(steps, floor)
        values = curve.recall if by_recall else curve.precision
        reached = np.flatnonzero(values >= self.value - _SLACK)
        chosen = reached[0 if by_recall else -1] if len(reached) else values.argmax()
        return forecast.with_threshold(policy, curve.thresholds[chosen]), bool(len(reached))
