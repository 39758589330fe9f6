"""Answer the ward's requests for a silent trial's log. Nothing is scored here."""

from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

from dsa_core.data.cohort import Description
from dsa_core.reporting.metrics import policy_in_words
from dsa_core.reporting.ward import duration
from dsa_core.support.errors import InputError
from dsa_core.support.stores import COHORTS
from dsa_core.ui.icu.jobs import Job
from dsa_core.ui.icu.messages import State
from dsa_core.ui.visitor import kept
from dsa_core.ui.ward.drawing import choose, drawn_alarms, drawn_shifts, shifts_around
from dsa_core.ui.ward.messages import Answer, Request, Trial
from dsa_core.ward.log import FILE, Log
from dsa_core.ward.logged import (
    lacking_in_words,
    logged_board,
    logged_census,
    problems_of,
    why_stale,
)
from dsa_core.ward.trial import logged_sequels, trial_report
from dsa_core.workbench.tables import trial_table

# A chart's height is at least this risk, so that a calm ward looks calm.
_LEAST_TOP = 0.25
_MAIN_ROWS = 4


def answer_trial(state: State, request: Request) -> Answer | None:
    """None if the chosen cohort is no log."""
    name = str(state.cohort)
    if not (folder := COHORTS.own_known().get(name)) or not _is_log(folder):
        return None
    version = (folder / FILE).stat().st_mtime_ns
    with Log.open(folder) as log:
        now, task = log.state.now(), log.state.task
        choice = choose(request, name, whole := logged_census(log, now))
        census, at = choice.census, now if choice.at is None else min(choice.at, now)
        bounds = shifts_around(census.clock, at)
        drawing = f"{name}/{version}/{choice.unit}/{bounds[1]}/{request.reveal}"
        reply: Answer = {
            "drawing": drawing,
            "cohort": name,
            "at": at,
            "span": census.span,
            "unit": choice.unit,
            "arranged": False,
            "simulated": log.state.simulated,
            "note": "A silent trial, for research. It pages nobody. Alarms are as logged.",
            "problem": choice.problem,
            "trial": _trial(log, now),
        }
        if request.drawing != drawing:
            logged = logged_board(log, census, bounds[0], bounds[-1])
            board = logged.board if logged else None
            top = max(float(board.risk[-1].max()) if board else 0, _LEAST_TOP)
            reply["shifts"] = drawn_shifts(census, whole.units, bounds, task, board, (0, top))
            if logged:
                sequels = logged_sequels(log, logged.board) if request.reveal else None
                reply["alarms"] = drawn_alarms(logged.verdicts, logged.thresholds, None, sequels)
    link = {"cohort": name} | choice.link(choice.at)
    reply["query"] = urlencode({key: value for key, value in link.items() if value is not None})
    return reply


def _is_log(folder: Path) -> bool:
    try:
        return Description.of(folder).is_log
    except InputError:
        return False


def _trial(log: Log, now: float) -> Trial:
    state, inputs, lacking = log.state, len(log.state.inputs), lacking_in_words(log)
    since = "none yet" if state.arrived is None else f"{duration(max(now - state.arrived, 0))} ago"
    trial: Trial = {
        "speed": state.speed,
        "model": state.model,
        "facts": [
            ("Model", state.model, ""),
            ("Policy", policy_in_words(state.policy), ""),
            ("Inputs", f"{inputs - len(state.lacking)} of {inputs} are in the extracts", lacking),
            ("Last extract", since, ""),
            ("Rows logged", f"{log.value('SELECT total(steps) FROM stays'):,.0f}", ""),
        ],
        "stale": why_stale(log, now),
        "problems": problems_of(log, now),
    }
    # The figures are worked out beside the page, at most once in each of the ward's hours.
    job = kept("trial work", lambda: defaultdict[Path, Job](Job))[log.folder]
    key = int(state.through or 0), state.model_identity, state.policy
    outcome = job.run(key, lambda _: trial_report(log.folder), patience=0)
    if (result := outcome.get("result")) and not result["logged"]["events"]:
        trial["noTable"] = "No event can be judged yet."
    elif result:
        table = trial_table(result)
        trial["table"] = table._replace(rows=table.rows[:_MAIN_ROWS])._asdict()
    elif "problem" in outcome:
        trial["noTable"] = outcome["problem"]
    return trial
