"""Each stay's chart in a log: what all extracts together have said of it."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from dsa_core.data.cohort import Cohort
from dsa_core.data.grid import build_cohort
from dsa_core.data.importing import simulated_ids
from dsa_core.data.records import Labels, Records
from dsa_core.data.variables import variable_named
from dsa_core.timeline import SAME_TIME_HOURS, Floats, step_at_or_after
from dsa_core.ward.census import UNHEARD_HOURS
from dsa_core.ward.clock import Clock
from dsa_core.ward.log import Log, Stay

# A value, when it became known in milliseconds of the ward's clock, and what it is.
_ENTRY = np.dtype([("time", "<i8"), ("variable", "<u2"), ("fallback", "?"), ("value", "<f8")])
_MS = 3_600_000
# Results still come in for this long after a patient has left.
_LINGERING_HOURS = 6
_OWN_COLUMNS = (
    *("stay_id", "patient_id", "unit", "bed", "admitted", "stay_hours"),
    *("start", "end", "censored"),
)


def absorb(
    log: Log,
    records: Records,
    clock: Clock,
    listed_in: Sequence[str] = (),
    *,
    corrects: bool = True,
    only: Collection[str] | None = None,
) -> None:
    """Add an extract to the charts. What it repeats counts once.

    Args:
        log: Open for writing.
        records: The extract.
        clock: That of its `admitted`.
        listed_in: The files that list its stays.
        corrects: Whether its values replace those of the same stay, variable and time.
        only: The ids of the stays to take, if these files are not the newest to list stays.
    """
    table = records.stays.reset_index(drop=True)
    admitted = clock.hours_of(table["admitted"]) if "admitted" in table else np.zeros(len(table))
    _learn(log, records)
    entries, bounds, static = _entries(log, records, admitted)
    newest = entries["time"].max(initial=np.iinfo(np.int64).min) / _MS
    described = _described(table, admitted, json.dumps(list(listed_in)), newest)
    known = {row[0]: Stay._make(row) for row in log.of_stays("stays", table["stay_id"])}
    stays, charts, ids = list[Stay](), list[tuple[str, bytes]](), dict[int, str]()
    for number, stay in enumerate(described):
        old = known.get(stay.stay_id)
        # A patient who comes back under the same id begins a new stay.
        while old and old.leaves is not None and stay.admitted >= old.leaves > old.admitted:
            stay = stay._replace(stay_id=f"{stay.stay_id}+")
            old = next(iter(log.stays("stay_id = ?", stay.stay_id)), None)
        if math.isnan(stay.admitted) or (only is not None and stay.stay_id not in only):
            continue
        ids[number], own = stay.stay_id, slice(*bounds[number : number + 2])
        last = entries["time"][own].max(initial=round(stay.arrives * _MS)) / _MS
        stay = stay._replace(newest=last, heard=last if only else max(stay.heard, last))
        stay = _with_end(_merged(old, stay), log.state.task.step_hours)
        if stay != old:
            stays.append(stay)
        if len(new := entries[own]):
            new["time"][static[own]] = round(stay.arrives * _MS)
            stored = log.value("SELECT chart FROM charts WHERE stay_id = ?", stay.stay_id) or b""
            if (chart := _joined(np.frombuffer(stored, _ENTRY), new, corrects)) != stored:
                charts.append((stay.stay_id, chart))
    log.put("stays", stays)
    log.put("charts", charts)
    for label, (whose, start, end, _) in records.labels.items():
        onsets, ends = (np.round(admitted[whose] + each, 6).tolist() for each in (start, end))
        rows = zip(whose.tolist(), onsets, ends, strict=True)
        log.put("events", [(ids[n], label, onset, end) for n, onset, end in rows if n in ids])
    if len(entries):
        log.update(newest=max(newest, log.state.newest or newest))


def cohort_of(log: Log, stays: Sequence[Stay], until: Floats) -> Cohort:
    """Some stays, in the order of their ids, from their charts as they are now.

    Args:
        log: Where the charts are.
        stays: In the order of their ids.
        until: By stay: the time of its last row. It is cut off there, unless it has left by then.
    """
    state, table = log.state, pd.DataFrame(stays)
    admitted, leaves = table["admitted"].to_numpy(), table["leaves"].to_numpy(float)
    left = leaves <= until + SAME_TIME_HOURS
    details = pd.DataFrame(map(json.loads, table["details"])).infer_objects()
    table = table[["stay_id", "patient_id", "unit", "bed"]].assign(
        admitted=state.clock.wall(admitted) if state.zone else None,
        stay_hours=np.where(left, leaves - admitted, np.nan),
        start=table["arrives"] - admitted,
        end=np.where(left, np.maximum(leaves, table["arrives"]), until) - admitted,
        censored=~left,
    )
    stored = dict(log.of_stays("charts", table["stay_id"]))
    charts = [stored.get(stay.stay_id, b"") for stay in stays]
    entries = np.frombuffer(b"".join(charts), _ENTRY)
    whose = np.repeat(np.arange(len(stays)), [len(each) // _ENTRY.itemsize for each in charts])
    measurements = {
        "stay": whose,
        "hours": entries["time"] / _MS - admitted[whose],
        "variable": pd.Categorical.from_codes(entries["variable"], pd.Index(state.variables)),
        "value": entries["value"],
        "fallback": entries["fallback"],
    }
    records = Records(
        state.source,
        table.join(details).dropna(axis="columns", how="all"),
        pd.DataFrame(measurements),
        _labels(log, table["stay_id"], admitted, np.where(left, np.inf, until)),
        recorded={*state.recorded, *state.variables},
        amounts=state.amounts,
        derive_map=state.derive_map,
    )
    described = state.description()
    cohort = build_cohort(records, [state.task], described.command)
    if state.task.rule and described.labels and (lacking := cohort.lacks(state.task)):
        # The feed records them, though these stays have none.
        never = dict.fromkeys(lacking, np.full(cohort.timeline.steps, np.nan, np.float32))
        cohort = replace(cohort, values={**cohort.values, **never}).under(state.task)
    return cohort.described(mapping=state.mapping, simulated=state.simulated)


def _learn(log: Log, records: Records) -> None:
    """Note what the feed records."""
    state, present = log.state, records.measurements["variable"].unique()
    limits = {name: each.scored_until for name, each in records.labels.items()}
    simulated = simulated_ids(records.stays["stay_id"])
    log.update(
        source=records.source,
        simulated=simulated and (state.simulated or not state.variables),
        variables=tuple(dict.fromkeys([*state.variables, *present])),
        recorded=tuple(sorted({*state.recorded, *records.recorded})),
        amounts=tuple(sorted({*state.amounts, *records.amounts})),
        derive_map=records.derive_map,
        labels=state.labels | {n: None if math.isinf(h) else h for n, h in limits.items()},
    )


def _entries(log: Log, records: Records, admitted: Floats) -> tuple[np.ndarray, ...]:
    """The values by stay, each stay's bounds among them, and which are known on admission."""
    rows, names = records.measurements, log.state.variables
    rows = rows[~np.isnan(admitted)[rows["stay"]]].sort_values("stay", kind="stable")
    stay, hours = rows["stay"].to_numpy(), rows["hours"].to_numpy(float)
    entries = np.empty(len(rows), _ENTRY)
    entries["time"] = np.round((admitted[stay] + hours) * _MS)
    entries["variable"] = rows["variable"].cat.set_categories(list(names)).cat.codes
    entries["fallback"], entries["value"] = rows["fallback"], rows["value"]
    static = np.array([variable_named(name).static for name in names])[entries["variable"]]
    static &= hours == records.stays["start"].to_numpy(float)[stay]
    return entries, np.searchsorted(stay, np.arange(len(admitted) + 1)), static


