"""A `Validation`: all that is measured of one model, under one policy, on some stays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dsa_core.alarms.bootstrap import Draws, counted, summarised
from dsa_core.alarms.counts import Unit
from dsa_core.alarms.policy import Policy
from dsa_core.alarms.ranking import Ranking
from dsa_core.alarms.scoring import Alarms
from dsa_core.support.errors import InputError
from dsa_core.support.parallel import in_order
from dsa_core.timeline import Floats, horizon_in_steps
from dsa_core.validation import thresholds
from dsa_core.validation.calibration import calibration, smooth_curve, undefined
from dsa_core.validation.dates import Dates, Period, by_hour, dates_of, periods_of
from dsa_core.validation.findings import Finding, findings
from dsa_core.validation.parts import Figures, Parts, after_an_event
from dsa_core.workbench.comparing import areas_of, at_equal_workload, comparators
from dsa_core.workbench.review import Review
from dsa_core.workbench.rivals import Against, simplest
from dsa_core.workbench.subgroups import groups_of, large_enough

# Grouped by unasked where the stays have them, beside sex, age and site.
_USUAL_GROUPS = ("unit", "race", "ethnicity")
# The horizons that are reported, as shares of the full one.
_HORIZONS = np.array([1, 2, 4, 6, 9, 12]) / 12
_NET_BENEFIT = ("model", "all", "avoided")


@dataclass(frozen=True, eq=False)
class Validation:
    """Made by `validate`. Each part is computed when it is first asked for.

    Metrics come with `intervals`, all from the same resamples of patients. Those of calibration are
    None for a score that is no risk.
    """

    review: Review
    policy: Policy
    unit: Unit
    by: tuple[str, ...]
    against: Against
    period: Period | None

    @cached_property
    def findings(self) -> list[Finding]:
        """Whether it ranks well, has right risks and beats the bedside rule, and whom it fails."""
        simple = simplest(self.review, self.against)
        rival = at_equal_workload(self.review, self.policy, [simple], self.unit)[1]
        return findings(self.review, self.figures, rival, self.groups, self.recurrences["first"])

    @cached_property
    def figures(self) -> Figures:
        """The policy's counts and rates, the AUROC, both AuPRCs, and calibration."""
        counts = self.review.forecast.counts(self.policy, self._raised)
        return counted(counts, self._draws, self.review.resamples, self.unit)

    @cached_property
    def by_horizon(self) -> list[Figures]:
        """For onsets within some `hours`: the same areas and calibration, of F at that horizon."""
        forecast = self.review.forecast
        horizons = np.unique(
            np.ceil(np.round(_HORIZONS * forecast.horizon, 6)).astype(int)
        ).tolist()
        return [
            {"hours": round(k * forecast.timeline.step_hours, 6)} | summarised(draws)
            for k, draws in zip(horizons, in_order(self._at, horizons), strict=True)
        ]

    @property
    def calibration_curve(self) -> list[dict[str, Any]]:
        """Rows of `predicted`, `observed` and its `interval`, at the full horizon."""
        return self.curve_within(self.review.cohort.task.horizon_hours)

    def curve_within(self, hours: float) -> list[dict[str, Any]]:
        """The calibration curve of the risk within some hours. It is empty if there is none."""
        review, forecast = self.review, self.review.forecast
        horizon = horizon_in_steps(hours, forecast.timeline.step_hours)
        if not self._is_risk(horizon):
            return []
        given = self._output(horizon), forecast.windows, review.resamples, horizon
        return review.remembered(("curve", horizon), lambda: smooth_curve(*given))

    @cached_property
    def thresholds(self) -> list[Figures]:
        """Step by step, at each threshold on the risk at the horizon, or on the score."""
        review = self.review
        return thresholds.by_threshold(self.ranking, review.resamples, review.model.card.gives_risk)

    @property
    def net_benefit(self) -> list[Figures]:
        """The decision curve: of the `model`, of flagging `all` steps, and of flagging none."""
        return [
            {"threshold": row["threshold"], **{name: row[name] for name in _NET_BENEFIT}}
            | {"none": 0.0, "intervals": {name: row["intervals"][name] for name in _NET_BENEFIT}}
            for row in self.thresholds
            if "model" in row
        ]

    @cached_property
    def comparators(self) -> list[dict[str, Any]]:
        """As `dsa.comparators`."""
        return comparators(self.review, self.policy, self.unit, against=self.against)

    @cached_property
    def groups(self) -> list[dict[str, Any]]:
        groups = list(groups_of(self.review, self.by))
        found = in_order(self._parts.of_stays, [stays for *_, stays in groups])
        return [
            {"by": by, "group": group, "figures": figures}
            for (by, group, _), figures in zip(groups, found, strict=True)
        ]

    @cached_property
    def recurrences(self) -> dict[str, Figures | None]:
        """The time up to each stay's `first` event, and the `later` time, in which events recur."""
        later = after_an_event(self.review)
        return {"first": self._parts.of_steps(~later), "later": self._parts.of_steps(later)}

    @cached_property
    def dates(self) -> Dates:
        return dates_of(self.review)

    @cached_property
    def over_time(self) -> dict[str, Any]:
        """`periods` of admission, the workload by `hours` of the day, and a `note` on the dates."""
        review, kind, periods = self.review, None, []
        if self.dates.admitted is not None:
            kind, labels = periods_of(review, self.dates.admitted, self.period)
            periods = [
                {"period": str(each), "figures": self._parts.of_stays((labels == each).to_numpy())}
                for each in sorted(labels.dropna().unique())
            ]
        hours = by_hour(review, self._raised, self.unit)
        return {"by": kind, "periods": periods, "hours": hours, "note": self.dates.note}

    def as_dict(self) -> dict[str, Any]:
        """What `dsa validate --json` prints."""
        review = self.review
        return self.figures | {
            "findings": [each._asdict() for each in self.findings],
            "policy": self.policy.settings(),
            "unit": self.unit.model_dump(),
            "where": review.where,
            "by_horizon": [
                row | {"calibration_curve": self.curve_within(row["hours"])}
                for row in self.by_horizon
            ],
            "calibration_curve": self.calibration_curve,
            "net_benefit": self.net_benefit,
            "thresholds": self.thresholds,
            "comparators": self.comparators[1:],
            "groups": self.groups,
            "recurrences": self.recurrences,
            "over_time": self.over_time,
            "inputs": [each._asdict() for each in review.shifts],
            "notes": review.notes(self.policy),
        }

    @property
    def ranking(self) -> Ranking:
        """Of the risk at the horizon, or of the score."""
        forecast = self.review.forecast
        return self.review.remembered(
            Ranking, lambda: Ranking.of(forecast.risk[-1], forecast.windows)
        )

    @cached_property
    def _raised(self) -> Alarms:
        return self.review.forecast.alarms(self.policy)

    @cached_property
    def _draws(self) -> Draws:
        review, forecast = self.review, self.review.forecast
        rates = review.resamples.rates(forecast.counts(self.policy, self._raised), self.unit)
        return {**rates, **self._at(forecast.horizon), **areas_of(review, forecast, self.policy)}

    @cached_property
    def _parts(self) -> Parts:
        return Parts(self.review, self._raised, self.unit, self.ranking, self._draws)

    def _at(self, horizon: int) -> Draws:
        review, forecast = self.review, self.review.forecast

        def work() -> Draws:
            output, full = self._output(horizon), horizon == forecast.horizon
            ranking = self.ranking if full else Ranking.of(output, forecast.windows, horizon)
            areas = ranking.sweep(review.resamples).areas
            if not self._is_risk(horizon):
                return {**areas, **undefined()}
            return {**areas, **calibration(output, forecast.windows, review.resamples, horizon)}

        return review.remembered(("horizon", horizon), work)

    def _output(self, horizon: int) -> Floats:
        forecast = self.review.forecast
        return forecast.risk[0 if forecast.single_score else horizon - 1]

    def _is_risk(self, horizon: int) -> bool:
        """A single risk is about the full horizon. At a shorter one it can only rank."""
        forecast = self.review.forecast
        if horizon == forecast.horizon:
            return self.review.model.card.gives_risk
        return horizon < forecast.horizon and not forecast.single_score


def validate(
    review: Review,
    policy: Policy | None = None,
    unit: Unit | None = None,
    *,
    by: Sequence[str] = (),
    against: Against | None = None,
    period: Period | None = None,
) -> Validation:
    """Whether a model, or a vendor's score, works on some stays.

    Args:
        review: The model and the stays. `Review.filtered` narrows them.
        policy: With a threshold. By default the model's own.
        unit: The ward whose workload is reported.
        by: Columns of the stays to group by, beside sex, age, site, unit, race and ethnicity.
        against: Comparators of the user's own.
        period: "month", "quarter" or "year". By default the shortest that has enough events.
    """
    review.cohort.require_labels()
    if not review.forecast.windows.events:
        raise InputError("These stays have no event, so there is nothing to validate on.")
    if review.where and not large_enough(review, np.ones(review.cohort.timeline.stays, bool)):
        raise InputError(
            "The stays that pass the filter have too few events, and so small a group stays hidden."
        )
    usual = [name for name in review.columns.names if name.lower() in _USUAL_GROUPS]
    columns = (*usual, *map(review.columns.named, [by] if isinstance(by, str) else by))
    policy, unit = policy or review.model.policy, unit or Unit()
    return Validation(review, policy, unit, columns, against or Against(), period)
