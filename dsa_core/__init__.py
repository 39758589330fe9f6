"""ICU early warning with dynamic survival models, and cardiac arrest odds by minute.

The public names are imported on first use, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dsa_core.alarms.forecast import Forecast as Forecast
    from dsa_core.alarms.policy import Policy as Policy
    from dsa_core.cohorts.cohort import Cohort as Cohort
    from dsa_core.cohorts.importing import import_cohort as import_cohort
    from dsa_core.errors import InputError as InputError
    from dsa_core.survival.fitting import fit as fit
    from dsa_core.survival.model import Model as Model
    from dsa_core.survival.settings import Settings as Settings

_HOMES = {
    "Cohort": "cohorts.cohort",
    "Forecast": "alarms.forecast",
    "InputError": "errors",
    "Model": "survival.model",
    "Policy": "alarms.policy",
    "Settings": "survival.settings",
    "fit": "survival.fitting",
    "import_cohort": "cohorts.importing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