def _described(table: pd.DataFrame, admitted: Floats, listed_in: str, newest: float) -> list[Stay]:
    """The stays as one extract has them. One that it lists as open was there at its `newest`."""
    details = table.drop(columns=list(_OWN_COLUMNS), errors="ignore")
    own = table.reindex(columns=list(_OWN_COLUMNS))
    stays = own[["stay_id", "patient_id", "unit", "bed"]].assign(
        details=details.to_json(orient="records", lines=True, date_format="iso").split("\n")[:-1]
        if len(details.columns)
        else "{}",
        listed_in=listed_in,
        admitted=admitted,
        arrives=admitted + own["start"],
        leaves=admitted + own["stay_hours" if "admitted" in table else "end"].mask(_endless(own)),
        newest=0.0,
        heard=np.where(own["censored"], newest, -np.inf),
        until=0.0,
    )
    cells = stays.astype(object).where(stays.notna(), None).assign(admitted=admitted)
    return [Stay(*row) for row in cells.to_numpy().tolist()]


def _endless(stays: pd.DataFrame) -> pd.Series:
    """Plain hours do not show whether a stay's end is its discharge, unless others are open."""
    return stays["censored"] | (stays["stay_hours"].isna() & (not stays["censored"].any()))


def _merged(old: Stay | None, new: Stay) -> Stay:
    if not old:
        return new
    leaves = old.leaves if new.leaves is None else new.leaves
    # A discharge was a mistake if a later extract has none, and values go on.
    if new.leaves is None and leaves is not None and new.newest > leaves + _LINGERING_HOURS:
        leaves = None
    first = old if old.steps or old.arrives <= new.arrives else new
    return new._replace(
        unit=new.unit or old.unit,
        bed=new.bed or old.bed,
        admitted=first.admitted,
        arrives=first.arrives,
        leaves=leaves,
        newest=max(old.newest, new.newest),
        heard=max(old.heard, new.heard),
        steps=old.steps,
        last_alarm=old.last_alarm,
    )


def _with_end(stay: Stay, step_hours: float) -> Stay:
    """Put its first row, and the last that it is due, on its grid."""
    end = stay.heard + UNHEARD_HOURS if stay.leaves is None else stay.leaves
    hours = np.array([stay.arrives, end]) - stay.admitted
    first, last = stay.admitted + step_at_or_after(hours, step_hours) * step_hours
    return stay._replace(arrives=float(first), until=float(last))


def _joined(old: np.ndarray, new: np.ndarray, corrects: bool) -> bytes:
    def keys(entries: np.ndarray) -> np.ndarray:
        return (entries["time"] << 17) + 2 * entries["variable"].astype(int) + entries["fallback"]

    winning, yielding = (new, old) if corrects else (old, new)
    chart = np.concatenate([yielding[~np.isin(keys(yielding), keys(winning))], winning])
    return chart[np.argsort(keys(chart), kind="stable")].tobytes()


def _labels(log: Log, ids: pd.Series, admitted: Floats, cut: Floats) -> dict[str, Labels]:
    events = pd.DataFrame(log.of_stays("events", ids), columns=["id", "label", "onset", "end"])
    stay = pd.Index(ids).get_indexer(pd.Index(events["id"]))
    onset, end = (events[name].to_numpy(float) for name in ("onset", "end"))
    labels = {}
    for label, limit in log.state.labels.items():
        own = (events["label"] == label).to_numpy() & (onset <= cut[stay] + SAME_TIME_HOURS)
        since = admitted[stay[own]]
        until = math.inf if limit is None else limit
        labels[label] = Labels(stay[own], onset[own] - since, end[own] - since, until)
    return labels
