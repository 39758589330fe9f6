"""Fit a model's risks to one hospital, and measure the effect on patients that the fit left out."""

import shlex
from dataclasses import replace

import numpy as np

from dsa_core.alarms.bootstrap import summarised
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.search import default_policy
from dsa_core.alarms.utility import best_threshold
from dsa_core.curves import Output, hazard_of, logit_of, risk_of
from dsa_core.models.card import Recalibration
from dsa_core.models.membership import Membership
from dsa_core.models.model import Model
from dsa_core.support.errors import InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import Flags, Floats, Ints
from dsa_core.validation.calibration import calibration
from dsa_core.validation.logistic import regression
from dsa_core.workbench.folds import FOLDS, folds_of
from dsa_core.workbench.review import Review

# With fewer, a risk's slope is too uncertain to correct, and only its level is.
_EVENTS_FOR_A_SLOPE = 100
# Hazards are fitted on evenly spaced steps that have about this many in all.
_MOST_CELLS = 2_000_000
# What a model did on its first test stays was under other risks and another policy.
_OUTDATED = ("test", "base_test", "calibration")


def calibrate(review: Review, name: str = "", progress: Progress = silent) -> Model:
    """A new model whose risks fit these stays, with a policy that is tuned anew on them.

    Each hazard's logit becomes a + b·logit. A vendor's score becomes a risk, by a logistic
    regression on it. `card.recalibration` has a and b, and the metrics `before` and `after`. The
    latter are cross-fitted: each fifth of the patients is judged under the fit on the others.

    Args:
        review: The model and the stays.
        name: The new model's.
        progress: Told what is being done.
    """
    review.cohort.require_labels()
    model, forecast, name = review.model, review.forecast, name or f"{review.model.name}-local"
    if review.other_event:
        raise InputError(
            f"Model {model.name} learned another event, and recalibrating does not change that. "
            "Train or fine-tune a model on this one."
        )
    if (folds := folds_of(review)) is None:
        raise InputError(f"Recalibrating needs at least {FOLDS} patients with an event.")
    progress("Recalibrating", 0)
    cells, fold_by_step = _Cells(review), forecast.timeline.by_step(folds)
    crossed = np.empty(forecast.timeline.steps)
    for fold in range(FOLDS):
        steps = np.flatnonzero(fold_by_step == fold)
        crossed[steps] = _applied(cells.fit(fold_by_step != fold), review, steps)[-1]
        progress("Recalibrating", (fold + 1) / (FOLDS + 1))
    fitted = cells.fit(np.ones(len(crossed), bool))

    progress("Tuning the alarm policy", None)
    output: Output = "hazards" if forecast.output == "hazards" else "risk"
    risk = _applied(fitted, review, np.arange(len(crossed)))
    anew = Forecast(risk, forecast.timeline, forecast.horizon, output=output)
    before, after = (
        summarised(calibration(each, forecast.windows, review.resamples)) if known else None
        for each, known in ((forecast.risk[-1], model.card.gives_risk), (crossed, True))
    )
    earlier = model.card.recalibration or Recalibration(intercept=0, slope=1)
    record = Recalibration(
        intercept=fitted.intercept + fitted.slope * earlier.intercept,
        slope=fitted.slope * earlier.slope,
        model=model.name,
        cohort=review.cohort.name,
        command="\n".join(filter(None, [earlier.command, _command(review, name)])),
        simulated=earlier.simulated or review.cohort.description.simulated,
        stays=forecast.timeline.stays,
        events=forecast.windows.events,
        before=before,
        after=after,
    )
    new = model.with_card(
        recalibration=record,
        output=output,
        cross_validated=None,
        data=tuple(d.model_copy(update=dict.fromkeys(_OUTDATED)) for d in model.card.data),
        utility_threshold=best_threshold(anew) if model.card.task.utility else None,
        membership_key="",
    )
    served = review.patients[review.unseen[review.places]]
    membership = replace(
        Membership.of([review.cohort], model.membership),
        recalibrated=np.union1d(served, model.membership.recalibrated),
    )
    new = replace(new, name=name, membership=membership)
    return replace(new, policy=new.tie(default_policy(anew)))


class _Cells:
    """The rows of the regression: each scored step or, for hazards, each horizon still at risk."""

    def __init__(self, review: Review) -> None:
        forecast = review.forecast
        self.windows, self.is_risk = forecast.windows, review.model.card.gives_risk
        steps = np.flatnonzero(self.windows.scored)
        if forecast.single_score:
            output, self.steps = forecast.risk[0, steps].astype(float), steps
            self.outcome = self.windows.warning[steps] > 0
        else:
            steps = steps[:: 1 + len(steps) * forecast.horizon // _MOST_CELLS]
            ahead, distance = (
                np.arange(1, forecast.horizon + 1)[:, None],
                forecast.timeline.distance[steps],
            )
            at_risk = ahead <= distance
            output, self.outcome = _hazards(forecast, steps)[at_risk], (ahead == distance)[at_risk]
            self.steps = np.broadcast_to(steps, at_risk.shape)[at_risk]
        self.x = output if review.model.scale else logit_of(output)

    def fit(self, steps: Flags) -> Recalibration:
        kept = steps[self.steps]
        x, outcome = self.x[kept], self.outcome[kept]
        if self.windows.events >= _EVENTS_FOR_A_SLOPE or not self.is_risk:
            mean, spread = x.mean(), x.std() or 1
            start = np.array([mean, spread] if self.is_risk else [logit_of(outcome.mean()), 0])
            found = regression(np.array([np.ones_like(x), (x - mean) / spread]), outcome, start)
            # A slope under 0 would turn a model's ranking round. A vendor's may run either way.
            if found is not None and (found[1] > 0 or not self.is_risk):
                slope = found[1] / spread
                return Recalibration(intercept=found[0] - slope * mean, slope=slope)
        terms = np.array([np.ones_like(x), x])
        if not self.is_risk or (level := regression(terms, outcome, [0, 1], free=1)) is None:
            raise InputError(
                "No risk can be fitted: the score does not vary, or parts the steps before an "
                "event from the others without fail. Use a larger cohort."
            )
        return Recalibration(intercept=level[0], slope=1)


def _hazards(forecast: Forecast, steps: Ints) -> Floats:
    return np.nan_to_num(hazard_of(forecast.risk[:, steps]), nan=1)


def _applied(fitted: Recalibration, review: Review, steps: Ints) -> Floats:
    """The risks of those steps, as the recalibrated model would give them."""
    forecast = review.forecast
    if forecast.single_score:
        return fitted.apply(forecast.risk[:, steps], is_share=not review.model.scale)
    risk = np.empty((forecast.horizon, len(steps)), np.float32)
    for part in np.array_split(np.arange(len(steps)), 1 + risk.size // _MOST_CELLS):
        hazards = fitted.apply(_hazards(forecast, steps[part]).astype(np.float32))
        risk[:, part] = risk_of(np.ascontiguousarray(hazards.T))
    return risk


def _command(review: Review, name: str) -> str:
    words = ["dsa", "calibrate", review.model.name, review.cohort.name]
    words += [] if review.split == "unseen" else ["--split", review.split]
    words += [word for text in review.where for word in ("--where", text)]
    return shlex.join([*words, "--out", name])
