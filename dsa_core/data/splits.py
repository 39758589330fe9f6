"""Stable splits by patient, and the digests by which a model recognises its own patients."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

SPLITS = ("train", "validation", "test")
# The stays that a model can be judged on.
SELECTIONS = ("unseen", "all", *SPLITS)


def digests(texts: Iterable[str]) -> NDArray[np.uint64]:
    joined = b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts)
    return np.frombuffer(joined, ">u8").astype(np.uint64)


def split_of(patient_ids: Iterable[str]) -> NDArray[np.str_]:
    """70% train, 15% validation and 15% test, from the id alone.

    >>> split_of(["a", "b", "c", "d"]).tolist()
    ['validation', 'train', 'train', 'train']
    """
    share = digests(patient_ids) / 2.0**64
    return np.array(SPLITS)[np.searchsorted([0.70, 0.85], share)]
