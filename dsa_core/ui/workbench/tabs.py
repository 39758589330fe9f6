"""What each tab of the policy page shows."""

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.policy import Policy
from dsa_core.reporting import evidence
from dsa_core.reporting.metrics import label_of, policy_in_words, unit_in_words
from dsa_core.support.progress import Progress
from dsa_core.ui.icu.filtering import against_of
from dsa_core.ui.icu.messages import Outcome, Search
from dsa_core.ui.icu.typed import limits_of, unit_of
from dsa_core.ui.icu.visit import Visit
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, SECOND
from dsa_core.ui.workbench.case_list import case_list, event_links
from dsa_core.ui.workbench.charts import (
    Map,
    lead_figure,
    rule_trace,
    trade_off_figure,
    trade_off_traces,
)
from dsa_core.ui.workbench.files import file_name
from dsa_core.workbench import tables
from dsa_core.workbench.comparing import against_pinned, comparators
from dsa_core.workbench.decision_record import decision_record
from dsa_core.workbench.rivals import bedside
from dsa_core.workbench.subgroups import subgroups
from dsa_core.workbench.tuning import tune_policy

TABS = ("tradeOff", "tune", "pin", "comparators", "lead", "groups", "cases", "record")
# In steps.
_LARGE = 1_000_000


class Tabs:
    def __init__(self, visit: Visit, unit: Unit) -> None:
        self.visit, self.review, self.policy, self.unit = visit, visit.review, visit.policy, unit
        self.state = visit.state
        self.pinned = Policy.model_validate(self.state.pinned) if self.state.pinned else None

    def answer(self, drawn_search: float | None) -> Outcome | None:
        """The open tab. Those that resample or list patients wait for the end of a drag."""
        review, tab = self.review, self.state.tab
        if not review.cohort.labelled:
            return {"problem": review.cohort.why_unlabelled()}
        if tab == "tradeOff":
            return {"result": self._trade_off()}
        if tab == "lead":
            return {"result": lead_figure(review.forecast, self.policy, self.pinned)}
        if tab == "tune":
            return (
                self._tune(self.state.search, drawn_search) if self.state.search else {"result": {}}
            )
        if self.visit.dragging:
            return None
        chosen = self.state.cases, self.state.rules, self.state.rivals
        key = self.policy, self.policy.origin, self.unit, self.pinned, chosen
        return self.visit.jobs[tab].run(key, self._slow)

    def _slow(self, progress: Progress) -> Message:
        review, policy, unit, tab = self.review, self.policy, self.unit, self.state.tab
        if tab == "pin":
            return self._pin(self.pinned) if self.pinned else {}
        if tab == "groups":
            return tables.subgroups_table(subgroups(review, policy, unit))._asdict()
        if tab == "cases":
            return case_list(review, policy, self.state.cases)
        against = against_of(self.state)
        if tab == "comparators":
            rows = comparators(review, policy, unit, progress, against)
            return tables.comparators_table(rows)._asdict()
        html = decision_record(
            review, policy, unit, pinned=self.pinned, against=against, progress=progress
        )
        return {"name": file_name(review, "decision-record.html"), "text": html}

    def _trade_off(self) -> Message:
        forecast, unit, pinned = self.review.forecast, self.unit, self.pinned
        behind = self.visit.jobs["pinned"].run(
            (pinned, unit),
            lambda _: trade_off_traces(forecast, pinned, unit, SECOND) if pinned else [],
            patience=None,
        )
        own = trade_off_traces(forecast, self.policy, unit, ACCENT)
        return trade_off_figure(own, behind["result"], self._rule())

    def _rule(self) -> Message | None:
        """The bedside rule's line. On a large cohort it is away while the silencing is dragged."""
        rule, job = bedside(self.review).forecast, self.visit.jobs["rule"]
        key, slow = (self.policy.silence, self.unit), self.review.cohort.timeline.steps > _LARGE
        if not rule or (slow and self.visit.dragging and not job.holds(key)):
            return None
        return job.run(key, lambda _: rule_trace(rule, self.policy, self.unit), None)["result"]

    def _pin(self, pinned: Policy) -> Message:
        result = against_pinned(self.review, self.policy, pinned, self.unit)
        return {
            "words": f"Pinned: {policy_in_words(pinned)}.",
            "table": tables.pinned_table(result)._asdict(),
            "gained": event_links(result["gained"]),
            "lost": event_links(result["lost"]),
        }

    def _tune(self, wanted: Search, drawn: float | None) -> Outcome:
        def work(progress: Progress) -> Map:
            review, unit = self.review, unit_of(wanted.beds, wanted.occupancy)
            return Map(
                tune_policy(
                    review.model,
                    review.whole,
                    limits_of(wanted.limits),
                    unit,
                    silence=wanted.silence,
                    where=review.where,
                    device=review.device,
                    progress=progress,
                    known=review,
                )
            )

        outcome = self.visit.jobs["search"].run(wanted, work)
        if not (chart := outcome.get("result")):
            return outcome
        tuning, origin = chart.tuning, chart.tuning.origin
        outdated = evidence.outdated(origin, self.unit)
        result = {
            "at": wanted.at,
            "marks": chart.marks(self.policy),
            "met": origin.met and not outdated,
            "verdict": evidence.verdict(origin),
        }
        if outdated:
            result["verdict"] = (
                f"This search was for {unit_in_words(origin.unit)}, so its limit on alarms per "
                "shift says nothing of the unit above. Search again."
            )
        if drawn == wanted.at:
            return {"result": result}
        title = f"{label_of(origin.limits.objective)} on the searched stays"
        silence, tried = tuning.policy.silence, len(tuning.search.tried)
        notes = [f"For {unit_in_words(origin.unit)}. {tables.INTERVALS}"]
        result |= {
            "policy": tuning.policy.model_dump(mode="json"),
            "words": f"Best of {tried:,} settings: {policy_in_words(tuning.policy)}.",
            "leaner": tuning.leaner and tuning.leaner.policy.model_dump(mode="json"),
            "leanerWords": tables.leaner_in_words(tuning),
            "basis": evidence.basis(origin),
            "table": tables.tuning_table(tuning)._replace(notes=notes)._asdict(),
            "map": chart.drawing(),
            "mapTitle": f"{title}, silenced for {silence:g} h" if silence else title,
        }
        return {"result": result}
