"""The definitions in docs/method.md, transcribed with no thought for speed and no shared code."""

import math
from dataclasses import dataclass


@dataclass
class Stay:
    hazard: list
    in_event: list
    onset_after_end: int = 0
    censored: bool = False

    def onsets(self):
        flags = self.in_event
        found = [t for t, flag in enumerate(flags) if flag and not (t and flags[t - 1])]
        if self.onset_after_end and not (self.onset_after_end == 1 and flags[-1]):
            found.append(len(flags) - 1 + self.onset_after_end)
        return found

    def scored(self):
        horizon, rows = len(self.hazard[0]), len(self.hazard)
        return [t for t in range(rows - horizon * self.censored) if not self.in_event[t]]

    def warned(self, t):
        """The onset that an alarm at t would catch."""
        following = min((onset for onset in self.onsets() if onset > t), default=math.inf)
        return following if following - t <= len(self.hazard[0]) else None


def q(u, gamma, h_max, concave):
    if u > h_max:
        return 0
    if concave:
        return 1 - q(h_max - u, gamma, h_max, False)
    if gamma == 0:
        return 1 - u / h_max
    return (math.exp(-gamma * u) - math.exp(-gamma * h_max)) / (1 - math.exp(-gamma * h_max))


def weighted_risks(hazard, step, policy):
    risks = [1 - math.prod(1 - value for value in hazard[:k]) for k in range(1, len(hazard) + 1)]
    if policy.gamma is None:
        return [0] * (len(risks) - 1) + risks[-1:]
    shape = policy.gamma, policy.h_max, policy.concave
    return [q(k * step, *shape) * risk for k, risk in enumerate(risks, 1)]


def scores_of(stays, step, policy):
    return [[max(weighted_risks(row, step, policy)) for row in stay.hazard] for stay in stays]


def tally(stays, scores, step, threshold, silence):
    alarms, true_alarms, leads, alarmed = 0, 0, {}, set()
    for number, (stay, score) in enumerate(zip(stays, scores, strict=True)):
        last = None
        for t in stay.scored():
            cleared = last is None or any(last < onset <= t for onset in stay.onsets())
            if score[t] >= threshold and (cleared or (t - last) * step >= silence):
                last, alarms = t, alarms + 1
                alarmed.add(number)
                if (onset := stay.warned(t)) is not None:
                    true_alarms += 1
                    leads.setdefault((number, onset), (onset - t) * step)
    return {"alarms": alarms, "true_alarms": true_alarms, "leads": leads, "alarmed": alarmed}


def event_tops(stays, scores):
    tops = {}
    for number, (stay, score) in enumerate(zip(stays, scores, strict=True)):
        for t in stay.scored():
            if (onset := stay.warned(t)) is not None:
                tops[number, onset] = max(tops.get((number, onset), 0), score[t])
    return tops


def event_auprc(stays, scores, step, silence):
    tops = event_tops(stays, scores)
    area = reached = 0
    for threshold in sorted(tops.values(), reverse=True):
        result = tally(stays, scores, step, threshold, silence)
        recall = max(reached, len(result["leads"]) / len(tops))
        area += (recall - reached) * result["true_alarms"] / result["alarms"]
        reached = recall
    return area if tops else None
