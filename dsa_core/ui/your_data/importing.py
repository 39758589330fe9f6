"""Upload files, check how they are read, and import them."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from dsa_core.data.cohort import Cohort
from dsa_core.data.layout import Entry
from dsa_core.data.mapping import Mapping, time_zones
from dsa_core.data.settings import SETTINGS
from dsa_core.data.source import SOURCES
from dsa_core.reporting.imports import import_report
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS, ROOT
from dsa_core.tables.problems import Question
from dsa_core.ui.shell import plain, showing_errors
from dsa_core.ui.uploads import UNSAVED, take_over, uploads, wipe_when_over
from dsa_core.ui.your_data.cohorts import show_counts, show_notes, taken_names
from dsa_core.ui.your_data.controls import bound, free_name, name_box, pick, picked
from dsa_core.ui.your_data.draft import Draft, Event, Reading, on_disk
from dsa_core.ui.your_data.event import awaits_rule, choose_event, show_own_rule
from dsa_core.ui.your_data.matches import show_codes, show_layouts
from dsa_core.ui.your_data.stay import show_stay

_TEMPLATES = ROOT / "data_samples" / "templates"
_STAYS = "stays.csv", "Optional: admission, discharge and what is known of the patient"
_EXAMPLES = {
    "table": [
        ("long.csv", "Measurements, one a row. Names and units are matched for you to confirm"),
        _STAYS,
        ("events.csv", "Optional: your own events. Without it, the task's rule finds them"),
    ],
    "scores": [
        ("scores.csv", "The score, at any times and on any scale"),
        ("events.csv", "The events to judge it on"),
        _STAYS,
    ],
}
_CONTROLS = {each.option: each.label for each in SETTINGS.values()}


def show_import() -> None:
    if (draft := st.session_state.get("draft")) is None:
        st.session_state["draft"] = draft = Draft()
        wipe_when_over(draft.clear)
    left, right = st.columns([1, 2], gap="large")
    with left:
        _files(draft)
        event = choose_event(draft.source_format)
        _settings(draft)
    with right:
        if not draft.files:
            _examples(draft.source_format)
            return
        status = st.container()
        with status:
            reading = _read(draft, event)
            _problems(draft, reading)
            with showing_errors():
                _verdict(None if awaits_rule(event) else reading.cohort)
        with st.container():
            show_own_rule(event, reading.cohort)
        if reading.layouts:
            show_layouts(draft, reading.layouts)
    if reading.cohort and not reading.cohort.description.scaled:
        show_stay(draft, reading.cohort)


def _read(draft: Draft, event: Event) -> Reading:
    bar = st.empty()

    def progress(doing: str, done: float | None) -> None:
        bar.progress(done or 0.0, plain(doing))

    reading = draft.read(event, progress)
    bar.empty()
    return reading


def _uploader(label: str, key: str, **options: Any) -> list[tuple[str, bytes]]:
    """The files that have just arrived. The uploader is then replaced by an empty one."""
    turn = st.session_state.get(f"{key} turn", 0)
    arrived = st.session_state.get(f"{key} {turn}") or []
    st.session_state[f"{key} turn"] = turn = turn + bool(arrived)
    st.file_uploader(label, accept_multiple_files=True, key=f"{key} {turn}", **options)
    return [(file.name, take_over(file)) for file in arrived]


def _files(draft: Draft) -> None:
    bound(
        st.selectbox,
        "What you have",
        draft.source_format,
        partial(setattr, draft, "source_format"),
        "import format",
        options=list(SOURCES),
        format_func=lambda name: SOURCES[name].title,
    )
    if arrived := _uploader("Files", "files"):
        draft.add(arrived)
    st.caption(SOURCES[draft.source_format].help)
    with st.container(horizontal=True, gap="xsmall"):
        for name in draft.files:
            st.button(
                plain(name),
                key=f"remove {name}",
                help="Remove this file.",
                on_click=partial(draft.remove, name),
                icon=":material/close:",
            )
    if not draft.files:
        with st.popover("Templates"):
            st.caption("Simulated patients. Try long.csv or wide.csv, with stays.csv.")
            for file in sorted(_TEMPLATES.glob("*.csv")):
                content = file.read_bytes()
                st.download_button(
                    file.name, content, file.name, on_click="ignore", type="tertiary"
                )


def _examples(source_format: str) -> None:
    st.info("Files stay in this visit only, unseen by other visitors, until you save the cohort.")
    for name, what in _EXAMPLES.get(source_format, []):
        st.caption(f"{what}. From the simulated template {name}:")
        head = (_TEMPLATES / name).read_text(encoding="utf-8").splitlines()[:3]
        st.code("\n".join(head), language=None)


def _setting(draft: Draft, name: str, widget: Any, empty: object = None, **options: Any) -> None:
    """The control of one of the `SETTINGS`, if the format takes it."""
    if draft.takes("mapping" if name in Mapping.model_fields else name):
        _, label, text, choices = SETTINGS[name]
        if choices:
            options |= {"options": list(choices), "format_func": choices.get, "index": None}
        else:
            options["help"] = text
        value, change = draft.said(name) or empty, partial(draft.say, name)
        bound(widget, label, value, change, f"setting {name}", **options)


def _settings(draft: Draft) -> None:
    if not draft.files:
        return
    with st.container(horizontal=True):
        _setting(draft, "source", st.text_input, "", placeholder="optional")
        _setting(
            draft, "timezone", st.selectbox, options=time_zones(), index=None, placeholder="none"
        )
    with st.container(horizontal=True):
        _setting(draft, "date_order", st.selectbox, placeholder="as dates show")
        _setting(draft, "time_unit", st.selectbox, placeholder="as headers say")
    with st.container(horizontal=True):
        _setting(draft, "score_name", st.text_input, "", placeholder="optional")
        _setting(draft, "hold_hours", st.number_input, min_value=0.01, placeholder="the horizon")
    _setting(draft, "event", st.text_input, "", placeholder="if a table has several")
    if draft.takes("mapping"):
        with st.expander(SETTINGS["mapping"].label), showing_errors():
            _earlier_mapping(draft)


def _earlier_mapping(draft: Draft) -> None:
    earlier = None
    for name, content in _uploader("Mapping or code map", "mapping", type=["json", "csv", "xlsx"]):
        with on_disk({name.rpartition("/")[2]: content}) as (path,):
            earlier = Mapping.load(path)
    if saved := COHORTS.own_known():
        cohort = pick("Or that of a saved cohort", saved, "mapping of")
        if st.button("Use its mapping"):
            earlier = Mapping.load(COHORTS.folder_of(cohort))
    if st.button("Undo all corrections", disabled=draft.mapping == Mapping()):
        draft.mapping = earlier = Mapping()
    if earlier:
        draft.mapping = draft.mapping.under(earlier)
        st.rerun()


def _problems(draft: Draft, reading: Reading) -> None:
    options = set()
    for number, problem in enumerate(reading.problems):
        if not isinstance(problem, Question):
            st.error(plain(str(problem)))
            continue
        options.add(problem.option)
        control = "" if problem.codes else f" Answer with **{plain(_CONTROLS[problem.option])}**."
        st.warning(plain(problem.text) + control)
        codes = [Entry(name, "", "", "", name, name, each) for name, each in problem.codes.items()]
        if codes:
            show_codes(draft, codes, f"problem {number}")
    if SETTINGS["force"].option in options or draft.said("force"):
        _setting(draft, "force", st.checkbox, False)


def _verdict(cohort: Cohort | None) -> None:
    """What would be imported, and the button that keeps it."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = name_box("Name", free_name("my-unit", taken_names()), "import name", width=190)
        pressed = st.button("Import", type="primary", disabled=not cohort)
        if cohort:
            report = import_report(cohort)
            with st.popover("All counts"):
                show_counts(report)
    if not cohort:
        return
    if pressed:
        _keep(name, cohort)
    lost = report["values_read"] - report["used"]
    st.markdown(
        f"Stays: **{report['stays']:,}** · Events: **{report['events']:,}** · "
        f"Values used: **{report['used']:,}** · Set aside: **{lost:,}**"
    )
    show_notes(report)


def _keep(name: str, cohort: Cohort) -> None:
    COHORTS.own_folder(name)
    if name in taken_names():
        free = free_name(name, taken_names())
        raise InputError(f"There is already a cohort {name}. Type another Name, such as {free}.")
    uploads()[name + UNSAVED] = replace(cohort, name=name)
    st.session_state["draft"].clear()
    picked().pop("import name", None)
    picked()["own cohort"] = name + UNSAVED
    st.session_state["just imported"] = True
    st.rerun()
