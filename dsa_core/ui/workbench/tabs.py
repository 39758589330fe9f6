"""What each tab of the policy page shows."""

from dataclasses import dataclass
from functools import cached_property

from dsa_core.alarms.counts import Unit
from dsa_core.alarms.limits import Limits
from dsa_core.alarms.policy import Policy
from dsa_core.reporting.metrics import label_of, policy_in_words, unit_in_words
from dsa_core.support.errors import InputError, checking
from dsa_core.support.progress import Progress
from dsa_core.ui.icu.panel import number
from dsa_core.ui.icu.view import View
from dsa_core.ui.live import Message
from dsa_core.ui.style import ACCENT, SECOND
from dsa_core.ui.workbench.case_list import case_list, event_links
from dsa_core.ui.workbench.charts import Map, lead_figure, trade_off_figure, trade_off_traces
from dsa_core.ui.workbench.files import file_name
from dsa_core.workbench import tables
from dsa_core.workbench.comparing import against_pinned, comparators
from dsa_core.workbench.decision_record import decision_record
from dsa_core.workbench.review import Review
from dsa_core.workbench.subgroups import subgroups
from dsa_core.workbench.tuning import Tuner, Tuning

TABS = ("tradeOff", "tune", "pin", "comparators", "lead", "groups", "cases", "record")
# These follow a drag. The others resample or list patients, and wait for its end.
_LIVE = ("tradeOff", "tune", "lead")
_PERCENT = ("min_precision", "min_recall")


@dataclass(frozen=True)
class Tabs:
    review: Review
    view: View
    # As they stand now. Work in the background must not read them from the view, which changes.
    policy: Policy
    unit: Unit
    desk: Message

    @cached_property
    def pinned(self) -> Policy | None:
        settings = self.desk.get("pinned")
        return Policy(**settings) if settings else None

    def answer(self, tab: str, asked: Message) -> Message | None:
        """A tab's `result`, `problem` or `working`, as a job gives them."""
        if not self.review.cohort.labelled:
            return {"problem": self.review.cohort.why_unlabelled()}
        if tab == "tune":
            return self._tune(asked.get("drawnSearch"))
        if tab in _LIVE:
            return {"result": self._trade_off() if tab == "tradeOff" else self._lead()}
        if asked.get("dragging"):
            return None
        search = self._search() if tab == "record" else {}
        if "working" in search:
            return search
        tuning, cases = search.get("result"), self.desk.get("cases", {})
        key = self.review.token, self.policy, self.unit, self.pinned, tuning, cases
        return self.view.jobs[tab].run(key, lambda progress: self._slow(tab, tuning, progress))

    def _slow(self, tab: str, tuning: Tuning | None, progress: Progress) -> Message:
        review, policy, unit = self.review, self.policy, self.unit
        if tab == "pin":
            return self._pin()
        if tab == "comparators":
            return tables.comparators_table(comparators(review, policy, unit, progress))._asdict()
        if tab == "groups":
            return tables.subgroups_table(subgroups(review, policy, unit))._asdict()
        if tab == "cases":
            return case_list(review, policy, self.desk.get("cases", {}))
        html = decision_record(
            review, policy, unit, tuning=tuning, pinned=self.pinned, progress=progress
        )
        return {"name": file_name(review, "decision-record.html"), "text": html}

    def _trade_off(self) -> Message:
        forecast, unit, pinned = self.review.forecast, self.unit, self.pinned
        behind = self.view.remember(
            "pinned",
            (self.review.token, pinned, unit),
            lambda: trade_off_traces(forecast, pinned, unit, SECOND) if pinned else [],
        )
        return trade_off_figure(trade_off_traces(forecast, self.policy, unit, ACCENT), behind)

    def _lead(self) -> Message:
        return lead_figure(self.review.forecast, self.policy, self.pinned)

    def _pin(self) -> Message:
        if not self.pinned:
            return {}
        result = against_pinned(self.review, self.policy, self.pinned, self.unit)
        return {
            "words": f"Pinned: {policy_in_words(self.pinned)}.",
            "table": tables.pinned_table(result)._asdict(),
            "gained": event_links(result["gained"]),
            "lost": event_links(result["lost"]),
        }

    def _search(self) -> Message:
        """The search that the button last asked for, with the unit of that moment."""
        if not (wanted := self.desk.get("search")):
            return {}
        review = self.review

        def work(progress: Progress) -> Tuning:
            limits = _limits(wanted["limits"])
            tuner = self.view.remember(
                "tuner",
                review.token,
                lambda: Tuner(review.model, review.whole, review.device, review),
            )
            return tuner.tune(limits, self.unit, wanted["silence"], progress)

        search = self.view.jobs["search"].run(wanted, work)
        self.view.tuning = search.get("result", self.view.tuning)
        return search

    def _tune(self, drawn: int | None) -> Message:
        search = self._search()
        if not (tuning := search.get("result")):
            return search or {"result": {}}
        chart, asked_at = (
            self.view.remember("map", tuning, lambda: Map(tuning)),
            self.desk["search"]["at"],
        )
        result = {"at": asked_at, "marks": chart.marks(self.policy)}
        if drawn == asked_at:
            return {"result": result}
        tried = len(tuning.search.tried)
        stays, silence = "validation" if tuning.test else "tuned", tuning.policy.silence
        return {
            "result": result
            | {
                "policy": tuning.policy.settings(),
                "met": tuning.search.met,
                "verdict": tuning.verdict(),
                "words": f"Best of {tried:,} settings: {policy_in_words(tuning.policy)}.",
                "basis": tuning.basis,
                "table": tables.tuning_table(tuning)
                ._replace(notes=[f"For {unit_in_words(tuning.unit)}. {tables.INTERVALS}"])
                ._asdict(),
                "map": chart.drawing(),
                "mapTitle": f"{label_of(tuning.limits.objective)} on the {stays} stays"
                + f", silenced for {silence:g} h" * bool(silence),
            }
        }


def _limits(typed: dict[str, Message]) -> Limits:
    """By limit: the `label` of its box and the `text` in it."""
    given = {}
    for name, box in typed.items():
        if box["text"].strip():
            given[name] = number(box["text"], box["label"], 100 if name in _PERCENT else 1)
            if not 0 < given[name] <= (1 if name in _PERCENT else 1e9):
                span = " and at most 100" * (name in _PERCENT)
                raise InputError(f"{box['label']}: give a number above 0{span}.")
    with checking("Limits"):
        return Limits(**given)
