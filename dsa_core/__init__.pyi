from .alarms.counts import Unit as Unit
from .alarms.forecast import Forecast as Forecast
from .alarms.limits import Limits as Limits
from .alarms.lock import Lock as Lock
from .alarms.policy import Policy as Policy
from .alarms.search import search as search
from .data.cohort import Cohort as Cohort
from .data.importing import import_cohort as import_cohort
from .models.fitting import fit as fit
from .models.model import Model as Model
from .models.settings import Settings as Settings
from .support.errors import InputError as InputError
from .ward.replaying import ward_at as ward_at
from .workbench.attribution import drivers as drivers
from .workbench.cases import alarms_frame as alarms_frame
from .workbench.cases import false_alarm_stays as false_alarm_stays
from .workbench.cases import missed_events as missed_events
from .workbench.comparing import against_pinned as against_pinned
from .workbench.comparing import comparators as comparators
from .workbench.decision_record import decision_record as decision_record
from .workbench.review import Review as Review
from .workbench.rivals import Against as Against
from .workbench.subgroups import subgroups as subgroups
from .workbench.tuning import tune_policy as tune_policy
from .workbench.what_if import what_if as what_if

__version__: str
