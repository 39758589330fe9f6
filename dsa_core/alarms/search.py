"""Search threshold, γ, h_max, form and silencing for the policy that best meets some limits."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.limits import Choice, Limits
from dsa_core.alarms.metrics import Curve
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.scoring import Scoring
from dsa_core.support.errors import InputError, checking
from dsa_core.support.parallel import CORES
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import SAME_TIME_HOURS, Floats

GAMMAS = (
    *(0, 0.02, 0.05, 0.08, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5),
    *(0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3),
)
# In hours for a horizon of 12 h, and stretched to any other.
_H_MAXES = (1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 21, 24, 30, 36, 48)
_SILENCES = (1, 2, 3, 4, 6, 8, 12)
_COARSE_GAMMAS, _COARSE_H_MAXES = (0, 0.05, 0.1, 0.2, 0.5, 1, 2), (6, 12, 24, 48)
# Each silencing is first tried on the best unsilenced shapes, and on a spread of the others.
_BEST_SHAPES, _EVERY = 4, 83
NEARLY = 0.95


@dataclass(frozen=True)
class Search:
    policy: Policy
    # Whether it meets the limits. If not, it is the nearest that was found.
    met: bool
    # Every setting that was tried, without a threshold, and the best point of its curve.
    tried: dict[Policy, Choice]
    # Where the aim is to catch most: the policy within the limits that has the fewest alarms of
    # those that catch `NEARLY` as many events, if that is another one.
    leaner: Policy | None = None

    def map(self) -> list[dict[str, Any]]:
        """Each shape at the chosen silencing, with its own best threshold and how good that is."""
        return [
            shape.settings()
            | {"threshold": choice.threshold, "met": not choice.shortfall, "merit": choice.merit}
            for shape, choice in self.tried.items()
            if shape.silence == self.policy.silence
        ]


def shapes(
    forecast: Forecast, gammas: Sequence[float] = GAMMAS, h_maxes: Sequence[float] = _H_MAXES
) -> list[Policy]:
    """The fixed horizon, and both forms of each γ and h_max. At γ = 0 the forms are one."""
    return [Policy()] + [
        Policy(gamma=gamma, h_max=h_max, concave=concave)
        for concave in (False, True)
        for gamma in gammas[concave:]
        for h_max in _stretched(h_maxes, forecast)
        if not forecast.single_score
    ]


def search(
    forecast: Forecast,
    limits: Limits,
    unit: Unit | None = None,
    silence: float | None = None,
    progress: Progress = silent,
) -> Search:
    """The best policy on these stays.

    Without silencing, the result is the exact optimum over all shapes and thresholds. Silencing
    and shape are searched in turn, and the winner's threshold among all distinct scores.

    Args:
        forecast: Of validation stays, since the search flatters the stays that it reads.
        limits: With none, it maximises Alarm/Event AuPRC, and the threshold F1.
        unit: The ward that a limit on alarms per shift is about.
        silence: Hours of silencing to keep. By default that is searched too.
        progress: Told what is being done.
    """
    with checking("Policy"):
        Policy(silence=silence or 0)
    trials, every = _Trials(forecast, limits, unit or Unit(), progress), shapes(forecast)
    ranked = trials.rank("Trying each γ and h_max", every, [silence or 0])
    if silence is None and limits.given():
        silences = [0, *_stretched(_SILENCES, forecast)]
        some = ranked[:_BEST_SHAPES] + every[::_EVERY]
        ranked, mapped = trials.rank("Trying each silencing", some, silences), {0.0}
        while (hours := ranked[0].silence) not in mapped:
            mapped.add(hours)
            doing = f"Trying each γ and h_max, silenced for {hours:g} h"
            ranked = trials.rank(doing, every, [hours])
            ranked = trials.rank("Trying each silencing", ranked[:_BEST_SHAPES], silences)
    return trials.conclude(ranked[0])


def default_policy(forecast: Forecast, silences: Sequence[float] = (0,)) -> Policy:
    """A new model's own policy: the same search without limits, on a coarse grid of shapes."""
    trials = _Trials(forecast, Limits(), Unit(), silent)
    coarse = shapes(forecast, _COARSE_GAMMAS, _COARSE_H_MAXES)
    return trials.conclude(trials.rank("", coarse, silences)[0]).policy


