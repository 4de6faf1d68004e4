"""Choosing between the GPU and the CPU. Nothing here imports torch until one is chosen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from learners.errors import WardrankError

DeviceChoice = Literal["auto", "cpu", "cuda"]
Result = TypeVar("Result")

# CUDA's libraries allocate outside torch's pool, and torch passes on their failures as text.
_NO_ROOM = (
    "out of memory",
    "ALLOC_FAILED",
    "ALLOCATION_FAILED",
    "CUBLAS_STATUS_NOT_INITIALIZED",
    "insufficient resources",
    "allocation failed",
)


@dataclass(frozen=True)
class Device:
    name: str
    note: str | None = None
    """Why `auto` fell back to the CPU."""


def choose_device(choice: DeviceChoice) -> Device:
    if choice not in get_args(DeviceChoice):
        raise WardrankError(f"There is no device '{choice}'. Choose from auto, cpu, cuda.")
    if choice == "cpu":
        return Device("cpu")
    obstacle = _obstacle()
    return _fall_back(choice, obstacle) if obstacle else Device("cuda")


def run_on(choice: DeviceChoice, work: Callable[[str], Result]) -> tuple[Result, Device]:
    """Do the work on the chosen device. With `auto`, what overfills the GPU goes to the CPU."""
    import torch

    device = choose_device(choice)
    try:
        return work(device.name), device
    except RuntimeError as error:
        if device.name == "cpu" or not is_full(error):
            raise
    # Only outside the handler has the traceback let go of the GPU's tensors.
    torch.cuda.empty_cache()
    device = _fall_back(choice, "the GPU ran out of memory")
    return work(device.name), device


def is_full(error: RuntimeError) -> bool:
    """Whether work on the GPU failed for want of memory."""
    import torch

    return isinstance(error, torch.OutOfMemoryError) or any(s in str(error) for s in _NO_ROOM)


def _fall_back(choice: DeviceChoice, obstacle: str) -> Device:
    if choice == "cuda":
        raise WardrankError(f"Cannot train on cuda: {obstacle}. Use --device cpu or auto.")
    return Device("cpu", f"Using the CPU: {obstacle}.")


def _obstacle() -> str | None:
    import torch

    if not torch.cuda.is_available():
        if torch.version.cuda is None:
            return "this build of torch has no GPU support"
        return "no CUDA GPU was found"
    try:
        # A GPU that is too old for this torch, or is full, is still listed as available.
        (torch.ones(1, device="cuda") + 1).item()
    except RuntimeError:
        return "torch found a GPU but cannot run on it"
    return None
