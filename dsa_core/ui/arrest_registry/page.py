"""Upload a registry, and then evaluate, calibrate or train. The file itself is never stored."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from dsa_core.ohca.registry import Registry, read_registry
from dsa_core.support.errors import InputError
from dsa_core.support.stores import ROOT
from dsa_core.ui.arrest_registry.evaluating import show_evaluation
from dsa_core.ui.arrest_registry.fitting import show_calibration, show_training
from dsa_core.ui.shell import plain, show_tabs

_SAMPLE = ROOT / "data_samples" / "ohca" / "registry.csv"
_KEPT = "arrest_registry"


def show_page() -> None:
    registry: Registry | None = st.session_state.get(_KEPT)
    if registry is None:
        _ask_for_a_registry()
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        counts = f"{len(registry.records):,} records, {len(registry.patients):,} included"
        st.markdown(f"**{plain(registry.name)}**: {counts}", width="stretch")
        st.button("Use another registry", on_click=_forget)
    show_tabs(
        "arrest_tab",
        {
            "Evaluate": lambda: show_evaluation(registry),
            "Calibrate": lambda: show_calibration(registry),
            "Train": lambda: show_training(registry),
        },
    )


def _forget() -> None:
    for key in (_KEPT, "arrest_audit", "arrest_job"):
        st.session_state.pop(key, None)


def _ask_for_a_registry() -> None:
    st.subheader("Judge a model on your registry", anchor=False)
    st.markdown(
        "One row for each arrest, however few, in a CSV, Excel or Parquet file. It needs the "
        "columns `cpr_minutes` (in the ED) and `survival`, and whichever entries of the form you "
        "have. CARES and NEMSIS names and codes are read as they are."
    )
    left, right = st.columns(2)
    table = left.file_uploader("Registry")
    column_map = right.file_uploader("Column map, for other names or codes. Add it first", "json")
    if st.button("Try the simulated sample"):
        st.session_state[_KEPT] = read_registry(_SAMPLE, keep_incomplete=True)
    elif table:
        st.session_state[_KEPT] = _read(table, column_map)
    else:
        return
    st.rerun()


def _read(table: UploadedFile, column_map: UploadedFile | None) -> Registry:
    """Read the uploads through a private folder that lasts only as long as the reading."""
    with TemporaryDirectory() as folder:

        def placed(upload: UploadedFile) -> Path:
            path = Path(folder, Path(upload.name).name)
            path.write_bytes(upload.getvalue())
            return path

        try:
            mapped = placed(column_map) if column_map else None
            return read_registry(placed(table), mapped, keep_incomplete=True)
        except InputError as error:
            raise InputError(str(error).replace(folder + os.sep, "")) from error
