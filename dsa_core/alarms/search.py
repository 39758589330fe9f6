"""Search threshold, γ, h_max, form and silencing for the policy that best meets some limits."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.forecast import Forecast
from dsa_core.alarms.limits import Choice, Limits
from dsa_core.alarms.policy import Policy
from dsa_core.support.errors import InputError, checking
from dsa_core.support.parallel import CORES
from dsa_core.support.progress import Progress, silent
from dsa_core.timeline import SAME_TIME_HOURS

GAMMAS = (
    *(0, 0.02, 0.05, 0.08, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5),
    *(0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.5, 3),
)
# In hours for a horizon of 12 h, and stretched to any other.
_H_MAXES = (1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 18, 21, 24, 30, 36, 48)
_SILENCES = (1, 2, 3, 4, 6, 8, 12)
# Each silencing is first tried on the best unsilenced shapes, and on a spread of the others.
_BEST_SHAPES, _EVERY = 4, 83


@dataclass(frozen=True)
class Search:
    policy: Policy
    # Whether it meets the limits. If not, it is the nearest that was found.
    met: bool
    # Every setting that was tried, without a threshold, and the best point of its curve.
    tried: dict[Policy, Choice]

    def map(self) -> list[dict[str, Any]]:
        """Each shape at the chosen silencing, with its own best threshold and how good that is."""
        return [
            shape.settings()
            | {"threshold": choice.threshold, "met": not choice.shortfall, "merit": choice.merit}
            for shape, choice in self.tried.items()
            if shape.silence == self.policy.silence
        ]


def shapes(forecast: Forecast) -> list[Policy]:
    """The fixed horizon, and both forms of each γ and h_max. At γ = 0 the forms are one."""
    return [Policy()] + [
        Policy(gamma=gamma, h_max=h_max, concave=concave)
        for concave in (False, True)
        for gamma in GAMMAS[concave:]
        for h_max in _stretched(_H_MAXES, forecast)
        if not forecast.single_score
    ]


def search(
    forecast: Forecast,
    limits: Limits,
    unit: Unit | None = None,
    silence: float | None = None,
    progress: Progress = silent,
) -> Search:
    """The best policy on these stays. Silencing is searched too, unless it is given.

    Without silencing, the result is the exact optimum over all shapes and thresholds. Silencing
    and shape are searched in turn, and the winner's threshold among all distinct scores.
    """
    if not forecast.windows.events:
        raise InputError("These stays have no event to tune on. Use a larger cohort.")
    with checking("Policy"):
        Policy(silence=silence or 0)
    unit, every = unit or Unit(), shapes(forecast)
    most = limits.most_alarms(forecast.windows, unit)
    tried: dict[Policy, Choice] = {}

    def judge(shape: Policy) -> Choice:
        scoring, steps = forecast.scoring(shape, alone=True), forecast.silence_steps(shape)
        # Silenced curves are slow to find, so they stop where the workload is exceeded.
        floor = scoring.threshold_for(most, steps) if most and steps > 1 else -math.inf
        choice = limits.choose(scoring.warning_curve(steps, floor), forecast.windows, unit)
        return choice._replace(threshold=scoring.rounded(choice.threshold))

    def best(doing: str, among: Sequence[Policy], silences: Sequence[float]) -> list[Policy]:
        settings = [shape.replace(silence=hours) for hours in silences for shape in among]
        new = [setting for setting in dict.fromkeys(settings) if setting not in tried]
        with ThreadPoolExecutor(CORES) as pool:
            for done, choice in enumerate(pool.map(judge, new)):
                tried[new[done]] = choice
                progress(doing, done / len(new))
        return sorted(settings, key=lambda setting: tried[setting].rank())

    ranked = best("Trying each γ and h_max", every, [silence or 0])
    if silence is None and limits.given():
        silences = [0, *_stretched(_SILENCES, forecast)]
        ranked = best("Trying each silencing", ranked[:_BEST_SHAPES] + every[::_EVERY], silences)
        mapped = {0.0}
        while (hours := ranked[0].silence) not in mapped:
            mapped.add(hours)
            ranked = best(f"Trying each γ and h_max, silenced for {hours:g} h", every, [hours])
            ranked = best("Trying each silencing", ranked[:_BEST_SHAPES], silences)
    winner = ranked[0]
    choice = limits.choose(forecast.full_curve(winner), forecast.windows, unit)
    policy = forecast.with_threshold(winner, choice.threshold)
    tried[winner] = choice._replace(threshold=policy.threshold or 0.0)
    return Search(policy, not choice.shortfall, tried)


def _stretched(hours: Sequence[float], forecast: Forecast) -> list[float]:
    """Those that are longer than one step, since the others do nothing or silence everything."""
    step = forecast.timeline.step_hours
    scaled = (round(each * forecast.horizon * step / 12, 4) for each in hours)
    return [each for each in scaled if each > step + SAME_TIME_HOURS]
