"""Answer the policy page's requests."""

import streamlit as st

from dsa_core.alarms.counts import WARD_METRICS, Counts, Unit
from dsa_core.alarms.scoring import Alarms
from dsa_core.reporting.metrics import described, ward_basis_in_words
from dsa_core.support.stores import ROOT
from dsa_core.ui.icu.panel import answer_panel, number
from dsa_core.ui.icu.view import View
from dsa_core.ui.live import Message
from dsa_core.ui.workbench.files import download, upload
from dsa_core.ui.workbench.tabs import TABS, Tabs
from dsa_core.workbench.review import Review


def answer(review: Review, view: View, request: Message | None) -> Message:
    asked, policy, raised, reply = answer_panel(review, view, request)
    view.desk = asked.get("desk", view.desk)
    if moment := asked.get("open"):
        view.stay, view.hours, view.edit = moment["stay"], moment["hours"], None
        st.switch_page(ROOT / "pages" / "early_warning.py")
    if view.desk.get("tab") not in TABS:
        view.desk["tab"] = TABS[0]
    tab = view.desk["tab"]
    reply |= {
        "unitProblem": _adopt_unit(view, asked["unit"]) if asked else "",
        "workload": _workload(review, raised, view.unit),
        "tab": tab,
        "content": Tabs(review, view, policy, view.unit, view.desk).answer(tab, asked),
    }
    if not asked:
        windows = review.forecast.windows
        reply["setup"] = {
            "desk": view.desk,
            "unit": {"beds": f"{view.unit.beds}", "occupancy": f"{100 * view.unit.occupancy:g}"},
            "basis": ward_basis_in_words(windows.scored_days, windows.bed_days),
        }
    if wanted := asked.get("download"):
        reply["download"] = wanted | download(review, policy, wanted["ending"])
    if file := asked.get("upload"):
        reply["upload"] = {"at": file["at"]} | upload(review, file["name"], file["text"])
    if not asked.get("dragging"):
        reply["query"] = view.query(tab=tab)
    return reply


def _adopt_unit(view: View, typed: Message) -> str:
    try:
        beds, share = number(typed["beds"], "Beds"), number(typed["occupancy"], "Occupancy", 100)
        view.unit = Unit.model_validate({"beds": beds, "occupancy": round(share, 9)})
    except ValueError:
        return "Give 1 to 10,000 beds, and an occupancy above 0 and up to 100%."
    return ""


def _workload(review: Review, raised: Alarms, unit: Unit) -> list[Message]:
    values = Counts.by_stay(review.forecast.windows, raised).summary(unit)
    if not (labelled := review.cohort.labelled):
        values |= dict.fromkeys(WARD_METRICS[1:])
    shown = described(values, review.cohort.task.horizon_hours, "" if labelled else "no labels")
    return [figure._asdict() for figure in shown if figure.name in WARD_METRICS]
