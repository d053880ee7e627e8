"""Which device a library works on, and a record of those choices for the study's summary."""

import os
import warnings
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

TORCH = "torch"
_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")  # NVIDIA, any GPU under WSL, and AMD.


@dataclass
class DeviceUse:
    on_gpu: set[str] = field(default_factory=set)  # The libraries that ran there.
    problems: dict[str, str] = field(default_factory=dict)  # Why each of these could not.

    def add(self, other: DeviceUse) -> None:
        self.on_gpu |= other.on_gpu
        self.problems |= other.problems


_use = DeviceUse()


def take_use() -> DeviceUse:
    """The choices made in this process since the last call."""
    global _use
    taken, _use = _use, DeviceUse()
    return taken


def choose(library: str, problem: str | None) -> str:
    """`cuda`, unless there is a `problem` that keeps the library from it."""
    if problem:
        _use.problems[library] = problem
        return "cpu"
    _use.on_gpu.add(library)
    return "cuda"


def for_torch() -> str:
    return choose(TORCH, torch_problem())


@cache
def torch_problem() -> str | None:
    """Why torch cannot use a GPU here. It may count one that its kernels were not built for."""
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(2, 2, device="cuda")
            (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:  # The second is from a build without CUDA.
        return str(error).strip().partition("\n")[0][:200] or type(error).__name__
    return None


def gpu_is_present() -> bool:
    """Whether this process can see a GPU, without loading any library to ask."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(Path(file).exists() for file in _DRIVER_FILES)


def hide_gpus() -> None:
    """For good, in this process. XGBoost and torch take GPU memory even for work on the CPU."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
