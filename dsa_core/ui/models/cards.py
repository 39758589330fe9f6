"""Each model's card."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from pandas.io.formats.style import Styler

from dsa_core.alarms.policy import Policy
from dsa_core.models.card import Card, Data
from dsa_core.models.predictor import PREDICTORS
from dsa_core.reporting.cards import (
    comparisons_in_words,
    interval_in_words,
    method_in_words,
    recalibration_table,
)
from dsa_core.reporting.metrics import described, label_of, policy_in_words, shown
from dsa_core.support.numerals import DASH
from dsa_core.support.stores import MODELS
from dsa_core.ui.models import charts
from dsa_core.ui.shell import plain

SIMULATED = "Simulated patients: these figures say nothing about real ones."
_HEADLINES = (
    "event_auprc",
    "step_auprc",
    "event_recall",
    "alarm_precision",
    "mean_lead_hours",
    "alarms_per_day",
    "utility",
)


def show_cards() -> None:
    known = MODELS.known()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Model", list(known), width=320)
        if (compared := st.popover("Compare all models", on_change="rerun")).open:
            compared.dataframe(overview(), hide_index=True, width=960, height="content")
    if name:
        _show_card(Card.of(known[name]))


def overview() -> Styler:
    """Numbers stay numbers, so that a click on a header sorts them as such."""
    rows: list[dict[str, object]] = []
    cards = MODELS.described(Card.of)
    for name in MODELS.known():
        if not (card := cards.get(name)):
            rows.append({"Model": name, "Test stays of": "its card cannot be read"})
        for data in card.data if card else ():
            values = {label_of(metric): (data.test or {}).get(metric) for metric in _HEADLINES[:4]}
            rows.append({"Model": name, "Test stays of": data.source} | values)
    formats: dict[Any, Any] = {label_of(name): partial(shown, name) for name in _HEADLINES[:4]}
    return pd.DataFrame(rows).style.format(formats, na_rep=DASH)


def _show_card(card: Card) -> None:
    task = card.task
    step = "every hour" if task.step_hours == 1 else f"every {60 * task.step_hours:.0f} minutes"
    if card.simulated:
        st.info(SIMULATED)
    st.markdown(
        plain(
            f"Predicts {task.event} within {task.horizon_hours:g} h, "
            f"{step}. "
            f"{task.definition} {method_in_words(card)}"
        )
    )
    if card.recalibration:
        table = recalibration_table(card.recalibration)
        st.dataframe(pd.DataFrame(table.lines(", "), columns=table.header), hide_index=True)
        st.caption(plain(" ".join([f"{table.title}.", *table.notes])))
    elif card.data:
        _show_test(card, card.data[_chosen_source(card)])
    details = st.expander("Data, inputs, and the commands that rebuild it", on_change="rerun")
    if not details.open:
        return
    with details:
        counts = [
            {
                "Source": data.source,
                "Split": split,
                "Stays": stays,
                "Counted events": data.events[split],
            }
            for data in card.data
            for split, stays in data.stays.items()
        ]
        st.dataframe(pd.DataFrame(counts), hide_index=True)
        st.caption(
            plain(
                f"{card.split} Trained on the {card.trained_on}. "
                f"Inputs: {', '.join(card.variables)}."
            )
        )
        st.code(card.commands, language=None, wrap_lines=True)


def _chosen_source(card: Card) -> int:
    sources = [plain(data.source) for data in card.data]
    if len(sources) == 1:
        return 0
    return st.radio(
        "Test stays of", range(len(sources)), format_func=sources.__getitem__, horizontal=True
    )


def _show_test(card: Card, data: Data) -> None:
    if not data.test:
        st.caption("This cohort has no test stays.")
        return
    metrics = {each.name: each for each in described(data.test, card.task.horizon_hours)}
    with st.container(horizontal=True, key="tiles"):
        for name in filter(metrics.__contains__, _HEADLINES):
            with st.container(border=True, gap=None):
                meaning = f"{metrics[name].meaning} Here: {metrics[name].detail}."
                st.metric(metrics[name].label, metrics[name].value, help=plain(meaning))
                st.caption(plain(interval_in_words(name, data.test) or metrics[name].detail))
    policy = policy_in_words(Policy(**data.test["policy"]))
    basis = (
        f"{data.test['stays']:,} test stays of {data.source} with {data.test['events']:,} events, "
        f"under the model's own policy: {policy}."
    )
    if data.calibration:
        predicted, observed = data.calibration.predicted[-1], data.calibration.observed[-1]
        basis += f" The mean risk is {predicted / observed:.2f} times the observed rate."
    st.caption(plain(" ".join([basis, *comparisons_in_words(card, data)])))

    left, middle, right = st.columns(3, gap="medium")
    if data.calibration:
        with left:
            charts.draw("Calibration by horizon", charts.calibration_by_horizon(data.calibration))
        with middle:
            charts.draw(
                f"Calibration at {card.task.horizon_hours:g} h, by risk",
                charts.calibration_by_risk(data.calibration),
            )
    else:
        left.caption(
            "There is no calibration without test events, or for a score that is no probability."
        )
    with right:
        unit = PREDICTORS.named(card.settings.predictor).loss_axis
        charts.draw("Validation loss", charts.validation_loss(card.validation_loss, *unit))