class _Trials:
    """The settings that have been tried on one forecast."""

    def __init__(self, forecast: Forecast, limits: Limits, unit: Unit, progress: Progress) -> None:
        if not forecast.windows.events:
            raise InputError("These stays have no event to tune on. Use a larger cohort.")
        self.forecast, self.limits, self.unit, self.progress = forecast, limits, unit, progress
        self.most_alarms = limits.most_alarms(forecast.windows, unit)
        self.tried: dict[Policy, Choice] = {}
        # By setting: the recall, alarms and threshold of points `NEARLY` as good as its best.
        self.near: dict[Policy, Floats] = {}

    def rank(self, doing: str, among: Sequence[Policy], silences: Sequence[float]) -> list[Policy]:
        """Each of those shapes with each silencing, the best first."""
        settings = [shape.replace(silence=hours) for hours in silences for shape in among]
        new = [setting for setting in dict.fromkeys(settings) if setting not in self.tried]
        with ThreadPoolExecutor(CORES) as pool:
            for done, choice in enumerate(pool.map(self._judge, new)):
                self.tried[new[done]] = choice
                self.progress(doing, done / len(new))
        return sorted(settings, key=lambda setting: self.tried[setting].rank())

    def conclude(self, winner: Policy) -> Search:
        scoring = self.forecast.scoring(winner)
        choice = self._choose(winner, scoring, self.forecast.full_curve(winner))
        self.tried[winner] = choice
        policy = winner.replace(threshold=choice.threshold)
        return Search(policy, not choice.shortfall, self.tried, self._leaner(choice))

    def _leaner(self, best: Choice) -> Policy | None:
        leanest: tuple[float, float] = best.alarms, -best.merit
        found = None
        for setting in self.tried:
            points = self.near.get(setting, np.empty((0, 3)))
            for recall, alarms, threshold in points[points[:, 0] >= NEARLY * best.merit].tolist():
                if (alarms, -recall) < leanest:
                    leanest, found = (alarms, -recall), (setting, threshold)
        return found and self.forecast.with_threshold(*found)

    def _judge(self, shape: Policy) -> Choice:
        scoring, steps = (
            self.forecast.scoring(shape, alone=True),
            self.forecast.silence_steps(shape),
        )
        # Silenced curves are slow to find, so they stop where the workload is exceeded.
        most = self.most_alarms
        floor = scoring.threshold_for(most, steps) if most and steps > 1 else -math.inf
        return self._choose(shape, scoring, scoring.warning_curve(steps, floor))

    def _choose(self, shape: Policy, scoring: Scoring, curve: Curve) -> Choice:
        choice = self.limits.choose(curve, self.forecast.windows, self.unit)
        if not self.limits.given():
            steps = self.forecast.silence_steps(shape)
            area = (curve if steps == 1 else scoring.event_curve(steps)).auprc
            choice = choice._replace(merit=area or 0.0)
        elif self.limits.objective == "event_recall" and not choice.shortfall:
            met = self.limits.shortfalls(curve, self.forecast.windows, self.unit) == 0
            near = np.flatnonzero(met & (curve.recall >= NEARLY * choice.merit))
            near = near[np.unique(curve.caught[near], return_index=True)[1]]
            points = curve.recall[near], curve.alarms[near], curve.thresholds[near]
            self.near[shape] = np.transpose(points)
        return choice._replace(threshold=scoring.rounded(choice.threshold))


def _stretched(hours: Sequence[float], forecast: Forecast) -> list[float]:
    """Those that are longer than one step, since the others do nothing or silence everything."""
    step = forecast.timeline.step_hours
    scaled = (round(each * forecast.horizon * step / 12, 4) for each in hours)
    return [each for each in scaled if each > step + SAME_TIME_HOURS]
