"""Forecasts of saved models for saved cohorts, kept in `DSA_HOME` so that each stay is run once.

A stay's risks are found by a digest of its own values, in files that are named for everything else
that the risks depend on. So any selection of stays is served, and a stay that was changed is not.
The files hold no id. One that is damaged, or cannot be written, only means that the model runs.
"""

import hashlib
import os
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from dsa_core.alarms.forecast import Forecast
from dsa_core.data.cohort import Cohort
from dsa_core.models.model import Model
from dsa_core.support.errors import USER_ERRORS, InputError
from dsa_core.support.progress import Progress, silent
from dsa_core.support.stores import forecasts_folder, key_of
from dsa_core.support.writing import writing
from dsa_core.timeline import Floats, Ints, ranges

Digests = NDArray[np.bytes_]

_DEFAULT_MEGABYTES, _KEPT_DAYS = 4000, 30
_FILE_BYTES, _DIGEST_BYTES = 32_000_000, 16
_PACKAGE = Path(__file__).parents[1]
# What lies between a cohort's values and its risks.
_CODE = ("timeline.py", "curves.py", "data/**/*.py", "data/**/*.toml", "models/**/*.py")
_LIBRARIES = ("numpy", "numba", "scipy", "torch")


def cached_forecast(
    model: Model, cohort: Cohort, device: str = "auto", progress: Progress = silent
) -> Forecast:
    """`Model.forecast`, which runs the model only on the stays that it has not been run on before.

    Nothing is kept of a model or cohort that was never saved, nor of another package's predictor,
    whose code may change unnoticed.
    """
    cohort, most = model.adapt(cohort), _most_bytes()
    built_in = type(model.predictor).__module__.startswith("dsa_core.")
    saved = model.card.checksums and cohort.description.checksums
    if not (most and built_in and saved and cohort.values and cohort.timeline.stays):
        return model.forecast(cohort, device, progress)

    timeline, name, stays = cohort.timeline, _name(model, cohort, device), _digests(cohort)
    risk, missing = None, np.ones(timeline.stays, bool)

    def fill(numbers: Ints, part: Floats) -> Floats:
        whole = np.empty((len(part), timeline.steps), part.dtype) if risk is None else risk
        whole[:, _steps(timeline.starts[numbers], timeline.lengths[numbers])] = part
        missing[numbers] = False
        return whole

    for file in forecasts_folder().glob(f"{name}-*"):
        if found := _read(file, stays, np.flatnonzero(missing)):
            risk = fill(*found)
    if len(numbers := np.flatnonzero(missing)):
        run = model.forecast(cohort if risk is None else cohort.select(numbers), device, progress)
        with suppress(*USER_ERRORS):
            _keep(name, stays[numbers], run, most)
        if risk is None:
            return run
        risk = fill(numbers, run.risk)
    assert risk is not None
    horizon, kind = model.card.task.horizon, model.card.output
    return Forecast(risk, timeline, horizon, cohort.labelled, kind, model.identity)


def _most_bytes() -> int:
    text = os.environ.get("DSA_CACHE_MB") or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise InputError(f"DSA_CACHE_MB must be a whole number of megabytes, and is {text!r}.")
    return int(text) * 1_000_000


def _name(model: Model, cohort: Cohort, device: str) -> str:
    """It starts with the keys by which `Store` deletes a cohort's or a model's forecasts."""
    predictor, description = model.predictor, cohort.description
    inputs = (
        _code_version(),
        model.identity,
        model.card.model_dump_json(),
        predictor.settings.model_dump_json(),
        predictor.encoder.task.model_dump_json(),
        predictor.variables,
        predictor.encoder.quantiles.tolist(),
        device,
        description.score_name,
        cohort.timeline.step_hours,
        sorted(cohort.values),
    )
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
    return f"{key_of(description.checksums)}-{key_of(model.card.checksums)}-{digest}"


@cache
def _code_version() -> str:
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for file in sorted(file for pattern in _CODE for file in _PACKAGE.glob(pattern)):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def _digests(cohort: Cohort) -> Digests:
    """By stay: a digest of all that a predictor reads of it, which is its times and its values."""
    names = sorted(cohort.values)

    def by_stay(piece: Cohort) -> Iterator[bytes]:
        timeline, rows = piece.timeline, np.stack([piece.values[name] for name in names], 1)
        for own, hours in zip(
            np.split(rows, timeline.starts[1:]), timeline.first_hours, strict=True
        ):
            digest = hashlib.sha256(own.data)
            digest.update(hours)
            yield digest.digest()

    found = [digest for piece in cohort.pieces() for digest in by_stay(piece)]
    return np.array(found, f"S{_DIGEST_BYTES}")


def _steps(starts: Ints, lengths: Ints) -> Ints | slice:
    """The steps of some stays. Neighbours give a slice, which is copied many times faster."""
    if np.array_equal(starts[1:], starts[:-1] + lengths[:-1]):
        return slice(starts[0], starts[-1] + lengths[-1])
    return ranges(starts, lengths)


def _read(file: Path, stays: Digests, wanted: Ints) -> tuple[Ints, Floats] | None:
    """Those of the `wanted` stays that a file holds, and their risks."""
    with suppress(OSError):
        try:
            with safe_open(file, "numpy") as stored:
                digests, lengths = stored.get_tensor("stays"), stored.get_tensor("lengths")
                rows = {
                    digest: row for row, digest in enumerate(digests.view(stays.dtype).tolist())
                }
                found = np.array([rows.get(digest, -1) for digest in stays[wanted].tolist()], int)
                if not (held := found >= 0).any():
                    return None
                risk = stored.get_tensor("risk")
                if stored.metadata() != _checksum(digests, lengths, risk):
                    raise ValueError
        except (SafetensorError, ValueError):
            file.unlink()
            return None
        with suppress(OSError):
            os.utime(file)
        starts = np.cumsum(lengths) - lengths
        return wanted[held], risk[:, _steps(starts[found[held]], lengths[found[held]])]
    return None


def _keep(name: str, stays: Digests, forecast: Forecast, most: int) -> None:
    """Store a forecast in files of a few stays each, unless it is too large or the disk full."""
    folder, timeline, size = forecasts_folder(), forecast.timeline, forecast.risk.nbytes
    if size > most:
        return
    folder.mkdir(0o700, parents=True, exist_ok=True)
    _trim(most - size)
    if shutil.disk_usage(folder).free < 4 * size:
        return
    part = timeline.starts * forecast.risk[:, 0].nbytes // _FILE_BYTES
    for number in np.unique(part):
        own = np.flatnonzero(part == number)
        lengths = timeline.lengths[own]
        risk = np.ascontiguousarray(forecast.risk[:, _steps(timeline.starts[own], lengths)])
        digests = stays[own].view(np.uint8)
        arrays: dict[str, np.ndarray] = {"stays": digests, "lengths": lengths, "risk": risk}
        with writing(folder / f"{name}-{uuid4().hex}.safetensors", private=True) as draft:
            draft.write_bytes(safetensors.numpy.save(arrays, _checksum(*arrays.values())))


def _checksum(*arrays: np.ndarray) -> dict[str, str]:
    return {"crc32": " ".join(str(zlib.crc32(array.data)) for array in arrays)}


def _trim(room: int) -> None:
    """Keep the most recently used files that fit, and none that has long been unused."""
    files = [(file.stat(), file) for file in forecasts_folder().glob("*.safetensors")]
    for status, file in sorted(files, key=lambda each: -each[0].st_mtime):
        room -= status.st_size
        if room < 0 or time.time() - status.st_mtime > _KEPT_DAYS * 86_400:
            file.unlink(missing_ok=True)
