"""Upload files, confirm what their names mean, and import them."""

import hashlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dsa_core.data.cohort import Cohort
from dsa_core.data.importing import import_cohort, open_source
from dsa_core.data.mapping import IGNORE, Mapping
from dsa_core.data.source import SOURCES
from dsa_core.data.sources.table.roles import ROLES
from dsa_core.data.tasks import known_tasks
from dsa_core.data.variables import VARIABLES, label_of
from dsa_core.support.errors import InputError, checking
from dsa_core.support.stores import COHORTS, ROOT, SCORE
from dsa_core.tables import column_key
from dsa_core.ui.shell import showing_errors
from dsa_core.ui.uploads import UNSAVED, uploads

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


def show_import() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        source_format = st.selectbox(
            "What you have",
            list(SOURCES),
            list(SOURCES).index("table"),
            lambda name: SOURCES[name].title,
        )
        tasks = known_tasks()
        files = st.file_uploader(
            "Files", accept_multiple_files=True, key=f"files-{st.session_state.get('imports', 0)}"
        )
        st.caption(SOURCES[source_format].help)
        _templates()
        with st.container(horizontal=True):
            task = st.selectbox(
                "Event",
                [name for name, each in tasks.items() if each.only_format in (None, source_format)],
                accept_new_options=True,
                help="A built-in task or, with an events table, a name that you type.",
            )
            usual = tasks.get(task, tasks["circulatory"])
            minutes = st.number_input("Step, min", 1, 1440, round(60 * usual.step_hours))
            horizon = st.number_input("Horizon, h", 0.25, 720.0, float(usual.horizon_hours), 1.0)
        name = st.text_input("Name", "my-unit").strip()
    with right, showing_errors():
        if not files:
            st.info(
                "Files stay in this visit only, unseen by other visitors, until you save the "
                "cohort."
            )
            _examples(source_format)
            return
        mapped = "mapping" in SOURCES[source_format].takes
        mapping = _confirmed_mapping(source_format, files) if mapped else Mapping()
        if st.button("Import", type="primary"):
            COHORTS.own_folder(name)
            with st.spinner("Importing", show_time=True), _on_disk(files) as paths:
                cohort = import_cohort(
                    source_format,
                    paths,
                    task,
                    step_hours=minutes / 60,
                    horizon_hours=horizon,
                    mapping=mapping,
                )
            _keep(name, cohort)


def _templates() -> None:
    with st.popover("Templates"):
        st.caption("Simulated patients. Upload long.csv or wide.csv with stays.csv to try it out.")
        for file in sorted(_TEMPLATES.glob("*.csv")):
            st.download_button(
                file.name,
                file.read_bytes(),
                file.name,
                "text/csv",
                on_click="ignore",
                type="tertiary",
            )


def _examples(source_format: str) -> None:
    for name, what in _EXAMPLES.get(source_format, []):
        st.caption(f"{what}. From the simulated template {name}:")
        head = (_TEMPLATES / name).read_text(encoding="utf-8").splitlines()[:3]
        st.code("\n".join(head), language=None)


@contextmanager
def _on_disk(files: Sequence[UploadedFile]) -> Iterator[list[Path]]:
    """The uploads as files, in a private folder that is gone again when the block ends."""
    names = [Path(file.name).name for file in files]
    if len(set(names)) < len(names):
        raise InputError("Two of the files have the same name. Rename or remove one.")
    with tempfile.TemporaryDirectory() as folder:
        for name, file in zip(names, files, strict=True):
            Path(folder, name).write_bytes(file.getvalue())
        try:
            yield [Path(folder, name) for name in names]
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from error


def _confirmed_mapping(source_format: str, files: Sequence[UploadedFile]) -> Mapping:
    with st.expander("Dates, time zone, and an earlier mapping"):
        with st.container(horizontal=True):
            said = {
                "date_order": st.selectbox(
                    "01/02/2024 is",
                    ["dmy", "mdy"],
                    None,
                    {"dmy": "1 February", "mdy": "January 2"}.__getitem__,
                    placeholder="as the dates show",
                ),
                "timezone": st.text_input("Time zone", placeholder="Europe/Zurich").strip() or None,
                "time_unit": st.selectbox(
                    "Plain times are",
                    ["hours", "minutes", "seconds", "days"],
                    None,
                    placeholder="as the header says",
                ),
                "event": st.text_input("Kind of event", placeholder="if there are several").strip()
                or None,
            }
        earlier = st.file_uploader("Mapping or code map", ["json", "csv", "xlsx"])
    with checking("Setting"):
        mapping = Mapping.model_validate(said)
    if earlier:
        with _on_disk([earlier]) as (path,):
            mapping = Mapping.load(path).under(mapping)

    token = repr((source_format, [file.file_id for file in files], mapping.names))
    if st.session_state.get("matched", [None])[0] != token:
        with st.spinner("Reading the files"), _on_disk(files) as paths:
            st.session_state["matched"] = (
                token,
                open_source(source_format, paths, mapping=mapping).matches,
            )
    if not (matches := st.session_state["matched"][1]):
        return mapping
    return mapping.under(_edited(matches, hashlib.sha256(token.encode()).hexdigest()))


def _edited(matches: Mapping, key: str) -> Mapping:
    """What the user changed in the table of matches."""
    st.markdown("**Check what each name means**")
    shown = pd.DataFrame({"name": list(matches.names), "meaning": list(matches.names.values())})
    shown["unit"] = shown["name"].map(matches.units).astype("str").fillna("")
    meanings = [
        IGNORE,
        *ROLES,
        SCORE,
        *VARIABLES,
        *shown["meaning"],
        *shown["name"].map(column_key),
    ]
    edited = st.data_editor(
        shown,
        key=key,
        hide_index=True,
        height=min(38 + 35 * len(shown), 460),
        column_config={
            "name": st.column_config.TextColumn("In your files", disabled=True),
            "meaning": st.column_config.SelectboxColumn(
                "Means",
                options=list(dict.fromkeys(meanings)),
                required=True,
                format_func=lambda name: label_of(str(name)),
            ),
            "unit": st.column_config.TextColumn("Unit, if the file states none"),
        },
    ).fillna("")
    changed, with_unit = edited[edited["meaning"] != shown["meaning"]], edited[edited["unit"] != ""]
    return Mapping(
        names=dict(zip(changed["name"], changed["meaning"], strict=True)),
        units=dict(zip(with_unit["name"], with_unit["unit"], strict=True)),
    )


def _keep(name: str, cohort: Cohort) -> None:
    listed = name + UNSAVED
    uploads()[listed] = replace(cohort, name=name)
    # A new key empties the uploader, so that the files themselves are let go.
    st.session_state["imports"] = st.session_state.get("imports", 0) + 1
    st.session_state.pop("matched", None)
    st.session_state["just imported"] = listed
    st.rerun()
