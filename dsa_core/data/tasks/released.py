"""Tasks as 0.1 and 0.2 stored them. Those versions kept some fields in code, under its name."""

from typing import Any

from dsa_core.data.tasks import built_in_tasks

_VENTILATION = {"lengthscale": 50, "tls_gamma": 0.1}
# These stay as they were, whatever becomes of the task's file.
_KEPT_IN_CODE: dict[str, dict[str, Any]] = {
    "circulatory": {},
    "circulatory-5min": {
        "source_label": "circulatory_failure",
        "implied_by": "(map <= 65 within 1 h or vasopressor) and lactate >= 2 within 6 h",
    },
    "decompensation": {"source_label": "death", "lengthscale": 8, "tls_gamma": 0.05},
    "sepsis": {},
    "sepsis-challenge": {
        "source_label": "sepsis",
        "only_format": "physionet2019",
        "every_row": True,
        "utility": True,
        "time_marks_hours": (4, 8, 12, 24, 36, 48, 54, 58, 62, 72, 100, 150),
        "first_hours_input": 7,
    },
    "ventilation": _VENTILATION,
    "ventilation-5min": {
        "source_label": "invasive_ventilation",
        "implied_by": {"condition": "ventilated", "merge_hours": 0},
        **_VENTILATION,
    },
}


def upgraded_task(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored task, with the fields that were kept in code. Its advice and signals are new."""
    if (name := stored["name"]) not in _KEPT_IN_CODE:
        return stored
    shown = built_in_tasks()[name].model_dump(include={"advice", "signals"})
    return shown | _KEPT_IN_CODE[name] | stored
