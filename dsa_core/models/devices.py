"""Choose and name the device that a network runs on."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import torch

from dsa_core.support.errors import InputError

_ACCELERATOR = threading.RLock()


def available() -> list[str]:
    """The first is what "auto" means. MPS never is, since a fault there aborts the process."""
    found = {"cuda": _cuda_works(), "cpu": True, "mps": torch.backends.mps.is_available()}
    return [name for name, present in found.items() if present]


@cache
def _cuda_works() -> bool:
    """A card that this build of PyTorch has no kernels for counts as available, and then fails."""
    try:
        return torch.cuda.is_available() and bool(torch.ones(1, device="cuda").sum())
    except RuntimeError:
        return False


def choose(name: str = "auto") -> torch.device:
    if name == "cpu":
        return torch.device(name)
    present = available()
    if name == "auto":
        return torch.device(present[0])
    if name not in present + [f"cuda:{index}" for index in range(torch.cuda.device_count())]:
        raise InputError(f"The device {name} is not available. Choose auto, {', '.join(present)}.")
    return torch.device(name)


@contextmanager
def reserved(name: str, predicting: bool = False) -> Iterator[torch.device]:
    """The chosen device, for this thread alone if it is an accelerator.

    MPS aborts the process when two threads use it, and cuDNN's settings are the whole process's.

    Args:
        name: As for `choose`.
        predicting: Whether to keep cuDNN from rounding to TF32, and a CPU to the calling thread.
            PyTorch's own threads spin while they wait for each other, which stalls a busy machine.
    """
    device = choose(name)
    with ExitStack() as stack:
        if device.type != "cpu":
            stack.enter_context(_ACCELERATOR)
        if predicting and device.type == "cuda":
            stack.enter_context(torch.backends.cudnn.flags(enabled=True, allow_tf32=False))
        if predicting and device.type == "cpu":
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield device


def out_of_memory(error: RuntimeError) -> bool:
    """MPS has no error class for it."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"
