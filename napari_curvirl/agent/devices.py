"""Choosing where the networks run."""

import torch

from napari_curvirl.errors import CurvirlError


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else the best one: CUDA, then MPS, then the CPU."""
    # The count alone includes cards whose driver is too old for this torch.
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    found = [f"cuda:{index}" for index in range(cards)]
    found += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = {"auto": found[0], "cuda": "cuda:0"}.get(name or "auto", name)
    if wanted not in found:
        raise CurvirlError(f"There is no device '{name}' here; choose from {', '.join(found)}.")
    return torch.device(wanted)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"CUDA ({torch.cuda.get_device_name(device)})"
    return device.type.upper()
