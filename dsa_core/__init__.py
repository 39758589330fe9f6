"""ICU early warning with dynamic survival models, and cardiac arrest odds by minute.

The public names are imported on first use, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsa_core.alarms.forecast import Forecast as Forecast
    from dsa_core.alarms.limits import Limits as Limits
    from dsa_core.alarms.lock import Lock as Lock
    from dsa_core.alarms.policy import Policy as Policy
    from dsa_core.alarms.search import search as search
    from dsa_core.alarms.tally import Unit as Unit
    from dsa_core.cohorts.cohort import Cohort as Cohort
    from dsa_core.cohorts.importing import import_cohort as import_cohort
    from dsa_core.errors import InputError as InputError
    from dsa_core.survival.fitting import fit as fit
    from dsa_core.survival.model import Model as Model
    from dsa_core.survival.settings import Settings as Settings
    from dsa_core.workbench.attribution import drivers as drivers
    from dsa_core.workbench.cases import alarms_frame as alarms_frame
    from dsa_core.workbench.cases import false_alarm_stays as false_alarm_stays
    from dsa_core.workbench.cases import missed_events as missed_events
    from dsa_core.workbench.comparing import against_pinned as against_pinned
    from dsa_core.workbench.comparing import comparators as comparators
    from dsa_core.workbench.record import decision_record as decision_record
    from dsa_core.workbench.review import Review as Review
    from dsa_core.workbench.subgroups import subgroups as subgroups
    from dsa_core.workbench.tuning import tune_policy as tune_policy
    from dsa_core.workbench.what_if import what_if as what_if

__version__ = "0.2.0"

_HOMES = {
    "Cohort": "cohorts.cohort",
    "Forecast": "alarms.forecast",
    "InputError": "errors",
    "Limits": "alarms.limits",
    "Lock": "alarms.lock",
    "Model": "survival.model",
    "Policy": "alarms.policy",
    "Review": "workbench.review",
    "Settings": "survival.settings",
    "Unit": "alarms.tally",
    "against_pinned": "workbench.comparing",
    "alarms_frame": "workbench.cases",
    "comparators": "workbench.comparing",
    "decision_record": "workbench.record",
    "drivers": "workbench.attribution",
    "false_alarm_stays": "workbench.cases",
    "fit": "survival.fitting",
    "import_cohort": "cohorts.importing",
    "missed_events": "workbench.cases",
    "search": "alarms.search",
    "subgroups": "workbench.subgroups",
    "tune_policy": "workbench.tuning",
    "what_if": "workbench.what_if",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
