"""Choose and name the device that a network runs on."""

import torch

from dsa_core.support.errors import InputError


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


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} (CUDA)"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"
