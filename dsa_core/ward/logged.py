"""The ward as a log has it."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dsa_core.curves import risk_of
from dsa_core.data.variables import label_of
from dsa_core.reporting.ward import duration
from dsa_core.support.numerals import counted
from dsa_core.timeline import SAME_TIME_HOURS, Timeline
from dsa_core.ward.alarming import STATUSES, Verdicts
from dsa_core.ward.board import Board
from dsa_core.ward.census import UNHEARD_HOURS, Census, vacated
from dsa_core.ward.log import Log, Stay

_MOST_PROBLEMS = 5
# A value this far ahead of the clock shows that the two are in different time zones.
_AHEAD_HOURS = 0.25


class Logged(NamedTuple):
    board: Board
    verdicts: Verdicts
    # By step: the threshold of its policy.
    thresholds: np.ndarray


def logged_census(log: Log, now: float) -> Census:
    """The stays that have a row, under their place in the order of ids."""
    state, stays = log.state, pd.DataFrame(log.stays("steps > 0"), columns=list(Stay._fields))
    # A patient is given up as unheard of only while others' values keep coming.
    unheard = stays["heard"] + UNHEARD_HOURS
    leaves = (
        stays["leaves"].astype(float).fillna(unheard.where(unheard < (state.newest or 0), np.inf))
    )
    sure = stays["leaves"].notna()
    stays["leaves"] = np.where(sure, leaves, np.minimum(leaves, vacated(stays, stays["newest"])))
    return Census.placed(state.clock, stays, (min([now, *stays["arrives"]]), now))


def logged_board(log: Log, census: Census, start: float, end: float) -> Logged | None:
    """The rows between two times, with each stay's last one before. None if nobody is present."""
    if (stays := census.between(start, end)).empty:
        return None
    state, step_hours = log.state, log.state.task.step_hours
    first, last = (
        ((time - stays["arrives"] + SAME_TIME_HOURS) // step_hours)
        .clip(0, stays["steps"] - 1)
        .astype(int)
        for time in (start, end)
    )
    wanted = json.dumps(list(zip(stays["stay_id"], first, last, strict=True)))
    rows = log.frame(
        "SELECT score, status, silenced_hours, hours_since_value, hazards, policy "
        "FROM json_each(?) AS stay CROSS JOIN rows ON stay_id = json_extract(value, '$[0]') "
        "AND step BETWEEN json_extract(value, '$[1]') AND json_extract(value, '$[2]') "
        "ORDER BY stay.key, step",
        wanted,
    )
    lengths = np.asarray(last - first + 1, np.int64)
    first_hours = (stays["arrives"] - stays["admitted"] + first * step_hours).to_numpy()
    timeline = replace(Timeline.plain(lengths, step_hours), first_hours=first_hours)
    age = rows["hours_since_value"].to_numpy(float, na_value=np.inf)
    board = Board(
        stays, timeline, _risks(rows["hazards"]), state.gives_risk, age, state.stale_hours
    )
    status = pd.Index(STATUSES).get_indexer(pd.Index(rows["status"])).astype(np.uint8)
    verdicts = Verdicts(rows["score"].to_numpy(float), status, rows["silenced_hours"].to_numpy())
    thresholds = {policy: json.loads(policy)["threshold"] for policy in rows["policy"].unique()}
    return Logged(board, verdicts, rows["policy"].map(thresholds).to_numpy(float))


def logged_ward(log: Log, now: float) -> dict[str, Any]:
    """As `ward_at`, with whether the whole board is `stale`, and the feed's `problems`."""
    state, logged = log.state, logged_board(log, logged_census(log, now), now, now)
    patients = logged.board.patients(logged.verdicts, now) if logged else []
    stopped = why_stale(log, now, patients)
    simulated = "These patients are simulated." if state.simulated else ""
    return {
        "at": state.clock.exact(now),
        "time": state.clock.text(now),
        "simulated": state.simulated,
        "model": state.model,
        "policy": state.policy.settings(),
        "stale": bool(stopped),
        "last_extract": state.arrived and state.clock.exact(state.arrived),
        "patients": patients,
        "problems": problems_of(log, now),
        "notes": [note for note in (stopped, simulated, lacking_in_words(log)) if note],
    }


def why_stale(log: Log, now: float, patients: Sequence[dict[str, Any]] = ()) -> str:
    """Why the whole board is stale, or nothing."""
    state = log.state
    if state.newest is None:
        return "No extract has been read yet."
    ages = [each["hours_since_value"] for each in patients if each["hours_since_value"] is not None]
    age = max(now - state.newest, min(ages, default=0))
    if age <= state.stale_hours + SAME_TIME_HOURS:
        return ""
    return (
        f"The whole board is stale: its newest value is {duration(age)} old. The extracts or the "
        "watcher have stopped."
    )


def problems_of(log: Log, now: float) -> list[str]:
    """What is wrong with the feed, newest first."""
    query = "SELECT problem FROM files WHERE problem NOT NULL GROUP BY 1 ORDER BY max(changed) DESC"
    state, problems = log.state, [row[0] for row in log.db.execute(query)]
    if more := len(problems[_MOST_PROBLEMS:]):
        problems[_MOST_PROBLEMS:] = [f"And {counted(more, 'earlier problem')}."]
    if not state.unix_time and (ahead := (state.newest or -math.inf) - now) > _AHEAD_HOURS:
        problems.append(
            f"The newest value is dated {duration(ahead)} from now. Check that the extracts' "
            f"times are those of {state.zone}."
        )
    return problems


def lacking_in_words(log: Log) -> str:
    names = ", ".join(map(label_of, log.state.lacking))
    return names and f"In no extract so far, and treated as never measured: {names}."


def _risks(blobs: pd.Series) -> np.ndarray:
    """F(k) by horizon and row. A model that gave one number has it at the last horizon alone."""
    width = max(map(len, blobs))
    padded = b"".join(blob.rjust(width, b"\0") for blob in blobs)
    output = np.frombuffer(padded, "<f4").reshape(len(blobs), -1).astype(np.float32)
    return risk_of(output) if output.shape[1] > 1 else output.T
