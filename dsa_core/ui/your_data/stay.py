"""One stay as it was read, beside its rows in the files."""

import numpy as np
import streamlit as st

from dsa_core.data.cohort import Cohort
from dsa_core.data.variables import label_of, variable_named
from dsa_core.support.stores import SCORE
from dsa_core.ui.live import chart
from dsa_core.ui.shell import plain
from dsa_core.ui.stay_chart import events_in_words, stay_figure
from dsa_core.ui.your_data.draft import Draft

_MOST_STAYS, _MOST_SIGNALS = 1000, 5


def show_stay(draft: Draft, cohort: Cohort) -> None:
    timeline, ids = cohort.timeline, cohort.stays["stay_id"]
    with_events = dict.fromkeys(timeline.events.stay.tolist())
    offered = [*(with_events | dict.fromkeys(range(min(len(ids), _MOST_STAYS))))][:_MOST_STAYS]
    numbers = {ids.iloc[number]: number for number in offered}
    wanted = [
        SCORE,
        *(cohort.task.rule.variables if cohort.task.rule else ()),
        *cohort.task.signals,
    ]
    timed = [name for name in cohort.values if not variable_named(name).static]
    usual = [name for name in dict.fromkeys([*wanted, *timed]) if name in cohort.values]

    st.markdown("**One stay as it was read**")
    drawn, listed = st.columns(2, gap="large")
    with drawn:
        with st.container(horizontal=True):
            stay = numbers[st.selectbox("Stay", list(numbers), key="stay as read", width=170)]
            signals = st.multiselect(
                "Signals",
                list(cohort.values),
                usual[:4],
                label_of,
                max_selections=_MOST_SIGNALS,
            )
        one = cohort.select(np.array([stay]))
        chart("stay-as-read", stay_figure(one, signals))
        st.caption(plain(_in_words(one)))
    with listed:
        if rows := draft.rows_of(cohort.stays.iloc[stay]):
            for tab, frame in zip(st.tabs(list(map(plain, rows))), rows.values(), strict=True):
                tab.dataframe(frame.rename_axis("Row"), height=440)


def _in_words(one: Cohort) -> str:
    timeline, admitted = one.timeline, one.stays.get("admitted")
    zero = "" if admitted is None else f"Hour 0 is {admitted.iloc[0]:%Y-%m-%d %H:%M}. "
    ending = "is cut off" if timeline.censored[0] else "ends"
    return f"{zero}The stay {ending} at hour {timeline.hours()[-1]:g}. {events_in_words(one)}"
