"""Choose and name the device that a network runs on."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from dsa_core.support.errors import InputError

_ACCELERATOR = threading.RLock()


def available() -> list[str]:
    """Best first."""
    found = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    return [name for name, present in found.items() if present]


def choose(name: str = "auto") -> torch.device:
    present = available()
    if name == "auto":
        return torch.device(present[0])
    if name not in present + [f"cuda:{index}" for index in range(torch.cuda.device_count())]:
        raise InputError(f"The device {name} is not available. Choose auto, {', '.join(present)}.")
    return torch.device(name)


@contextmanager
def reserved(name: str, full_precision: bool = False) -> Iterator[torch.device]:
    """The chosen device, for this thread alone if it is an accelerator.

    MPS aborts the process when two threads use it, and cuDNN's settings are the whole process's.

    Args:
        name: As for `choose`.
        full_precision: Whether to keep cuDNN from rounding to TF32.
    """
    device = choose(name)
    with ExitStack() as stack:
        if device.type != "cpu":
            stack.enter_context(_ACCELERATOR)
        if device.type == "cuda" and full_precision:
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))
        yield device


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"
